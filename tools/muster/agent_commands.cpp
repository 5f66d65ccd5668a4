// muster agent, and muster exec.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "messages/address.hpp"
#include "tools/muster/output.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

void print_results(const value& nodes) {
  print_folded({"NODES", "IDENTITY"}, rows_of(nodes, {"node", "result"}));
}

/// On a terminal, asks first if any node would get the result `grave`.
result<value> change_identities(invocation& call, std::string_view path, const text_map& parameters,
                                std::string_view grave) {
  if (will_ask(call) && !call.has("dry_run")) {
    auto preview = parameters;
    preview["dry_run"] = "true";
    auto nodes = call.hub.call("POST", path, preview);
    if (!nodes)
      return nodes;
    if (std::ranges::any_of(nodes->items(), [&](auto& node) { return node["result"] == grave; })) {
      print_results(*nodes);
      if (const auto agreed = confirm(call, "Cut off the agents that use the present ones?", false);
          !agreed)
        return pass(agreed);
    }
  }
  return call.hub.call("POST", path, parameters);
}

/// Not synced one by one: there may be thousands, and the hub gives the same ones again.
result<> write_identity(const std::string& path, const value& identity) {
  const auto text = to_json(identity, true) + "\n";
  const auto draft = path + ".new";
  ::unlink(draft.c_str());
  const int file = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  const bool is_whole =
      file >= 0 && std::cmp_equal(::write(file, text.data(), text.size()), text.size());
  if (file >= 0 && ::close(file) == 0 && is_whole && ::rename(draft.c_str(), path.c_str()) == 0)
    return {};
  return fail(error_kind::unavailable, "cannot write {}: {}", path, std::strerror(errno));
}

outcome enrol(invocation& call) {
  if (call.has("out") == call.has("at_boot"))
    return fail("give either --out DIR or --at-boot");
  const auto folder = call["out"];
  const bool writes = call.has("out") && !call.has("dry_run");
  if (std::error_code ignored; writes && std::filesystem::create_directories(folder, ignored))
    ::chmod(folder.c_str(), 0700);
  if (writes && ::access((folder + "/.").c_str(), W_OK | X_OK) != 0)
    return fail("cannot write in {}: {}", folder, std::strerror(errno));
  const auto nodes = change_identities(call, "/agents/enroll",
                                       call.pick({"set", "hub", "at_boot", "dry_run"}), "replaced");
  if (!nodes)
    return pass(nodes);
  value listed = value::array{};
  for (auto node : nodes->items()) {
    if (writes) {
      const auto& name = node[is_host_name(node["node"].text()) ? "node" : "xname"].text();
      const auto path = fmt::format("{}/{}.json", folder, name);
      if (const auto written = write_identity(path, node["identity"]); !written)
        return pass(written);
      node.set("file", path).erase("identity");
    }
    listed.push(std::move(node));
  }
  return show(call, listed, print_results);
}

outcome revoke(invocation& call) {
  return show(call,
              change_identities(call, "/agents/revoke", call.pick({"set", "dry_run"}), "revoked"),
              print_results);
}

outcome list_agents(invocation& call) {
  return show(call, call.hub.get("/agents", call.pick({"set", "at"})), [](const value& nodes) {
    print_folded({"NODES", "IDENTITY", "STATE", "VERSION"},
                 rows_of(nodes, {"node", "identity", "state", "version"}));
  });
}

outcome show_activity(invocation& call) {
  return show(call, call.hub.get("/health/activity"), [](const value& counts) {
    print_table({}, {{"connected", cell(counts["connected"])},
                     {"checking", cell(counts["checking"])},
                     {"refused", describe(counts["refused"])}});
  });
}

void print_groups(const value& groups) {
  for (const auto& group : groups.items()) {
    auto heading = fmt::format("--- {} ({})", group["nodes"].text(), cell(group["count"]));
    if (group["status"].integer() != 0)
      heading += ": exit status " + cell(group["status"]);
    if (!group["fault"].is_null())
      heading += ": " + group["fault"].text();
    print_line(heading);
    auto lines = split(group["output"].text(), '\n');
    if (lines.back().empty())
      lines.pop_back();
    for (const auto line : lines) {
      std::vector<std::string> columns;
      for (const auto column : split(line, '\t'))
        columns.push_back(printable(column));
      fmt::print("{}\n", join(columns, "\t"));
    }
  }
}

/// One word is for the shell. Several are a program and its arguments, as they are.
outcome execute(invocation& call) {
  auto parameters = call.pick({"set", "timeout", "dry_run"});
  parameters["command"] =
      to_json(call.words.size() == 1 ? std::vector<std::string>{"/bin/sh", "-c", call.words[0]}
                                     : call.words);
  if (will_ask(call) && !call.has("dry_run")) {
    auto preview = parameters;
    preview["dry_run"] = "true";
    const auto groups = call.hub.call("POST", "/exec", preview);
    if (!groups)
      return pass(groups);
    if (const auto count = groups->items().at(0)["count"].integer(); count > 1)
      if (const auto agreed = confirm(call, fmt::format("Run it on {} nodes?", count), false);
          !agreed)
        return pass(agreed);
  }
  const auto groups = call.hub.call("POST", "/exec", parameters);
  const auto shown = show(call, groups, print_groups);
  if (!shown || call.has("dry_run"))
    return shown;
  return std::ranges::all_of(groups->items(), [](auto& group) { return group["status"] == 0; })
             ? done
             : found_problems;
}

}  // namespace

commands agent_commands() {
  return {{"agent", "Say which agents may speak for nodes"},
          {"agent enroll",
           "Write an identity for each node, as NAME.json",
           {required_set,
            {"--out DIR", "Where to write them"},
            {"--hub HOST[:PORT]", "Where the nodes reach the hub"},
            {"--at-boot", "Instead, let revoked nodes fetch an identity at boot again"},
            dry_run_flag},
           enrol},
          {"agent revoke", "Make identities void", {required_set, dry_run_flag}, revoke},
          {"agent list", "List the identities and their agents", {any_set, at_option}, list_agents},
          {"agent activity",
           "Count the agents that are connected, and what was refused",
           {},
           show_activity},
          {"exec",
           "Run a command on nodes, and group equal output",
           {{"SET", any_set.help},
            {"COMMAND...", "After --: a program and its arguments, or one word for the shell"},
            {"--timeout TIME", "The default is 1m"},
            dry_run_flag},
           execute}};
}

}  // namespace muster::cli
