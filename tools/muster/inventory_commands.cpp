// What is where: nodes, controllers, show, parts and discovery.
#include <cstdio>

#include "tools/muster/explain_commands.hpp"
#include "tools/muster/output.hpp"

namespace muster::cli {
namespace {

outcome list_nodes(invocation& call) {
  return show(call, call.hub.get("/nodes", call.pick({"set", "at"})), [&](const value& nodes) {
    if (call.has("long"))
      print_table({"XNAME", "NAME", "NID", "STATE", "FLAG", "ROLE", "CONTROLLER", "SERIAL", "MODEL",
                   "HEALTH"},
                  rows_of(nodes, {"xname", "name", "nid", "state", "flag", "role",
                                  "controller_status", "serial", "model", "health"}));
    else
      print_folded(
          {"NODES", "STATE", "FLAG", "ROLE", "CONTROLLER", "HEALTH"},
          rows_of(nodes, {"label", "state", "flag", "role", "controller_status", "health"}));
    if (nodes.items().empty())
      print_notice(call.has("set")  ? "no node is in that set"
                   : call.has("at") ? "the plan had no nodes at that moment"
                                    : "the plan has no nodes; see `muster plan import`");
  });
}

outcome list_controllers(invocation& call) {
  return show(call, call.hub.get("/controllers", call.pick({"set", "at"})),
              [&](const value& found) {
                if (call.has("long"))
                  print_table({"XNAME", "STATUS", "ADDRESS", "LOGIN", "REASON"},
                              rows_of(found, {"xname", "status", "address", "login", "reason"}));
                else
                  print_folded({"CONTROLLERS", "STATUS", "LOGIN", "REASON"},
                               rows_of(found, {"xname", "status", "login", "reason"}));
              });
}

void print_parts(const value& parts, std::string_view indent) {
  auto rows = rows_of(
      parts, {"location", "name", "kind", "serial", "part_number", "manufacturer", "model"});
  for (std::size_t index = 0; index < rows.size(); ++index)
    if (const auto& size = parts.items()[index]["capacity_mib"]; !size.is_null())
      rows[index].back() =
          (rows[index].back() == "-" ? "" : rows[index].back() + ", ") + cell(size) + " MiB";
  print_table({"LOCATION", "NAME", "KIND", "SERIAL", "PART NUMBER", "MAKER", "MODEL"}, rows,
              indent);
}

outcome list_outliers(invocation& call) {
  return show(call, call.hub.get("/parts/outliers", call.pick({"set", "at"})),
              [](const value& found) {
                print_folded({"WHO", "DIFFERS IN", "HAS", "USUAL", "SIBLINGS"},
                             rows_of(found, {"label", "trait", "value", "usual", "siblings"}));
                if (found.items().empty())
                  print_line("nothing differs from its siblings");
              });
}

outcome list_parts(invocation& call) {
  if (call.has("outliers") + call.has("suspects") + (call.has("serial") || call.has("kind")) > 1)
    return fail("--outliers and --suspects go with neither each other, --serial nor --kind");
  if (call.has("outliers") || call.has("suspects"))
    return call.has("outliers") ? list_outliers(call) : list_suspects(call);
  std::size_t count = 0;
  const auto read = each_page_of_parts(call, [&](const value& page) {
    if (!call.json)
      print_parts(page, "");
    for (const auto& found : page.items())
      if (const bool is_first = count++ == 0; call.json)
        fmt::print("{}{}", is_first ? "[\n" : ",\n", to_json(found));
  });
  if (!read)
    return pass(read);
  if (call.json)
    fmt::print("{}]\n", count == 0 ? "[" : "\n");
  else if (count == 0 && call.has("serial"))
    print_notice("no part with this serial is in place; `muster history SERIAL` says where it was");
  return done;
}

void print_location(const value& place) {
  std::vector<row> facts;
  const auto add = [&](std::string_view name, const value& content) {
    if (const auto text = cell(content); text != "-")
      facts.push_back({std::string{name}, text});
  };
  for (const auto key : {"xname", "name", "type", "nid", "state", "flag", "health", "role",
                         "serial", "model", "groups", "nodes"})
    add(key, place[key]);
  for (const auto key : {"aliases", "subrole", "class", "ip", "mac"})
    add(key, place["plan"][key]);
  for (const auto& [name, text] : place["plan"]["labels"].members())
    add("label " + name, text);
  for (const auto& wire : place["cables"].items())
    add("cable", fmt::format("{} port {} to {}", cell(wire["switch"]), cell(wire["port"]),
                             cell(wire["device"])));
  if (const auto& controller = place["management"]; !controller.is_null()) {
    add("controller",
        fmt::format("{} is {}", cell(controller["xname"]), cell(controller["status"])));
    for (const auto key : {"reason", "address", "login", "pin", "offered_pin"})
      add(fmt::format("  {}", key), controller[key]);
    for (const auto& problem : controller["problems"].items())
      add("  unread", problem);
  }
  if (const auto& pending = place["pending"]; !pending.is_null())
    add("waits for approval", cell(pending["change"]) + ": " + cell(pending["summary"]));
  else if (place["state"] == "Empty" && place["controller_status"] == "reachable")
    add("why empty", "its controller lists no such node, or lists it as absent, or cannot read it");
  for (const auto& interface : place["interfaces"].items())
    add("interface",
        fmt::format("{} {}{}{}", cell(interface["mac"]), interface["name"].text(),
                    interface["host_link"].boolean() ? " (link to its controller)" : "",
                    interface["guessed"].boolean() ? " (guessed)" : ""));
  for (const auto& [component, version] : place["firmware"].members())
    add("firmware", component + ": " + cell(version));
  print_table({}, facts);
  if (!place["parts"].items().empty())
    print_line("");
  print_parts(place["parts"], "");
}

outcome show_locations(invocation& call) {
  const auto names = names_in(call);
  if (!names)
    return pass(names);
  value all = value::array{};
  for (const auto& name : *names) {
    auto place = call.hub.get("/location", {{"name", name}, {"at", call["at"]}});
    if (!place || name == call["name"])
      return show(call, place, print_location);
    all.push(std::move(*place));
  }
  return show(call, all, [](const value& places) {
    for (const auto& place : places.items()) {
      print_location(place);
      print_line("");
    }
  });
}

void print_discovery(const value& progress) {
  for (const auto what : {"nodes", "controllers"}) {
    std::vector<std::string> counts;
    for (const auto& [name, count] : progress[what].members())
      if (count.integer() > 0)
        counts.push_back(cell(count) + " " + name);
    print_line(fmt::format("{:<13}{}", what, counts.empty() ? "none" : join(counts, ", ")));
  }
  if (!progress["arrivals"].items().empty()) {
    print_line("");
    print_table({"ARRIVING", "SERIAL", "LOCATION", "STEP", "WHY"},
                rows_of(progress["arrivals"], {"mac", "serial", "location", "step", "reason"}));
  }
  if (!progress["pending"].items().empty()) {
    print_line("");
    print_folded({"WAITS FOR APPROVAL", "CHANGE", "WHAT"},
                 rows_of(progress["pending"], {"label", "change", "summary"}));
  }
  if (!progress["unexpected"].items().empty()) {
    print_line("");
    print_table({"UNEXPECTED", "HOST", "WHY"},
                rows_of(progress["unexpected"], {"address", "host", "reason"}));
  }
}

}  // namespace

commands inventory_commands() {
  constexpr argument long_flag{"--long", "One line for each, with details"};
  return {{"nodes", "List nodes and their state", {any_set, at_option, long_flag}, list_nodes},
          {"controllers",
           "List controllers, and why any is out of reach",
           {any_set, at_option, long_flag},
           list_controllers},
          {"show",
           "Show everything about a location",
           {{"NAME", "An xname, host name or nid, or a nodeset"}, at_option},
           show_locations},
          {"parts",
           "List the parts that are in place",
           {any_set,
            {"--serial SERIAL", "Only the part with this serial"},
            {"--kind KIND", "Only node, cpu, gpu, dimm, drive, nic, controller, chassis or psu"},
            {"--outliers", "List who differs from its siblings instead"},
            {"--suspects", "Rank the parts that failures have followed instead"},
            at_option},
           list_parts},
          {"discovery",
           "Show progress, changes that wait for approval, and unexpected hardware",
           {at_option},
           [](invocation& call) {
             return show(call, call.hub.get("/discovery", call.pick({"at"})), print_discovery);
           }}};
}

}  // namespace muster::cli
