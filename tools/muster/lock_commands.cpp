// muster lock, unlock and locks.
#include "tools/muster/output.hpp"
#include "tools/muster/power_commands.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

void print_changes(const value& nodes, std::string_view word, bool is_dry_run) {
  std::vector<row> rows;
  for (const auto& node : nodes.items()) {
    const auto* how = !node["changed"].boolean() ? "already " : is_dry_run ? "would be " : "";
    rows.push_back({label_of(node), how + std::string{word}});
  }
  print_folded({"NODES", "RESULT"}, rows);
}

outcome change(invocation& call, std::string_view method, std::string_view word) {
  return show(call, call.hub.call(method, "/locks", call.pick({"set", "reason", "dry_run"})),
              [&](const value& nodes) { print_changes(nodes, word, call.has("dry_run")); });
}

/// It does not ask first, since it may be racing an operation and harms nothing.
outcome lock(invocation& call) {
  return change(call, "POST", "locked");
}

outcome unlock(invocation& call) {
  if (will_ask(call) && !call.has("dry_run")) {
    const auto nodes =
        call.hub.call("DELETE", "/locks", {{"set", call["set"]}, {"dry_run", "true"}});
    if (!nodes)
      return pass(nodes);
    if (!call.json)
      print_changes(*nodes, "unlocked", true);
    if (const auto agreed = confirm(call, "Let power actions reach these nodes?", false); !agreed)
      return pass(agreed);
  }
  return change(call, "DELETE", "unlocked");
}

outcome list_locks(invocation& call) {
  return show(call, call.hub.get("/locks", call.pick({"set", "at"})), [](const value& locks) {
    std::vector<row> rows;
    for (const auto& one : locks.items()) {
      const bool planned = one["planned"].boolean();
      rows.push_back({planned ? label_of(one) : one["xname"].text(), cell(one["by"]),
                      cell(one["since"]),
                      cell(one["reason"]) + (planned ? "" : " (not in the plan)")});
    }
    print_folded({"NODES", "BY", "SINCE", "REASON"}, rows);
    if (rows.empty())
      print_notice("no node is locked");
  });
}

}  // namespace

commands lock_commands() {
  return {{"lock",
           "Protect nodes from every power action",
           {required_set, {"--reason TEXT", "Shown to whoever is refused"}, dry_run_flag},
           lock},
          {"unlock",
           "Let power actions reach nodes again",
           {required_set, {"--reason TEXT", "Kept in the journal"}, dry_run_flag},
           unlock},
          {"locks", "List the locked nodes", {any_set, at_option}, list_locks}};
}

}  // namespace muster::cli
