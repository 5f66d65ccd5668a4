// muster health, and muster jobs.
#include <algorithm>

#include "messages/nodeset.hpp"
#include "tools/muster/health_lint.hpp"
#include "tools/muster/output.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

/// One line for each different text: "n[100-199]: Memory: 512 MB free, want 1000".
class folded_lines {
 public:
  void add(const value& node, const std::string& text) {
    nodes_[text].push_back(node["node"].text());
  }

  void add_failures(const value& node) {
    for (const auto& one : node["failures"].items())
      add(node, fmt::format("{}: {}{}", one["check"].text(), one["detail"].text(),
                            one["action"] == "Log" ? " (logged only)" : ""));
  }

  void print() const {
    std::vector<std::string> lines;
    lines.reserve(nodes_.size());
    for (const auto& [text, names] : nodes_)
      lines.push_back(fold(names) + ": " + text);
    std::ranges::sort(lines, natural_less);
    std::ranges::for_each(lines, print_line);
  }

 private:
  std::map<std::string, std::vector<std::string>> nodes_;
};

void print_round(const value& nodes) {
  folded_lines lines;
  for (const auto& node : nodes.items()) {
    lines.add_failures(node);
    for (const auto& one : node["slow"].items())
      lines.add(node, one["check"].text() + ": passed, after its warning time");
  }
  lines.print();
  print_folded({"NODES", "HEALTH"}, rows_of(nodes, {"node", "health"}));
}

void print_refusal(const value& reason) {
  if (!reason.is_null())
    print_error(reason.text() + "\nthe files were refused, and the earlier checks are in force");
}

void print_breaker(invocation& call) {
  if (const auto why = call.hub.get("/queue/guards").value_or(value{})["tripped"]; !why.is_null())
    print_error(fmt::format(
        "the breaker has tripped: {}\nfailing nodes stay in service until `muster queue reset`",
        why.text()));
}

outcome run_round(invocation& call) {
  const auto round = call.hub.call("POST", "/health/run", call.pick({"set", "job"}));
  if (!round)
    return pass(round);
  const auto& nodes = (*round)["nodes"];
  call.json ? print_json(nodes) : print_round(nodes);
  print_refusal((*round)["config_refused"]);
  if (std::ranges::any_of(nodes.items(),
                          [](auto& node) { return !node["failures"].items().empty(); }))
    print_breaker(call);
  const auto is_well = [](const value& node) {
    return std::ranges::all_of(node["failures"].items(),
                               [](auto& one) { return one["action"] == "Log"; });
  };
  return (*round)["config_refused"].is_null() && std::ranges::all_of(nodes.items(), is_well)
             ? done
             : found_problems;
}

void print_status(const value& nodes) {
  std::vector<row> rows;
  folded_lines failures;
  for (const auto& node : nodes.items()) {
    failures.add_failures(node);
    if (node["holds"].items().empty())
      rows.push_back({node["node"].text(), "up", "-", "-", "-"});
    for (const auto& hold : node["holds"].items()) {
      const auto to_the_minute = [](const value& time) { return time.text().substr(0, 16) + "Z"; };
      const auto until =
          hold["health"] == "suspect" ? ", until " + to_the_minute(node["suspect_until"]) : "";
      rows.push_back({node["node"].text(), cell(hold["health"]), cell(hold["owner"]),
                      to_the_minute(hold["since"]), hold["reason"].text() + until});
    }
  }
  print_folded({"NODES", "HEALTH", "OWNER", "SINCE", "REASON"}, rows);
  failures.print();
}

outcome show_status(invocation& call) {
  const auto shown = show(call, call.hub.get("/health", call.pick({"set", "at"})), print_status);
  if (!shown || call.json || call.has("at") || !call.hub.store_dir.empty())
    return shown;
  print_breaker(call);
  print_refusal(call.hub.get("/health/checks").value_or(value{})["refused"]);
  if (const auto fault = call.hub.get("/health/activity").value_or(value{})["scheduler_fault"];
      !fault.is_null())
    print_error("Slurm is not in step: " + fault.text());
  return shown;
}

outcome change_holds(const char* path, invocation& call) {
  auto parameters = call.pick({"set", "reason", "owner", "all", "dry_run"});
  const auto print = [](const value& nodes) {
    print_folded({"NODES", "HEALTH", "HELD BY"}, rows_of(nodes, {"node", "health", "held_by"}));
  };
  if (will_ask(call) && !call.has("dry_run")) {
    auto preview = parameters;
    preview["dry_run"] = "true";
    const auto nodes = call.hub.call("POST", path, preview);
    if (!nodes)
      return pass(nodes);
    if (nodes->items().size() > 1) {
      print(*nodes);
      if (const auto agreed = confirm(call, "Make it so?", false); !agreed)
        return pass(agreed);
    }
  }
  const auto nodes = call.hub.call("POST", path, parameters);
  const auto shown = show(call, nodes, print);
  if (!shown || path != std::string_view{"/health/up"} || call.has("owner") ||
      std::ranges::all_of(nodes->items(), [](auto& node) { return node["health"] == "up"; }))
    return shown;
  print_notice("others still hold some of them; --owner NAME or --all releases their holds too");
  return found_problems;
}

outcome reload(invocation& call) {
  return show(call, call.hub.call("POST", "/health/reload", {}), [](const value& checks) {
    print_line(fmt::format("revision {} is in force: {}", cell(checks["revision"]),
                           cell(checks["files"])));
  });
}

outcome list_jobs(invocation& call) {
  return show(call, call.hub.get("/jobs", call.pick({"set", "id", "running", "limit", "at"})),
              [](const value& jobs) {
                print_table({"JOB", "STATE", "USER", "STARTED", "ENDED", "NODES"},
                            rows_of(jobs, {"id", "state", "user", "started", "ended", "nodes"}));
                if (jobs.items().empty())
                  print_notice("no such job is on record");
              });
}

}  // namespace

commands health_commands() {
  auto all = health_lint_commands();
  all.insert(
      all.end(),
      {{"health run",
        "Check nodes now",
        {required_set, {"--job ID", "The job whose processes must be gone"}},
        run_round},
       {"health status", "Show health, holds and failures", {any_set, at_option}, show_status},
       {"health down",
        "Take nodes out of service",
        {required_set,
         {"--reason TEXT", "Why; it is required"},
         {"--owner NAME", "Whose hold it is; the default is the name of your token"},
         dry_run_flag},
        std::bind_front(change_holds, "/health/down")},
       {"health up",
        "Release your holds and the hub's",
        {required_set,
         {"--reason TEXT", "For the journal"},
         {"--owner NAME", "Release only this owner's holds"},
         {"--all", "Release everybody's holds"},
         dry_run_flag},
        std::bind_front(change_holds, "/health/up")},
       {"health reload", "Read the check files now, and say what is wrong with them", {}, reload},
       {"jobs",
        "List the scheduler's jobs, the newest first",
        {any_set,
         {"--id ID", "Only this job"},
         {"--running", "Leave out past jobs"},
         {"--limit N", "How many past jobs; the default is 1000"},
         at_option},
        list_jobs}});
  return all;
}

}  // namespace muster::cli
