// The plan and its groups.
#include <algorithm>
#include <filesystem>

#include "config/files.hpp"
#include "config/plan_file.hpp"
#include "messages/codec.hpp"
#include "messages/nodeset.hpp"
#include "messages/xname.hpp"
#include "runtime/process/system.hpp"
#include "tools/muster/output.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

/// Beyond this many changed entries of a kind, they are folded by the fields that change.
constexpr std::size_t max_changes_in_full = 20;

void add_rows(std::vector<row>& rows, const std::string& noun, const value& of) {
  const auto add = [&](const char* change, const std::vector<std::string>& keys,
                       const std::string& note) {
    if (!keys.empty())
      rows.push_back({change, counted(keys.size(), noun), fold(keys) + note});
  };
  for (const auto change : {"added", "removed"})
    add(change, from_value<std::vector<std::string>>(of[change]).value_or(row{}), "");
  std::map<std::string, std::vector<std::string>> alike;
  for (const auto& entry : of["changed"].items()) {
    row fields;
    for (const auto& field : entry["changes"].members())
      fields.push_back(field.key);
    alike[of["changed"].items().size() > max_changes_in_full
              ? join(fields, ", ")
              : describe(value::object{{"changes", entry["changes"]}})]
        .push_back(entry["key"].text());
  }
  for (const auto& [what, keys] : alike)
    add("changed", keys, " (" + what + ")");
}

std::vector<row> rows_of_change(const value& change) {
  std::vector<row> rows;
  for (const std::string noun : {"location", "cable", "network"})
    add_rows(rows, noun, change[noun + "s"]);
  return rows;
}

void print_change(const value& change) {
  for (const auto& notice : change["notices"].items())
    print_notice(notice.text());
  const auto rows = rows_of_change(change);
  print_table({}, rows);
  if (rows.empty())
    print_line("no change to the plan");
}

/// Shows the change, asks, and applies it to the very revision for which it was shown.
outcome change_plan(invocation& call, std::string_view method, std::string_view path,
                    text_map parameters, const std::string* upload = nullptr) {
  parameters.merge(call.pick({"force"}));
  const bool previews = call.has("dry_run") || !call.yes;
  if (previews) {
    parameters["dry_run"] = "true";
    const auto change = call.hub.call(method, path, parameters, upload);
    if (!change || call.has("dry_run") || rows_of_change(*change).empty())
      return show(call, change, print_change);
    if (!call.json || will_ask(call))
      print_change(*change);
    const bool removes = !(*change)["locations"]["removed"].items().empty();
    if (const auto agreed = confirm(call, "Apply this?", removes); !agreed)
      return pass(agreed);
    parameters.erase("dry_run");
    if (will_ask(call) || method == "PUT")
      parameters["revision"] = cell((*change)["revision"]);
  }
  return show(call, call.hub.call(method, path, parameters, upload), [&](const value& change) {
    if (!previews)
      print_change(change);
    if (change["applied"].boolean())
      print_line("applied as revision " + cell(change["revision"]));
  });
}

result<std::string> read_plan_bytes(const std::string& file) {
  return read_file(file == "-" ? "/dev/stdin" : file, max_plan_bytes);
}

outcome upload(invocation& call, std::string_view method) {
  const auto bytes = read_plan_bytes(call["file"]);
  if (!bytes)
    return pass(bytes);
  return change_plan(call, method, "/plan", call.pick({"file", "format"}), &*bytes);
}

result<std::optional<plan_format>> format_given(const invocation& call) {
  const auto format = parse_enum<plan_format>(call["format"]);
  if (!format && call.has("format"))
    return fail("--format is toml, sls or csv, not '{}'", call["format"]);
  return format;
}

outcome check_plan(invocation& call) {
  const auto format = format_given(call);
  const auto bytes = format ? read_plan_bytes(call["file"]) : pass(format);
  const auto file = bytes ? read_plan(*bytes, call["file"], {}, *format) : pass(bytes);
  if (!file && bytes && call.json) {
    const auto faults = split(file.error().message, '\n');
    print_json(value::object{{"faults", row{faults.begin(), faults.end()}}});
  }
  if (!file)
    return pass(file);
  const auto& content = file->content;
  const auto nodes = std::ranges::count_if(content.locations, [](const location& place) {
    return type_of(place.xname) == xname_type::node;
  });
  const value summary = value::object{{"nodes", nodes},
                                      {"locations", content.locations.size()},
                                      {"cables", content.cables.size()},
                                      {"networks", content.networks.size()},
                                      {"notices", file->notices}};
  return show(call, summary, [&](const value&) {
    std::ranges::for_each(file->notices, print_notice);
    print_line(fmt::format("a valid plan: {} among {}, {}, {}", counted(nodes, "node"),
                           counted(content.locations.size(), "location"),
                           counted(content.cables.size(), "cable"),
                           counted(content.networks.size(), "network")));
  });
}

