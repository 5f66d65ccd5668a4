// muster why, incidents and parts --suspects.
#include "tools/muster/explain_commands.hpp"

#include "tools/muster/output.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

void print_why(const value& answer) {
  print_line(answer["summary"].text());
  std::vector<row> steps;
  for (const auto& step : answer["story"].items())
    steps.push_back({short_time(step["time"]), step["text"].text()});
  if (!steps.empty())
    print_line("");
  print_table({}, steps, "  ");
  if (!answer["waits_for"].items().empty())
    print_line("");
  for (const auto& sentence : answer["waits_for"].items())
    print_line(sentence.text());
  if (answer["next"].items().empty())
    return;
  print_line("");
  print_line("What you can do:");
  print_table({}, rows_of(answer["next"], {"command", "text"}), "  ");
}

outcome why(invocation& call) {
  const auto names = names_in(call);
  if (!names)
    return pass(names);
  value::array answers;
  for (const auto& name : *names) {
    const auto answer = call.hub.get("/why", {{"name", name}, {"at", call["at"]}});
    if (!answer)
      return pass(answer);
    answers.push_back(*answer);
  }
  const bool is_one = names->size() == 1 && names->front() == call["name"];
  return show(call, is_one ? answers.front() : value{answers}, [&](const value&) {
    for (const auto& answer : answers) {
      if (&answer != &answers.front())
        print_line("");
      print_why(answer);
    }
  });
}

void print_incident(const value& incident) {
  std::vector<std::string> others;
  for (const auto& other : incident["alternatives"].items())
    others.push_back(other["text"].text());
  std::vector<row> rows{
      {"incident", cell(incident["id"])},
      {"status", cell(incident["status"])},
      {"cause", incident["cause"]["text"].text()},
      {"same nodes as", join(others, ", ")},
      {"failed", fmt::format("{} of its {} nodes, and {} still fail", cell(incident["failed"]),
                             cell(incident["members"]), cell(incident["failing"]))},
      {"nodes", cell(incident["nodes"])},
      {"symptoms", describe(incident["symptoms"])},
      {"reboots", incident["suspends_reboots"].boolean() ? "suspended until it is closed" : ""},
      {"began", short_time(incident["began"])},
      {"ended", short_time(incident["ended"])},
      {"by", incident["by"].text()},
      {"note", incident["note"].text()}};
  std::erase_if(rows, [](const row& one) { return one[1].empty(); });
  print_table({}, rows);
}

outcome list_incidents(invocation& call) {
  return show(call, call.hub.get("/incidents", call.pick({"all", "at"})), [&](const value& all) {
    print_incidents(all.items());
    if (all.items().empty())
      print_notice(call.has("all") ? "there has been no incident" : "no incident is open");
  });
}

outcome show_incident(invocation& call) {
  const auto found = call.hub.get("/incidents", call.pick({"id", "at"}));
  return show(call, found ? result<value>{found->items().at(0)} : found, print_incident);
}

outcome acknowledge(invocation& call) {
  return show(call, call.hub.call("POST", "/incidents/acknowledge", call.pick({"id", "reason"})),
              print_incident);
}

outcome close(invocation& call) {
  if (will_ask(call) && !call.has("dry_run")) {
    const auto now =
        call.hub.call("POST", "/incidents/close", {{"id", call["id"]}, {"dry_run", "true"}});
    if (!now)
      return pass(now);
    const auto question =
        fmt::format("Let the hub reboot those of {} that still fail?", (*now)["nodes"].text());
    if (const auto agreed =
            (*now)["suspends_reboots"].boolean() ? confirm(call, question, false) : result<>{};
        !agreed)
      return pass(agreed);
  }
  return show(call,
              call.hub.call("POST", "/incidents/close", call.pick({"id", "reason", "dry_run"})),
              print_incident);
}

}  // namespace

std::string short_time(const value& time) {
  auto text = time.text().substr(0, 19);
  return text.empty() ? text : text + 'Z';
}

void print_incidents(const value::array& incidents) {
  std::vector<row> rows;
  for (const auto& one : incidents)
    rows.push_back({cell(one["id"]), cell(one["status"]), short_time(one["began"]),
                    one["cause"]["text"].text(),
                    fmt::format("{} of {}", cell(one["failed"]), cell(one["members"])),
                    one["suspends_reboots"].boolean() ? "suspended" : "-", cell(one["nodes"])});
  print_table({"INCIDENT", "STATUS", "BEGAN", "CAUSE", "FAILED", "REBOOTS", "NODES"}, rows);
}

outcome list_suspects(invocation& call) {
  return show(
      call, call.hub.get("/parts/suspects", call.pick({"set", "at"})), [](const value& all) {
        std::vector<row> parts;
        std::vector<row> nodes;
        for (const auto& one : all.items()) {
          std::vector<std::string> trail;
          for (const auto& failure : one["trail"].items())
            if (trail.empty() || trail.back() != failure["node"].text())
              trail.push_back(failure["node"].text());
          if (one["suspect"] == "part")
            parts.push_back({cell(one["serial"]), cell(one["kind"]), cell(one["part_number"]),
                             cell(one["location"]), cell(one["failures"]), join(trail, " -> ")});
          else
            nodes.push_back({cell(one["name"]), cell(one["repairs"]), cell(one["serial"])});
        }
        print_table({"SERIAL", "KIND", "PART NUMBER", "NOW AT", "FAILURES", "FAILED IN"}, parts);
        if (!parts.empty() && !nodes.empty())
          print_line("");
        print_table({"NODE", "REPAIRS IN 30 DAYS", "SERIAL"}, nodes);
        if (all.items().empty())
          print_line("no failure has followed a part, and no node is repaired again and again");
      });
}

commands explain_commands() {
  const argument id{"ID", "The incident's number"};
  const argument reason{"--reason TEXT", "Kept with the incident"};
  const std::vector<argument> listing{{"--all", "Also those that have ended"}, at_option};
  return {{"why",
           "Tell how a node came to be as it is, and what to do next",
           {{"NAME", "A node, or a nodeset"}, at_option},
           why},
          {"incidents", "List failures that have one cause", listing, list_incidents},
          {"incidents list", "The same as incidents", listing, list_incidents},
          {"incidents show", "Show one incident", {id, at_option}, show_incident},
          {"incidents acknowledge", "Say that somebody is on it", {id, reason}, acknowledge},
          {"incidents ack", "The same as acknowledge", {id, reason}, acknowledge},
          {"incidents close",
           "End an incident, and let its nodes be rebooted",
           {id, reason, dry_run_flag},
           close}};
}

}  // namespace muster::cli
