// muster cluster.
#include <unistd.h>

#include <thread>

#include "config/files.hpp"
#include "runtime/process/system.hpp"
#include "tools/muster/output.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_file_bytes = 1 << 20;

outcome invite(invocation& call) {
  if (!call.has("role") || !call.has("out"))
    return fail("give --role worker or standby, and --out FILE");
  auto made = call.hub.call("POST", "/cluster/invite", call.pick({"name", "role", "valid"}));
  const auto written =
      made ? write_atomically(call["out"], to_json((*made)["invitation"], true) + "\n", 0600)
           : pass(made);
  if (!written)
    return pass(written);
  made->erase("invitation");
  return show(call, made->set("file", call["out"]), [](const value& one) {
    print_line(
        fmt::format("Take {0} to {1}, keep it secret, and before {2} run:", one["file"].text(),
                    one["name"].text(), one["expires"].text().substr(0, 19) + "Z"));
    print_line(fmt::format("  musterd --data DIR --join {}", one["file"].text()));
    if (one["hub"].text().starts_with("127."))
      print_notice("The hub listens for members on loopback only; cluster.listen changes that.");
  });
}

outcome status(invocation& call) {
  const auto members = call.hub.get("/cluster");
  const auto shown = show(call, members, [](const value& all) {
    std::vector<row> rows;
    for (const auto& one : all.items()) {
      const auto lag = one["in_step"].boolean() ? "in step"
                       : one["lag"].is_null()
                           ? (one["role"] == "standby" ? "out of step" : "-")
                           : fmt::format("out of step, {} events", cell(one["lag"]));
      rows.push_back(
          {cell(one["name"]), cell(one["role"]), one["up"].boolean() ? "up" : "down",
           cell(one["version"]), lag, cell(one["actors"]), cell(one["agents"]), cell(one["calls"]),
           cell(one["cabinets"]) +
               (one["pinned"].is_text() ? " (pinned: " + one["pinned"].text() + ")" : "")});
    }
    print_table({"NAME", "ROLE", "LINK", "VERSION", "LAG", "ACTORS", "AGENTS", "CALLS", "CABINETS"},
                rows);
    for (const auto& one : all.items())
      if (one["fault"].is_text())
        print_line(fmt::format("{}: {}", one["name"].text(), one["fault"].text()));
  });
  return shown && members->items().at(0)["fault"].is_text() ? found_problems : shown;
}

outcome remove(invocation& call) {
  if (const auto agreed = call.has("dry_run")
                              ? result<>{}
                              : confirm(call, fmt::format("Shut {} out?", call["name"]), false);
      !agreed)
    return pass(agreed);
  return show(
      call, call.hub.call("POST", "/cluster/remove", call.pick({"name", "dry_run"})),
      [&](const value& one) {
        print_line(fmt::format("{} the {} {}", call.has("dry_run") ? "would remove" : "removed",
                               one["role"].text(), one["name"].text()));
      });
}

outcome pin(invocation& call) {
  return show(call, call.hub.call("POST", "/cluster/pin", call.pick({"name", "cabinets"})),
              [](const value& one) {
                print_line(one["cabinets"].text() + (one["name"].is_text()
                                                         ? " pinned to " + one["name"].text()
                                                         : " may go to any worker"));
              });
}

/// Returns the file's content once `is_right` holds for it.
result<std::string> await_file(const std::string& path, std::chrono::seconds patience,
                               const auto& is_right) {
  for (const auto end = std::chrono::steady_clock::now() + patience;
       std::chrono::steady_clock::now() < end; std::this_thread::sleep_for(50ms))
    if (auto text = read_file(path, max_file_bytes); text && is_right(*text))
      return text;
  return fail(error_kind::unavailable, "the standby does not answer; is its musterd running?");
}

outcome promote(invocation& call) {
  const auto dir = data_directory();
  const auto self = parse_json(read_file(dir + "/cluster/member.json", max_file_bytes).value_or(""))
                        .value_or(value{});
  if (self["role"] != "standby")
    return fail("{} is not a standby's directory; run this on the standby, with MUSTER_DATA set",
                dir);
  if (const auto agreed =
          confirm(call, "Two hubs would both switch power. Is the old hub off?", true);
      !agreed)
    return pass(agreed);
  const auto request = dir + "/cluster/promote";
  ::unlink((request + ".answer").c_str());
  const auto left = write_atomically(request, call.has("force") ? "force" : "", 0644);
  const auto refusal =
      left ? await_file(request + ".answer", 30s, [](auto&) { return true; }) : pass(left);
  ::unlink(request.c_str());
  if (!refusal || !refusal->empty())
    return refusal ? fail(error_kind::conflict, "{}", *refusal) : pass(refusal);
  const auto serving = await_file(dir + "/client.json", 300s, [](const std::string& text) {
    return parse_json(text).value_or(value{})["agents"].is_text();
  });
  return show(call,
              serving ? result<value>{value::object{{"name", self["name"]}, {"role", "hub"}}}
                      : pass(serving),
              [](const value& one) { print_line(one["name"].text() + " is the hub"); });
}

}  // namespace

commands cluster_commands() {
  const argument name{"NAME", "The member's name"};
  const argument cabinets{"CABINETS...", "Such as x[1000-1003]"};
  return {
      {"cluster", "Run the hub with workers and standbys"},
      {"cluster status", "List the members", {}, status},
      {"cluster invite",
       "Write the file with which a machine joins",
       {name,
        {"--role ROLE", "worker or standby"},
        {"--out FILE", "It holds a key"},
        {"--valid TIME", "How long it can be used; the default is 1h"}},
       invite},
      {"cluster remove", "Shut a member out", {name, dry_run_flag}, remove},
      {"cluster pin", "Give cabinets to the one worker that can reach them", {name, cabinets}, pin},
      {"cluster unpin", "Let cabinets go to any worker", {cabinets}, pin},
      {"cluster promote",
       "Make this machine's standby the hub, once the old one is off",
       {{"--force", "Even if it may lack acknowledged changes"}},
       promote}};
}

}  // namespace muster::cli
