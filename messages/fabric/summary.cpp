// The JSON of `fabric show`, of the graph and of findings.
#include <algorithm>
#include <cmath>
#include <set>

#include "messages/fabric/views.hpp"

namespace muster::fabric {
namespace {

value rounded(double number) {
  return std::round(number * 100) / 100;
}

value or_null(const std::string& text) {
  return text.empty() ? value{} : value{text};
}

struct tally {
  std::map<std::string, std::int64_t> things;
  std::map<std::string, std::int64_t> rates;

  void add(const graph& whole) {
    for (const auto& one : whole.net.devices) {
      if (one.absent)
        continue;
      ++things[one.is_switch()                   ? "switches"
               : one.kind == device_kind::router ? "routers"
                                                 : "channel_adapters"];
      things["aggregation_nodes"] += one.is_aggregation_node() ? 1 : 0;
    }
    for (const auto& one : whole.links) {
      ++things[one.missing ? "missing_links" : "links"];
      if (one.missing)
        continue;
      things["switch_to_switch_links"] += whole.joins_switches(one) ? 1 : 0;
      std::set<std::string> texts;
      for (const auto& end : {one.a, one.b})
        if (end.at != nullptr)
          texts.insert(to_string(end.at->active));
      ++rates[join({texts.begin(), texts.end()}, "|")];
    }
  }

  value counts() {
    value shown;
    for (const auto* key : {"switches", "channel_adapters", "aggregation_nodes", "routers", "links",
                            "switch_to_switch_links", "missing_links"})
      shown.set(key, things[key]);
    value by_rate = value::object{};
    for (const auto& [text, count] : rates)
      by_rate.set(text, count);
    return shown.set("links_by_width_speed", std::move(by_rate));
  }
};

value topology_of(const graph& whole, const shape& form) {
  value shown = value::object{{"kind", name_of(form.kind)}};
  if (form.kind == topology::fat_tree) {
    const auto ratios = blocking_of(whole, form);
    shown.set("levels", form.height()).set("blocking_ratio", rounded(ratios.ratio));
    shown.set("worst_leaf_blocking_ratio", rounded(ratios.worst_leaf));
  }
  value sides;
  for (const auto& one : form.axes)
    sides.push(one.side);
  if (!sides.is_null())
    shown.set("dimensions", std::move(sides));
  if (!form.groups.empty())
    shown.set("groups", count_of(form.groups)).set("levels", form.height());
  if (form.stages > 0)
    shown.set("stages", form.stages);
  const auto far = diameters_of(whole);
  shown.set("diameter", far.switches).set("host_diameter", far.hosts).set("islands", far.islands);
  const auto cut = bisection_of(whole, form);
  return shown.set(
      "bisection",
      cut ? value::object{{"gbps", rounded(cut->gbps)}, {"label", name_of(cut->how)}} : value{});
}

value subnet_row(const graph& whole, const shape& form) {
  const auto& net = whole.net;
  tally own;
  own.add(whole);
  value spots = value::array{};
  for (const auto& spot : net.head.dead_spots)
    spots.push(whole.text_of(spot));
  value faults = value::array{};
  for (const auto& fault : net.faults)
    faults.push(value::object{{"file", net.file}, {"line", fault.line}, {"text", fault.text}});
  value managers = net.head.managers ? value::array{} : value{};
  for (const auto& one : net.head.managers.value_or(std::vector<manager>{}))
    managers.push(value::object{{"guid", guid_text(one.port_id)},
                                {"name", whole.name_of(one.device_id)},
                                {"state", name_of(one.state)},
                                {"priority", one.priority}});
  return value::object{{"name", net.name},       {"partial", net.head.is_partial()},
                       {"dead_spots", spots},    {"dump_faults", faults},
                       {"counts", own.counts()}, {"topology", topology_of(whole, form)},
                       {"managers", managers}};
}

value device_row(const graph& whole, const shape& form, index place) {
  const auto& one = whole[place];
  value row = value::object{{"guid", guid_text(one.id)},
                            {"name", whole.names[place]},
                            {"description", one.description},
                            {"subnet", whole.net.name},
                            {"system_guid", one.system == 0 ? value{} : guid_text(one.system)},
                            {"absent", one.absent}};
  if (one.is_switch()) {
    row.set("level", form.level_of(place)).set("lid", one.lid).set("lmc", one.lmc);
    row.set("port_count", one.port_count).set("links", whole.links_of[place].size());
    return row;
  }
  value ports = value::array{};
  for (const auto& own : one.ports)
    ports.push(value::object{
        {"port", own.number}, {"guid", guid_text(own.id)}, {"lid", own.lid}, {"lmc", own.lmc}});
  row.set("host", or_null(one.host)).set("node", or_null(one.node));
  row.set("tied_by", or_null(one.tied_by)).set("aggregation_node", one.is_aggregation_node());
  row.set("ports", std::move(ports));
  return row;
}

/// The lists of devices and links.
class listing {
 public:
  listing(const picture& whole, bool has_virtual_ones) : has_virtual_ones_{has_virtual_ones} {
    for (const auto& one : whole.open)
      problems_[one.subject].emplace_back(name_of(one.kind));
  }

