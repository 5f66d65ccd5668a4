// muster power. The hub runs an operation, and the command only watches it.
#include "tools/muster/power_commands.hpp"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "tools/muster/output.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

/// How long a command waits for a hub that restarts.
constexpr auto hub_patience = 30s;

void print_nodes(const value::array& nodes, bool only_refused) {
  std::vector<row> rows;
  for (const auto& node : nodes)
    if (!only_refused || node["outcome"] == "refused")
      rows.push_back(
          {label_of(node), cell(node["outcome"]), cell(node["state"]), cell(node["detail"])});
  print_folded({"NODES", "OUTCOME", "STATE", "DETAIL"}, rows);
}

void print_schedule(const value& operation) {
  std::vector<row> rows;
  for (const auto& chunk : operation["chunks"].items())
    rows.push_back({std::to_string(rows.size() + 1), chunk.text()});
  print_table({"CHUNK", "NODES"}, rows);
  const auto& action = operation["action"].text();
  if (rows.size() > 1)
    print_line(fmt::format("chunks start {:g} s apart", operation["stagger_seconds"].real()));
  if (!rows.empty() && (action == "off" || action == "cycle") && !operation["force"].boolean())
    print_line(fmt::format("nodes are forced off if they have not shut down in {:g} s",
                           operation["grace_seconds"].real()));
  print_nodes(operation["nodes"].items(), true);
}

exit_status status_of(const value& operation) {
  for (const auto* outcome : {"refused", "cancelled", "failed", "unconfirmed"})
    if (operation["counts"][outcome].integer() > 0)
      return found_problems;
  return done;
}

std::string summary_of(const value& operation) {
  std::vector<std::string> pieces;
  for (const auto& [outcome, count] : operation["counts"].members())
    pieces.push_back(fmt::format("{} {}", count.integer(), outcome));
  return join(pieces, ", ");
}

result<> wait_for(invocation& call, const std::string& id) {
  const bool shows_progress = ::isatty(STDERR_FILENO) == 1;
  const auto began = clock::now();
  result<> waited;
  for (auto heard = began;;) {
    const auto brief = call.hub.get("/power/operation", {{"id", id}, {"brief", "true"}});
    const auto now = clock::now();
    heard = brief ? now : heard;
    if (!brief && (brief.error().kind != error_kind::unavailable || now > heard + hub_patience))
      waited = fail(brief.error().kind, "{}\n`muster power wait {}` picks the operation up again",
                    brief.error().message, id);
    if (!waited || (brief && (*brief)["finished"].boolean()))
      break;
    if (shows_progress)
      fmt::print(stderr, "\r\x1b[Koperation {}: {}", printable(id),
                 brief ? printable(summary_of(*brief)) : "waiting for the hub");
    std::this_thread::sleep_for(std::clamp<clock::duration>((now - began) / 10, 25ms, 1s));
  }
  if (shows_progress)
    fmt::print(stderr, "\r\x1b[K");
  return waited;
}

outcome report(invocation& call, const text_map& which) {
  const auto operation = call.hub.get("/power/operation", which);
  const auto shown =
      show(call, operation, [](const value& found) { print_nodes(found["nodes"].items(), false); });
  return shown ? status_of(*operation) : shown;
}

outcome follow(invocation& call, const std::string& id) {
  if (const auto waited = wait_for(call, id); !waited)
    return pass(waited);
  return report(call, {{"id", id}});
}

/// Shows the schedule where that is wanted, and asks. Gives a status if there is no more to do.
result<std::optional<exit_status>> preview(invocation& call, text_map parameters) {
  const auto& action = parameters["action"];
  const bool is_disruptive = action != "on" && action != "next-boot";
  std::size_t nodes = 0;
  if (call.has("dry_run") || will_ask(call)) {
    parameters["dry_run"] = "true";
    const auto planned = call.hub.call("POST", "/power", parameters);
    if (!planned)
      return pass(planned);
    nodes = (*planned)["counts"]["waiting"].integer();
    const bool is_all = call.has("dry_run") || nodes == 0;
    if (is_all || !call.json)
      std::ignore = show(call, planned, print_schedule);
    if (is_all)
      return status_of(*planned);
  }
  const auto question = fmt::format("Run power {} on {}?", action, counted(nodes, "node"));
  if (const auto agreed = confirm(call, question, is_disruptive); !agreed)
    return pass(agreed);
  return std::nullopt;
}

