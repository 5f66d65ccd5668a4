// muster scratch.
#include "tools/muster/output.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

void print_plan(const value& plan) {
  std::vector<row> rows;
  for (const auto* key : {"backend", "spec", "mount", "management", "metadata", "storage"})
    if (!plan[key].is_null())
      rows.push_back({key, cell(plan[key])});
  rows.push_back({"clients", cell(plan["nodes"])});
  print_table({}, rows);
  for (const auto& step : plan["steps"].items()) {
    print_line("");
    print_line(fmt::format("{} on {}:", step["phase"].text(), step["nodes"].text()));
    for (const auto& line : step["commands"].items())
      print_line("  " + line.text());
  }
}

outcome up(invocation& call) {
  if (!call.has("uid"))
    return fail("name the user with --uid");
  const auto reply =
      call.hub.call("POST", "/scratch", call.pick({"job", "set", "uid", "gid", "spec", "dry_run"}));
  return show(call, reply, [&](const value& made) {
    call.has("dry_run") ? print_plan(made) : print_line(made["mount"].text());
  });
}

void print_removal(const value& found) {
  const auto& state = found["state"].text();
  print_line(state == "gone" || state == "failed"
                 ? fmt::format("the scratch of job {} is gone already", found["job"].text())
                 : fmt::format("would remove {} ({}) from {}", found["mount"].text(),
                               found["spec"].text(), found["nodes"].text()));
}

outcome down(invocation& call) {
  if (call.has("dry_run") || will_ask(call)) {
    const auto found =
        call.hub.call("DELETE", "/scratch", {{"job", call["job"]}, {"dry_run", "true"}});
    if (!found || call.has("dry_run"))
      return show(call, found, print_removal);
    if (!call.json)
      print_removal(*found);
    if (const auto agreed = confirm(call, "Remove it, with its data?", false); !agreed)
      return pass(agreed);
  }
  const auto reply = call.hub.call("DELETE", "/scratch", call.pick({"job", "discard"}));
  auto shown = show(call, reply, [](const value& ended) {
    if (ended["state"] != "kept")
      print_line(fmt::format("the scratch of job {} is gone", ended["job"].text()));
  });
  if (!shown || ((*reply)["state"] != "kept" && (*reply)["owing"].is_null()))
    return shown;
  print_error((*reply)["state"] == "kept"
                  ? (*reply)["reason"].text()
                  : (*reply)["owing"].text() + " did not clean up, and is held until that is done");
  return found_problems;
}

outcome list(invocation& call) {
  const auto reply = call.hub.get("/scratch", call.pick({"job", "all", "limit", "at"}));
  return show(call, reply, [](const value& found) {
    auto rows =
        rows_of(found, {"job", "state", "uid", "nodes", "backend", "spec", "mount", "reason"});
    for (std::size_t index = 0; index < rows.size(); ++index)
      if (const auto& one = found.items()[index];
          one["reason"].is_null() && !one["lost"].members().empty())
        rows[index].back() = "lost: " + describe(one["lost"]);
    print_table({"JOB", "STATE", "UID", "NODES", "BACKEND", "SPEC", "MOUNT", "REASON"}, rows);
    if (rows.empty())
      print_notice("no job has a scratch file system");
  });
}

}  // namespace

commands scratch_commands() {
  constexpr argument job{"JOB", "The job's id"};
  return {{"scratch", "File systems that last as long as a job"},
          {"scratch up",
           "Make one on the nodes, and print where they all have it mounted",
           {job,
            required_set,
            {"--uid U", "The number of the user to whom it belongs"},
            {"--gid G", "Its group, if that is not the user's own"},
            {"--spec SPEC", "As in ram=4G,mirror or disk,in=DIR,out=DIR"},
            {"--dry-run", "Show the roles and the commands, and run nothing"}},
           up},
          {"scratch down",
           "Stage its data out if the SPEC says so, and remove it",
           {job, {"--discard", "Remove it with no stage-out"}, dry_run_flag},
           down},
          {"scratch list",
           "List those that exist, or that a node has yet to clean up",
           {{"[JOB]", "Only this job's"},
            {"--all", "Also those that have ended"},
            {"--limit N", "Of those that have ended; 1000 by default"},
            at_option},
           list}};
}

}  // namespace muster::cli
