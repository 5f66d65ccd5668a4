// muster status: the room on one screen.
#include <unistd.h>

#include <algorithm>
#include <ranges>
#include <thread>

#include "tools/muster/explain_commands.hpp"
#include "tools/muster/output.hpp"

namespace muster::cli {
namespace {

constexpr std::size_t most_rows = 5;
constexpr std::size_t most_cabinets = 6;
constexpr std::size_t widest_nodeset = 36;
constexpr std::size_t widest_reason = 60;
constexpr std::chrono::seconds least_refresh{1};

/// "412 Ready, 4 Off", the most frequent first.
std::string tally(const value& counts) {
  auto members = counts.members();
  std::ranges::stable_sort(members, std::greater{},
                           [](auto& one) { return one.content.integer(); });
  std::vector<std::string> phrases;
  for (const auto& [word, count] : members)
    if (count.integer() > 0)
      phrases.push_back(fmt::format("{} {}", count.integer(), word));
  return phrases.empty() ? "none" : join(phrases, ", ");
}

std::string clipped(std::string text, std::size_t most) {
  if (text.size() <= most)
    return text;
  for (most -= 3; (text[most] & 0xc0) == 0x80;)
    --most;
  return text.replace(most, text.npos, "...");
}

std::string cabinets_line(const value& cabinets) {
  auto sick = cabinets.items();
  std::erase_if(sick, [](const value& one) { return one["unwell"].integer() == 0; });
  std::ranges::stable_sort(sick, std::greater{}, [](auto& one) { return one["unwell"].integer(); });
  std::vector<std::string> phrases{fmt::format("{} well", cabinets.items().size() - sick.size())};
  for (const auto& one : sick | std::views::take(most_cabinets))
    phrases.push_back(fmt::format("{} has {} of {} unwell", one["name"].text(), cell(one["unwell"]),
                                  cell(one["nodes"])));
  if (sick.size() > most_cabinets)
    phrases.push_back(fmt::format("{} more", sick.size() - most_cabinets));
  return join(phrases, ", ");
}

void print_rest(std::size_t count, std::string_view command) {
  if (count > most_rows)
    print_line(fmt::format("and {} more: muster {}", count - most_rows, command));
}

void print_status(const value& room) {
  const auto& queue = room["queue"];
  auto repairs = tally(value::object{{"running", queue["running"]}, {"waiting", queue["waiting"]}});
  if (queue["paused_by"].is_text())
    repairs += "; paused by " + queue["paused_by"].text();
  if (queue["tripped"].is_text())
    repairs += "; the breaker has tripped";
  std::vector<row> rows{
      {"nodes", fmt::format("{}: {}", cell(room["nodes"]), tally(room["states"]))},
      {"health", tally(room["health"])},
      {"controllers", tally(room["controllers"])},
      {"cabinets", cabinets_line(room["cabinets"])},
      {"jobs", tally(value::object{{"running", room["jobs"]}})},
      {"repairs", repairs}};
  if (const auto others = tally(value::object{{"to approve", room["pending"]},
                                              {"unexpected", room["unexpected"]},
                                              {"power operations", room["power_operations"]}});
      others != "none")
    rows.push_back({"also", others});
  print_table({}, rows);

  auto incidents = room["incidents"].items();
  incidents.resize(std::min(incidents.size(), most_rows));
  for (auto& one : incidents)
    one.set("nodes", clipped(one["nodes"].text(), widest_nodeset));
  if (!incidents.empty())
    print_line("");
  print_incidents(incidents);
  print_rest(room["incidents"].items().size(), "incidents");

  std::vector<row> troubles;
  for (const auto& one : room["troubles"].items() | std::views::take(most_rows))
    troubles.push_back({clipped(one["nodes"].text(), widest_nodeset), cell(one["count"]),
                        one["health"].text(), clipped(one["reason"].text(), widest_reason)});
  if (!troubles.empty())
    print_line("");
  print_table({"NODES", "COUNT", "HEALTH", "REASON"}, troubles);
  print_rest(room["troubles"].items().size(), "health status");
}

/// On a terminal it redraws. Elsewhere it prints each state that differs from the last.
outcome watch(invocation& call) {
  const bool redraws = ::isatty(STDOUT_FILENO) == 1 && !call.json;
  value shown;
  for (bool is_lost = false;; std::this_thread::sleep_for(least_refresh)) {
    auto room = call.hub.get("/status");
    if (!room && (shown.is_null() || room.error().kind != error_kind::unavailable))
      return pass(room);
    if (!room) {
      if (!std::exchange(is_lost, true))
        print_notice("\nThe link to the hub is lost, and the above is out of date. Trying again.");
      continue;
    }
    const auto seq = cell((*room)["seq"]);
    auto news = *room;
    news.erase("seq");
    news.erase("time");
    if (std::exchange(is_lost, false) || news != shown) {
      if (!call.json)
        fmt::print("{}as of {}\n",
                   redraws           ? "\x1b[H\x1b[2J"
                   : shown.is_null() ? ""
                                     : "\n",
                   short_time((*room)["time"]));
      std::ignore = show(call, room, print_status);
      if (std::fflush(stdout) != 0)
        return found_problems;
    }
    shown = std::move(news);
    is_lost = false;
    std::ignore = call.hub.get("/events/wait", {{"since", seq}});
  }
}

outcome status(invocation& call) {
  if (!call.has("watch"))
    return show(call, call.hub.get("/status", call.pick({"at"})), print_status);
  if (call.has("at") || !call.hub.store_dir.empty())
    return fail("--watch is about the present, and goes with neither --at nor --store");
  return watch(call);
}

outcome console(invocation& call) {
  auto link = call.hub.call("POST", "/console/link", call.pick({"viewer"}));
  const auto origin = link ? hub_origin() : pass(link);
  if (!origin)
    return pass(origin);
  return show(call, link->set("url", *origin + (*link)["path"].text()), [](const value& made) {
    print_line(made["url"].text());
    print_notice(
        fmt::format("It logs one browser in as {}, within ten minutes.", made["role"].text()));
  });
}

}  // namespace

commands status_commands() {
  return {{"status",
           "Show the room on one screen",
           {{"--watch", "Keep it up to date"}, at_option},
           status},
          {"console",
           "Print a link that logs one browser in to the web console",
           {{"--viewer", "For looking only"}},
           console}};
}

}  // namespace muster::cli