outcome export_plan(invocation& call) {
  const auto format = format_given(call);
  const auto stored = format ? call.hub.get("/plan", call.pick({"at"})) : pass(format);
  const auto content = stored ? from_value<plan>(*stored) : pass(stored);
  if (!content)
    return pass(content);
  const auto file = call["file"];
  const auto usual = call.json ? plan_format::sls : plan_format::toml;
  const auto text = write_plan(*content, format->value_or(format_of(file).value_or(usual)));
  if (!text)
    return pass(text);
  if (file.empty() || file == "-" || file == "/dev/stdout")
    fmt::print("{}", *text);
  else if (const auto written = write_atomically(file, *text, 0666); !written)
    return pass(written);
  return done;
}

outcome add_to_plan(invocation& call) {
  std::error_code ignored;
  const auto& first = call.words.front();
  if (call.words.size() == 1 &&
      (first == "-" || format_of(first) || std::filesystem::exists(first, ignored))) {
    call.given["file"] = first;
    return upload(call, "POST");
  }
  value columns;
  for (const auto& word : call.words) {
    const auto equals = word.find('=');
    if (equals == std::string::npos && &word != &first)
      return fail("'{}' is not COLUMN=VALUE", word);
    columns.set(equals == std::string::npos ? "xname" : word.substr(0, equals),
                word.substr(equals + 1));
  }
  return change_plan(call, "POST", "/plan/add", {{"row", to_json(columns)}});
}

outcome change_group(invocation& call, std::string_view path, std::string_view change) {
  auto parameters = call.pick({"name", "set", "dry_run"});
  parameters.emplace("set", "@group:" + call["name"]);
  const auto print = [&](const value& reply) {
    print_line(fmt::format("@{}: {} {}", cell(reply["name"]), change,
                           reply[change].text().empty() ? "no node" : reply[change].text()));
  };
  if (will_ask(call) && !call.has("dry_run")) {
    auto preview = parameters;
    preview["dry_run"] = "true";
    if (auto shown = show(call, call.hub.call("POST", path, preview), print); !shown)
      return shown;
    if (const auto agreed = confirm(call, "Apply this?", false); !agreed)
      return pass(agreed);
    return show(call, call.hub.call("POST", path, parameters), [](auto&) { print_line("done"); });
  }
  return show(call, call.hub.call("POST", path, parameters), print);
}

}  // namespace

commands plan_commands() {
  constexpr argument file{"FILE", "TOML, SLS JSON or CSV; - for standard input"};
  constexpr argument format{"--format FORMAT", "toml, sls or csv, if the file's name does not say"};
  constexpr argument force{"--force", "Also take out nodes that run jobs"};
  constexpr argument group{"NAME", "The group"};
  return {
      {"plan", "Say what should be where"},
      {"plan import",
       "Make a file the whole plan",
       {file, format, force, dry_run_flag},
       [](invocation& call) { return upload(call, "PUT"); }},
      {"plan check", "List the faults of a file, with no hub", {file, format}, check_plan},
      {"plan diff",
       "Show what importing a file would change",
       {file, format},
       [](invocation& call) {
         call.given["dry_run"] = call.given["force"] = "true";
         return upload(call, "PUT");
       }},
      {"plan export",
       "Write the plan",
       {{"[FILE]", "The default is standard output"}, format, at_option},
       export_plan},
      {"plan add",
       "Add locations, or change some of their fields",
       {{"WHAT...", "A file, or xnames and then COLUMN=VALUE, as in x1c0s[1-4]b0n0 name=n[1-4]"},
        format,
        dry_run_flag},
       add_to_plan},
      {"plan remove",
       "Take locations out of the plan; their history stays",
       {required_set, force, dry_run_flag},
       [](invocation& call) {
         return change_plan(call, "POST", "/plan/remove", call.pick({"set"}));
       }},
      {"plan move",
       "Give a location's names, nid, role and groups to a free one",
       {{"FROM", "An xname or a name"}, {"TO", "An xname"}, force, dry_run_flag},
       [](invocation& call) {
         return change_plan(call, "POST", "/plan/move", call.pick({"from", "to"}));
       }},
      {"group", "Define the @groups of nodesets"},
      {"group list",
       "List the groups",
       {at_option},
       [](invocation& call) {
         return show(call, call.hub.get("/groups", call.pick({"at"})), [](const value& groups) {
           print_table({"GROUP", "COUNT", "MEMBERS"},
                       rows_of(groups, {"name", "count", "members"}));
         });
       }},
      {"group add",
       "Put nodes into a group",
       {group, required_set, dry_run_flag},
       [](invocation& call) { return change_group(call, "/groups/add", "added"); }},
      {"group remove",
       "Take nodes out of a group, or all of them",
       {group, any_set, dry_run_flag},
       [](invocation& call) { return change_group(call, "/groups/remove", "removed"); }}};
}

}  // namespace muster::cli
