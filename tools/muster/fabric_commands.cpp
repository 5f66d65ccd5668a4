// The commands of `muster fabric` that only read.
#include <algorithm>

#include "tools/muster/fabric_source.hpp"
#include "tools/muster/output.hpp"

namespace muster::cli {
namespace {

constexpr std::size_t findings_of_a_kind = 10;

std::string count_of(const value& number, std::string_view noun) {
  return counted(static_cast<std::uint64_t>(number.integer()), noun);
}

std::string kind_text(const value& topology) {
  auto text = topology["kind"].text();
  std::vector<std::string> sides;
  for (const auto& side : topology["dimensions"].items())
    sides.push_back(cell(side));
  if (text == "hypercube")
    return fmt::format(
        "hypercube of {}{}", counted(sides.size(), "dimension"),
        sides.size() % 2 == 0 && sides.size() > 2 ? ", which is also a torus with sides of 4" : "");
  if (!sides.empty())
    return fmt::format("{} of {}", text, join(sides, " x "));
  if (!topology["groups"].is_null())
    return fmt::format("dragonfly{} of {}", topology["levels"] == 2 ? "+" : "",
                       count_of(topology["groups"], "group"));
  if (!topology["stages"].is_null())
    return "butterfly of " + count_of(topology["stages"], "stage");
  if (text == "fat tree")
    return fmt::format("fat tree of {}, blocking {:g}:1 (worst leaf {:g}:1)",
                       count_of(topology["levels"], "level"), topology["blocking_ratio"].real(),
                       topology["worst_leaf_blocking_ratio"].real());
  return text;
}

void print_subnet(const value& net) {
  const auto& counts = net["counts"];
  const auto& topology = net["topology"];
  std::vector<std::string> rates;
  for (const auto& [rate, count] : counts["links_by_width_speed"].members())
    rates.push_back(fmt::format("{} at {}", count.integer(), rate));
  std::vector<row> rows{
      {"Subnet", net["name"].text() + (net["partial"].boolean() ? " (partial)" : "")},
      {"Topology", kind_text(topology) + (topology["islands"].integer() > 1
                                              ? ", in " + count_of(topology["islands"], "part")
                                              : "")},
      {"Switches", cell(counts["switches"])},
      {"Adapters",
       cell(counts["channel_adapters"]) +
           (counts["aggregation_nodes"] == 0
                ? ""
                : ", with " + count_of(counts["aggregation_nodes"], "aggregation node"))},
      {"Routers", cell(counts["routers"])},
      {"Links", fmt::format("{}{}{}", counts["links"].integer(),
                            rates.empty() ? "" : ": " + join(rates, ", "),
                            counts["missing_links"] == 0
                                ? ""
                                : "; " + cell(counts["missing_links"]) + " more missing")},
      {"Diameter",
       fmt::format("{} between switches, {} between hosts", count_of(topology["diameter"], "link"),
                   topology["host_diameter"].integer())}};
  if (const auto& cut = topology["bisection"]; !cut.is_null())
    rows.push_back(
        {"Bisection",
         fmt::format("{} Gb/s each way ({})", cut["gbps"].real(),
                     cut["label"].text() == "bound" ? "upper bound" : cut["label"].text())});
  for (const auto& one : net["managers"].items())
    rows.push_back(
        {"Manager", fmt::format("{} ({}): {}, priority {}", one["name"].text(), one["guid"].text(),
                                one["state"].text(), one["priority"].integer())});
  for (const auto& spot : net["dead_spots"].items())
    rows.push_back({"Dead spot", spot.text()});
  print_table({}, rows);
}

void print_section(const row& heading, const std::vector<row>& rows) {
  if (!rows.empty())
    print_line("");
  print_table(heading, rows);
}

void print_endpoints(const std::string& title, const value& devices) {
  std::vector<row> rows;
  for (const auto& one : devices.items())
    for (const auto& port : one["ports"].items())
      rows.push_back({one["name"].text(), cell(one["node"]), one["guid"].text(), cell(port["port"]),
                      cell(port["guid"]), cell(port["lid"]), cell(port["lmc"])});
  print_section({title, "NODE", "GUID", "PORT", "PORT GUID", "LID", "LMC"}, rows);
}

/// Says why there is nothing to show.
void explain_nothing(invocation& call) {
  const auto status = call.has("at") ? value{} : call.hub.get("/fabric/status").value_or(value{});
  auto reason = status["notice"].text();
  for (const auto& net : status["subnets"].items())
    reason = reason.empty() ? net["fault"].text() : reason;
  print_notice(fmt::format("no fabric has been swept{}; --from reads a saved dump",
                           reason.empty() ? "" : ": " + reason));
}

outcome show_fabric(invocation& call) {
  return show(call, ask_fabric(call, ""), [&](const value& fabric) {
    if (fabric["subnets"].items().empty())
      return explain_nothing(call);
    for (const auto& net : fabric["subnets"].items()) {
      if (&net != fabric["subnets"].items().data())
        print_line("");
      print_subnet(net);
    }
    if (call.has("switches") || call.has("all") || (!call.has("adapters") && !call.has("links")))
      print_section({"SWITCH", "GUID", "LID", "LMC", "LEVEL", "PORTS", "LINKS"},
                    rows_of(fabric["switches"],
                            {"name", "guid", "lid", "lmc", "level", "port_count", "links"}));
    if (call.has("adapters") || call.has("all"))
      print_endpoints("ADAPTER", fabric["adapters"]);
    print_endpoints("ROUTER", fabric["routers"]);
    if (call.has("links") || call.has("all"))
      print_section({"FROM", "PORT", "TO", "PORT", "WIDTH", "SPEED", "GBIT/S", "STATE", "PROBLEMS"},
                    rows_of(fabric["links"], {"a_name", "a_port", "b_name", "b_port", "width",
                                              "speed", "gbps", "state", "problems"}));
    if (fabric["open_findings"] != 0)
      print_notice(fmt::format("\n`muster fabric check` has {}",
                               count_of(fabric["open_findings"], "finding")));
  });
}

void print_findings(const value::array& open, bool shows_all) {
  std::vector<row> rows;
  const bool has_several =
      std::ranges::any_of(open, [&](auto& one) { return one["subnet"] != open[0]["subnet"]; });
  for (auto first = open.begin(); first != open.end();) {
    const auto last =
        std::find_if(first, open.end(), [&](auto& one) { return one["kind"] != (*first)["kind"]; });
    const auto shown =
        shows_all ? last : first + std::min<std::ptrdiff_t>(last - first, findings_of_a_kind);
    for (; first != shown; ++first)
      rows.push_back(
          {cell((*first)["severity"]), cell((*first)["kind"]),
           (has_several ? cell((*first)["subnet"]) + ": " : "") + cell((*first)["text"])});
    if (shown != last)
      rows.push_back(
          {"", "", fmt::format("and {} more like these, which --all lists", last - shown)});
    first = last;
  }
  print_table({"SEVERITY", "KIND", "FINDING"}, rows);
}

outcome check(invocation& call) {
  const bool is_live = !reads_files(call) && !call.has("at") && call.hub.store_dir.empty();
  std::string fault;
  // A viewer may not start a sweep, and gets the findings of the last one.
  if (is_live && !call.has("cached"))
    if (const auto swept = call.hub.call("POST", "/fabric/sweep", {});
        !swept && swept.error().kind != error_kind::forbidden)
      fault = swept.error().message;
  const auto open = ask_fabric(call, "/findings");
  if (!open)
    return pass(open);
  const auto status = is_live ? call.hub.get("/fabric/status").value_or(value{}) : value{};
  for (const auto& net : status["subnets"].items())
    fault = fault.empty() ? net["fault"].text() : fault;
  if (is_live && open->items().empty() && status["subnets"].items().empty()) {
    explain_nothing(call);
    return show(call, open, [](const value&) {});
  }
  if (call.json)
    print_json(*open);
  else if (open->items().empty() && fault.empty())
    print_line("no findings");
  else
    print_findings(open->items(), call.has("all"));
  if (!fault.empty())
    return fail(error_kind::unavailable, "cannot sweep, so the findings are not up to date: {}",
                fault);
  const bool is_well = std::ranges::all_of(
      open->items(), [](auto& one) { return one["severity"].text() == "notice"; });
  return is_well ? done : found_problems;
}

outcome trace(invocation& call) {
  const auto path = ask_fabric(call, "/trace", call.pick({"a", "b"}));
  const auto shown = show(call, path, [](const value& way) {
    print_table(
        {"FROM", "PORT", "TO", "PORT", "RATE", "STATE", "PROBLEMS"},
        rows_of(way["hops"], {"from", "from_port", "to", "to_port", "rate", "state", "problems"}));
    if (!way["routed"].boolean())
      print_notice(
          "this is a shortest path, and may not be the routed one; --routes gives the tables");
    if (!way["reached"].boolean())
      print_error(fmt::format("{} does not reach {}: {}", way["from"].text(), way["to"].text(),
                              way["fault"].text()));
  });
  return shown && !(*path)["reached"].boolean() ? found_problems : shown;
}

outcome export_fabric(invocation& call) {
  return show(call, ask_fabric(call, "/export", call.pick({"format", "set"})),
              [](const value& file) { fmt::print("{}", file["text"].text()); });
}

outcome place(invocation& call) {
  if (!parse_unsigned(call["n"]))
    return fail("'{}' is not a number of nodes", call["n"]);
  return show(call, ask_fabric(call, "/place", {{"count", call["n"]}, {"set", call["set"]}}),
              [](const value& chosen) { print_line(chosen["nodeset"].text()); });
}

outcome diff(invocation& call) {
  if (call.has("from") && call.has("new"))
    return fail("give two sides, not three");
  if (!call.has("from") && !call.has("old"))
    return fail("give a moment or a dump to compare with");
  const auto after = call.has("to") ? call["to"] : call[call.has("from") ? "old" : "new"];
  return show(call, compare_fabrics(call, call[call.has("from") ? "from" : "old"], after),
              [](const value& changes) {
                print_table({"SUBNET", "CHANGE", "WHAT"},
                            rows_of(changes, {"subnet", "change", "text"}));
                if (changes.items().empty())
                  print_notice("no difference");
              });
}

outcome list_adapters(invocation& call) {
  return show(
      call, call.hub.get("/fabric/adapters", call.pick({"set", "at"})), [](const value& ports) {
        print_table(
            {"NODE", "ADAPTER", "KIND", "ADDRESS", "MODEL", "DRIVER", "FIRMWARE"},
            rows_of(ports, {"label", "adapter", "kind", "address", "model", "driver", "firmware"}));
        if (ports.items().empty())
          print_notice("no agent has reported an adapter");
      });
}

constexpr argument subnet_option{"--subnet NAME", "Only this subnet"};
constexpr argument names_option{"--node-name-map FILE", "Names for devices, by GUID"};
constexpr argument routes_option{"--routes FILE",
                                 "Forwarding tables, from dump_fts, ibroute or OpenSM"};

std::vector<argument> with_sources(std::vector<argument> own) {
  own.insert(own.end(),
             {{"--from FILE", "Read a dump of ibnetdiscover, with no hub; several with commas"},
              at_option,
              subnet_option,
              names_option,
              {"--roots SET", "The top switches of a tree, if they are not found"}});
  return own;
}

}  // namespace

commands fabric_commands() {
  commands all{
      {"fabric", "The InfiniBand fabric"},
      {"fabric show", "Show the topology, switches, adapters and links",
       with_sources({{"--switches", "List the switches, which is the default"},
                     {"--adapters", "List the adapters"},
                     {"--links", "List the links"},
                     {"--all", "List all three"}}),
       show_fabric},
      {"fabric check", "Sweep, and list what is wrong",
       with_sources({routes_option,
                     {"--plan FILE", "Planned cables, as CSV or as a dump"},
                     {"--cached", "Take the findings of the last sweep"},
                     {"--all", "List every finding of a kind"}}),
       check},
      {"fabric trace", "Print the routed path between two ports",
       with_sources({{"A", "A node, switch, GUID or LID"}, {"B", "Another"}, routes_option}),
       trace},
      {"fabric diff",
       "Compare two moments or dumps",
       {{"[OLD]", "A moment or a dump"},
        {"[NEW]", "Another; the default is now"},
        {"--from FILE", "In place of OLD"},
        {"--to FILE", "In place of NEW"},
        subnet_option,
        names_option},
       diff},
      {"fabric export", "Write the topology for another program",
       with_sources({{"FORMAT", "slurm, slurm-yaml, dot or ibnetdiscover"}, any_set}),
       export_fabric},
      {"fabric place", "Pick healthy nodes that are close to each other",
       with_sources({{"N", "How many"}, any_set}), place},
      {"fabric adapters",
       "List the InfiniBand, Omni-Path and Ethernet ports that agents see",
       {any_set, at_option},
       list_adapters}};
  std::ranges::move(fabric_change_commands(), std::back_inserter(all));
  return all;
}

}  // namespace muster::cli