outcome act(std::string_view action, invocation& call) {
  auto parameters = call.pick({"set", "force", "next_boot", "chunk", "stagger", "grace", "reason"});
  parameters["action"] = action;
  if (call.has("device"))
    parameters["next_boot"] = call["device"];
  if (const auto ended = preview(call, parameters); !ended || *ended)
    return ended ? outcome{**ended} : pass(ended);
  const auto begun = call.hub.call("POST", "/power", parameters);
  if (!begun)
    return pass(begun);
  const auto id = cell((*begun)["id"]);
  if (!call.has("no_wait"))
    return follow(call, id);
  const auto shown = show(call, begun, [&](const value& operation) {
    print_nodes(operation["nodes"].items(), true);
    print_line(fmt::format("operation {0} has begun; `muster power wait {0}` follows it", id));
  });
  return shown ? status_of(*begun) : shown;
}

outcome read_status(invocation& call) {
  const auto nodes = call.hub.get("/power/status", call.pick({"set"}));
  const auto shown = show(call, nodes, [](const value& found) {
    std::vector<row> rows;
    for (const auto& node : found.items()) {
      std::vector<std::string> notes;
      if (node["changing"].boolean())
        notes.emplace_back(node["state"] == "On" ? "powering off" : "powering on");
      if (node["locked"].boolean())
        notes.emplace_back("locked");
      if (!node["operation"].is_null())
        notes.push_back("in operation " + cell(node["operation"]));
      if (!node["fault"].is_null())
        notes.push_back(node["fault"].text());
      rows.push_back({label_of(node), cell(node["state"]), cell(join(notes, "; "))});
    }
    print_folded({"NODES", "STATE", "DETAIL"}, rows);
  });
  if (!shown)
    return shown;
  return std::ranges::all_of(nodes->items(), [](auto& node) { return node["fault"].is_null(); })
             ? done
             : found_problems;
}

outcome list_operations(invocation& call) {
  if (call.has("id"))
    return report(call, call.pick({"id", "at"}));
  return show(call, call.hub.get("/power/operations", call.pick({"at"})), [](const value& found) {
    auto rows = rows_of(found, {"id", "requested", "by", "action", "set"});
    for (std::size_t index = 0; index < rows.size(); ++index)
      rows[index].push_back(summary_of(found.items()[index]));
    print_table({"ID", "REQUESTED", "BY", "ACTION", "SET", "NODES"}, rows);
  });
}

outcome cancel(invocation& call) {
  return show(call, call.hub.call("POST", "/power/cancel", call.pick({"id"})),
              [](const value& one) {
                print_line(fmt::format("operation {} takes no further step", cell(one["id"])));
              });
}

command action(std::string_view path, std::string_view help, std::vector<argument> arguments) {
  arguments.insert(arguments.end(), {required_set,
                                     {"--chunk N", "How many nodes start together"},
                                     {"--stagger TIME", "The pause between chunks, such as 2s"},
                                     {"--reason TEXT", "Kept in the journal"},
                                     {"--no-wait", "Return once the operation has begun"},
                                     dry_run_flag});
  return {path, help, std::move(arguments), std::bind_front(act, path.substr(path.find(' ') + 1))};
}

}  // namespace

commands power_commands() {
  constexpr argument force{"--force",
                           "Do not ask the operating system first, and end jobs; locks still hold"};
  constexpr argument grace{"--grace TIME", "How long a node has to shut down, such as 5m"};
  constexpr std::string_view devices = "pxe, disk, cd, usb, http or bios for one boot, or none";
  constexpr argument next_boot{"--next-boot DEVICE", devices};
  constexpr argument id{"ID", "The operation's number"};
  commands all{
      {"power", "Switch nodes on and off"},
      action("power on", "Turn nodes on", {next_boot, force}),
      action("power off", "Shut nodes down, and force off those that do not", {force, grace}),
      action("power cycle", "Turn nodes off as `power off` does, and then on",
             {force, grace, next_boot}),
      action("power reset", "Restart nodes at once, as their reset buttons would",
             {next_boot, force}),
      action("power nmi", "Send nodes a non-maskable interrupt", {force}),
      action("power next-boot", "Choose what nodes boot from next", {{"DEVICE", devices}}),
      {"power status", "Ask the controllers which nodes are on", {any_set}, read_status},
      {"power operations",
       "List the latest operations, or the nodes of one",
       {{"[ID]", id.help}, at_option},
       list_operations},
      {"power wait",
       "Follow an operation to its end",
       {id},
       [](invocation& call) { return follow(call, call["id"]); }},
      {"power cancel", "Have an operation take no further step", {id}, cancel}};
  std::ranges::move(lock_commands(), std::back_inserter(all));
  all.push_back(sol_command());
  return all;
}

}  // namespace muster::cli
