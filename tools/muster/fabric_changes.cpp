// The commands of `muster fabric` about sweeps, the planned cables and partitions.
#include "config/fabric/files.hpp"
#include "config/files.hpp"
#include "messages/fabric/views.hpp"
#include "tools/muster/fabric_source.hpp"
#include "tools/muster/output.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

void print_status(const value& status) {
  const auto seconds = [](const value& time) {
    return time.is_null() ? "-" : fmt::format("{:.2f} s", time.real());
  };
  std::vector<row> rows;
  for (const auto& net : status["subnets"].items())
    rows.push_back(
        {cell(net["name"]), cell(net["swept"]), seconds(net["last_light_seconds"]),
         seconds(net["last_heavy_seconds"]), cell(net["sweeps"]), cell(net["failed_sweeps"]),
         net["partial"].boolean() && net["fault"].is_null() ? "partial" : cell(net["fault"])});
  print_table({"SUBNET", "SWEPT", "LIGHT", "HEAVY", "SWEEPS", "FAILED", "FAULT"}, rows);
  if (!status["notice"].is_null())
    print_notice(status["notice"].text());
}

outcome status(invocation& call) {
  return show(call, call.hub.get("/fabric/status"), print_status);
}

outcome sweep(invocation& call) {
  return show(call, call.hub.call("POST", "/fabric/sweep", call.pick({"forget"})), print_status);
}

/// On a terminal it shows a dry run first, and asks.
result<value> call_after_asking(invocation& call, std::string_view method, std::string_view path,
                                const text_map& parameters, void (*print)(const value&),
                                const std::string* upload = nullptr) {
  if (will_ask(call) && !call.has("dry_run")) {
    auto trial = parameters;
    trial["dry_run"] = "true";
    auto tried = call.hub.call(method, path, trial, upload);
    if (!tried)
      return tried;
    if (!call.json)
      print(*tried);
    if (const auto agreed = confirm(call, "Go on?", false); !agreed)
      return pass(agreed);
  }
  return call.hub.call(method, path, parameters, upload);
}

void print_planned(const value& reply) {
  print_line(fmt::format("the plan {} {}, in place of {}",
                         reply["dry_run"].boolean() ? "would have" : "has",
                         counted(reply["cables"].integer(), "cable"), reply["replaced"].integer()));
  if (reply["degraded"].integer() > 0)
    print_notice(fmt::format("{} of them stay degraded; --accept plans them as they are",
                             reply["degraded"].integer()));
}

outcome change_plan(invocation& call, std::string_view method, std::string_view path,
                    const std::string* upload = nullptr) {
  return show(call,
              call_after_asking(call, method, path, call.pick({"file", "accept", "dry_run"}),
                                print_planned, upload),
              print_planned);
}

outcome import_plan(invocation& call) {
  const auto bytes =
      read_file(call["file"] == "-" ? "/dev/stdin" : call["file"], fabric::max_file_bytes);
  return bytes ? change_plan(call, "PUT", "/fabric/plan", &*bytes) : pass(bytes);
}

result<value> plan_in(const std::string& file) {
  const auto text = fabric::read_capture(file);
  const auto cables = text ? fabric::read_cables(*text, file) : pass(text);
  if (!cables)
    return pass(cables);
  value rows = value::array{};
  for (const auto& cable : *cables)
    rows.push(row_of(cable));
  return rows;
}

outcome export_plan(invocation& call) {
  return show(
      call,
      call.has("from") ? plan_in(call["from"]) : call.hub.get("/fabric/plan", call.pick({"at"})),
      [](const value& rows) { fmt::print("{}", fabric::write_cables(rows)); });
}

void print_partitions(const value& partitions) {
  print_table({"PARTITION", "KEY", "FULL", "LIMITED", "IPOIB", "FAULT"},
              rows_of(partitions, {"name", "key", "full", "limited", "ipoib", "fault"}));
  if (partitions.items().empty())
    print_notice("Muster keeps no partition");
}

void print_partition(const value& one) {
  if (one["count"] == 0)
    print_line(fmt::format("the partition {} ({}) {}", one["name"].text(), one["key"].text(),
                           one["dry_run"].boolean() ? "would be removed" : "is removed"));
  else
    print_table({"PARTITION", "KEY", "FULL", "LIMITED"},
                rows_of(value::array{one}, {"name", "key", "full", "limited"}));
  if (!one["unchecked"].text().empty())
    print_notice("no key table could be read on " + one["unchecked"].text());
  if (!one["fault"].is_null())
    print_error(one["fault"].text());
  else if (!one["dry_run"].boolean())
    print_line(one["unchecked"].text().empty() ? "the ports' key tables agree"
                                               : "the other ports' key tables agree");
}

outcome change_partition(invocation& call, std::string_view method) {
  auto parameters = call.pick({"name", "set", "key", "membership", "ipoib", "dry_run"});
  if (call.has("limited") && !parameters.emplace("membership", "limited").second)
    return fail("give --limited or --membership, not both");
  const auto reply =
      call_after_asking(call, method, "/fabric/partitions", parameters, print_partition);
  const auto shown = show(call, reply, print_partition);
  return shown && !(*reply)["fault"].is_null() ? found_problems : shown;
}

outcome list_partitions(invocation& call) {
  return show(call, call.hub.get("/fabric/partitions", call.pick({"at"})), print_partitions);
}

}  // namespace

commands fabric_change_commands() {
  constexpr argument name{"NAME", "The partition"};
  return {{"fabric status", "Show how the sweeps are going", {}, status},
          {"fabric sweep",
           "Sweep now",
           {{"--forget", "Forget missing links, former rates and past errors"}},
           sweep},
          {"fabric plan", "The planned cables"},
          {"fabric plan adopt",
           "Take the cables as they are for the plan",
           {{"--accept", "Plan degraded links at the rate that they have"}, dry_run_flag},
           [](invocation& call) { return change_plan(call, "POST", "/fabric/plan/adopt"); }},
          {"fabric plan import",
           "Replace the plan",
           {{"FILE", "CSV, or a dump"}, dry_run_flag},
           import_plan},
          {"fabric plan export",
           "Print the plan as CSV",
           {at_option, {"--from FILE", "The cables of a dump, with no hub"}},
           export_plan},
          {"fabric plan clear",
           "Remove the plan",
           {dry_run_flag},
           [](invocation& call) { return change_plan(call, "DELETE", "/fabric/plan"); }},
          {"fabric partition", "Partitions, which OpenSM enforces"},
          {"fabric partition add",
           "Make a partition, or add nodes to one",
           {name,
            required_set,
            {"--key KEY", "The P_Key; the default is the lowest that is free"},
            {"--membership KIND", "full, which is the default, or limited"},
            {"--limited", "Short for --membership limited"},
            {"--ipoib", "Give it a broadcast group for IPoIB"},
            dry_run_flag},
           [](invocation& call) { return change_partition(call, "POST"); }},
          {"fabric partition remove",
           "Remove a partition, or some of its nodes",
           {name, any_set, dry_run_flag},
           [](invocation& call) { return change_partition(call, "DELETE"); }},
          {"fabric partition list",
           "List the partitions that Muster keeps",
           {at_option},
           list_partitions}};
}

}  // namespace muster::cli