  void add(const graph& whole, const shape& form) {
    std::vector<index> order;
    for (index place = 0; place < whole.size(); ++place)
      if (has_virtual_ones_ || !whole[place].is_aggregation_node())
        order.push_back(place);
    std::ranges::sort(order, natural_less, [&](index one) -> auto& { return whole.names[one]; });
    for (const auto place : order) {
      devices_[static_cast<std::size_t>(whole[place].kind)].push_back(
          device_row(whole, form, place));
      auto own = whole.links_of[place];
      std::ranges::sort(own, {}, [&](index one) { return whole.links[one].a.number; });
      for (const auto one : own)
        if (const auto& at = whole.links[one];
            at.a.device == place && (has_virtual_ones_ || !at.is_virtual))
          add(whole, at);
    }
  }

  /// Those that were never seen, but one of whose ends is there.
  void add_planned(const graph& whole, const std::vector<planned_cable>& plan) {
    for (const auto& cable : plan) {
      const auto a =
          cable.a.id != 0 ? std::vector{whole.find(cable.a.id)} : whole.named(cable.a.name);
      const auto b =
          cable.b.id != 0 ? std::vector{whole.find(cable.b.id)} : whole.named(cable.b.name);
      if (a.size() != 1 || b.empty() || a[0] == nowhere || b[0] == nowhere ||
          whole.link_at(a[0], cable.a.number) != nullptr)
        continue;
      const link never{
          {a[0], cable.a.number}, {b[0], cable.b.number}, cable.wanted, port_state::down, true};
      if (problems_.contains(whole.id_of(never)))
        add(whole, never);
    }
  }

  value finish(value into) {
    into.set("switches", std::move(devices_[1])).set("adapters", std::move(devices_[0]));
    into.set("routers", std::move(devices_[2])).set("links", std::move(links_));
    return into;
  }

 private:
  void add(const graph& whole, const link& one) {
    const auto known = problems_.find(whole.id_of(one));
    links_.emplace_back(value::object{
        {"a", guid_text(whole[one.a.device].id)},
        {"a_port", one.a.number},
        {"a_name", whole.names[one.a.device]},
        {"b", guid_text(whole[one.b.device].id)},
        {"b_port", one.b.number},
        {"b_name", whole.names[one.b.device]},
        {"width", one.active.width == 0 ? value{} : fmt::format("{}x", one.active.width)},
        {"speed", one.active.lane == speed::unknown ? value{} : name_of(one.active.lane)},
        {"gbps", rounded(one.active.gbps())},
        {"state", one.state == port_state::unknown ? value{} : name_of(one.state)},
        {"problems", known == problems_.end() ? std::vector<std::string>{} : known->second}});
  }

  bool has_virtual_ones_;
  std::unordered_map<std::string, std::vector<std::string>> problems_;
  /// By `device_kind`.
  std::array<value::array, 3> devices_;
  value::array links_;
};

}  // namespace

value summary_of(const picture& whole) {
  listing lists{whole, true};
  tally total;
  value subnets = value::array{};
  bool is_partial = false;
  for (const auto& net : whole.subnets) {
    const graph own{net};
    const shape form{own};
    total.add(own);
    lists.add(own, form);
    subnets.push(subnet_row(own, form));
    is_partial |= net.head.is_partial();
  }
  const auto only = whole.subnets.size() == 1 ? subnets.items()[0]["topology"] : value{};
  return lists.finish(value::object{{"counts", total.counts()},
                                    {"partial", is_partial},
                                    {"topology", only},
                                    {"open_findings", whole.open.size()},
                                    {"subnets", subnets}});
}

value graph_of(const picture& whole) {
  listing lists{whole, false};
  for (const auto& net : whole.subnets) {
    const graph own{net};
    lists.add(own, shape{own});
    lists.add_planned(own, whole.plan);
  }
  return lists.finish({});
}

value row_of(const finding& one) {
  return value::object{{"kind", name_of(one.kind)},
                       {"severity", name_of(severity_of(one.kind))},
                       {"subnet", one.subnet},
                       {"subject", one.subject},
                       {"text", one.text},
                       {"nodes", one.nodes},
                       {"since", one.since ? muster::to_string(*one.since) : value{}}};
}

value row_of(const planned_cable& one) {
  value row;
  for (const auto& [side, end] : {std::pair{"from", &one.a}, std::pair{"to", &one.b}}) {
    row.set(side, end->name).set(fmt::format("{}_port", side), end->number);
    row.set(fmt::format("{}_guid", side), end->id == 0 ? value{} : guid_text(end->id));
  }
  row.set("rate", one.wanted.empty() ? value{} : to_string(one.wanted));
  row.set("medium", one.kind == medium::unknown ? value{} : name_of(one.kind));
  row.set("length", one.length_cm == 0 ? value{} : one.length_cm / 100.0).set("subnet", one.subnet);
  return row;
}

value rows_of(const findings& all) {
  value rows = value::array{};
  for (const auto& one : all)
    rows.push(row_of(one));
  return rows;
}

}  // namespace muster::fabric
