#include "storage/plan_layouts.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "messages/xname.hpp"
#include "storage/layouts.hpp"
#include "storage/wiring.hpp"

namespace muster::storage {
namespace {

using namespace layouts;

constexpr std::uint32_t slots_in_a_chassis = 8;

/// Leaves out what an entity's name cannot hold.
std::string as_name(std::string text) {
  constexpr std::string_view no_break_space = "\xc2\xa0";
  for (std::size_t at = 0; (at = text.find(no_break_space, at)) != text.npos;)
    text.erase(at, no_break_space.size());
  std::erase_if(text, [](char letter) {
    return std::isalnum(letter & 0xff) == 0 && (letter & 0x80) == 0 &&
           !std::string_view{"-_."}.contains(letter);
  });
  return text;
}

class plan_sketch : public sketch {
 public:
  plan_sketch(const plan_index& plan, key_table table) : sketch{std::move(table)}, plan_{plan} {}

  /// It gives way to the names in the plan.
  entity_id add_group(std::string name, std::string_view type, entity_id parent) {
    while (names.find(name) || plan_.find(name) != nullptr || is_xname(name))
      name += '_';
    return add_entity(name, type, "", parent);
  }

  entity_id add_place(std::string_view xname, std::string_view type, entity_id parent) {
    const auto* place = plan_.at(xname);
    auto name = place == nullptr ? "" : as_name(place->name);
    if (name.empty() || (name != place->name &&
                         (names.find(name) || plan_.find(name) != nullptr || is_xname(name))))
      name = xname;
    return add_entity(name, type, xname, parent);
  }

  /// Does nothing if the layout has no such key, or one of a type that cannot hold the value.
  void put(entity_id id, std::string_view key_name, const std::string& text) {
    if (const auto key = keys->find(key_name))
      columns[*key].put(id, parse_scalar((*keys)[*key].type, text).value_or(scalar{}));
  }

 private:
  static bool is_xname(std::string_view name) { return muster::type_of(name).has_value(); }

  entity_id add_entity(std::string_view name, std::string_view type, std::string_view xname,
                       entity_id parent) {
    const auto id = add(name, type);
    xnames.emplace_back(xname);
    if (parent != no_entity)
      adopt(parent, id);
    return id;
  }

  const plan_index& plan_;
};

/// A cabinet's own label, or else that of the first location in it that has one.
std::string label_in(std::span<const location> cabinet, std::string_view wanted) {
  for (const auto& place : cabinet)
    for (const auto& [key, text] : place.labels)
      if (equal_ignoring_case(key, wanted))
        return as_name(text);
  return {};
}

/// Row3 for 3, and for "row 3".
std::string group_name(std::string_view type, std::span<const location> cabinet) {
  auto label = label_in(cabinet, type);
  if (equal_ignoring_case(label.substr(0, type.size()), type))
    label.erase(0, type.size());
  return std::string{type} + (label.empty() ? "0" : label.substr(0, 64));
}

std::string coordinate(std::string_view text, std::size_t otherwise) {
  const auto number = parse_unsigned(text);
  return std::to_string(number && *number <= UINT32_MAX ? *number : otherwise);
}

void add_nodes(plan_sketch& made, entity_id rack, std::span<const location> cabinet) {
  for (const auto& place : cabinet) {
    if (!is_node(place))
      continue;
    const auto node = made.add_place(place.xname, "Node", rack);
    const auto slot = parent_of(parent_of(place.xname));
    const auto height = std::uint64_t{ordinal_of(parent_of(slot))} * slots_in_a_chassis;
    made.put(node, "z_coord", std::to_string(height + ordinal_of(slot)));
    made.put(node, "CurrentPower", "0");
  }
}

void add_racking(plan_sketch& made, const plan_index& plan) {
  using order = decltype([](const auto& a, const auto& b) { return natural_less(a, b); });
  std::map<std::string, std::map<std::string, std::vector<std::string_view>, order>, order> rooms;
  std::string_view last;
  for (const auto& place : plan.content().locations) {
    const auto cabinet = cabinet_of(place.xname);
    if (cabinet.empty() || std::exchange(last, cabinet) == cabinet)
      continue;
    const auto inside = plan.within(cabinet);
    rooms[group_name("Room", inside)][group_name("Row", inside)].push_back(cabinet);
  }
  const auto root = made.add_group("Cluster", "Center", no_entity);
  for (const auto& [room_name, rows] : rooms) {
    const auto room = made.add_group(room_name, "Room", root);
    std::size_t row_count = 0;
    for (const auto& [row_name, racks] : rows) {
      const bool is_shared = std::ranges::count_if(rooms, [&, &name = row_name](const auto& any) {
                               return any.second.contains(name);
                             }) > 1;
      const auto row = made.add_group(
          is_shared ? fmt::format("{}-{}", room_name, row_name) : row_name, "Row", room);
      made.put(row, "x_coord", coordinate(std::string_view{row_name}.substr(3), ++row_count));
      std::size_t rack_count = 0;
      for (const auto cabinet : racks) {
        const auto inside = plan.within(cabinet);
        const auto rack = made.add_place(cabinet, "Rack", row);
        // Only the cabinet's own label: in a sheet of nodes, a position is one within the rack.
        const auto own = inside.first(inside.front().xname == cabinet ? 1 : 0);
        made.put(rack, "y_coord", coordinate(label_in(own, "position"), ++rack_count));
        add_nodes(made, rack, inside);
      }
    }
  }
}

void add_network(plan_sketch& made, const plan_index& plan) {
  const auto root = made.add_group("Network", "Network", no_entity);
  std::unordered_map<std::string_view, entity_id> ids;
  for (const auto& place : plan.content().locations)
    if (is_switch(place) || is_controller(place) || is_node(place))
      ids[place.xname] = made.add_place(place.xname, entity_type_of(place), no_entity);
  // Of two ways to a device the first counts, and a link that would close a loop does not.
  const auto link = [&](std::string_view above, std::string_view below, const std::string& port) {
    if (!ids.contains(above) || !ids.contains(below) || made.parents[ids[below]] != no_entity)
      return;
    for (auto id = ids[above]; id != no_entity; id = made.parents[id])
      if (id == ids[below])
        return;
    made.parents[ids[below]] = ids[above];
    if (!port.empty())
      made.put(ids[below], "Port", port);
  };
  const auto is_leaf = [](std::string_view xname) {
    return type_of(xname) == xname_type::mgmt_switch;
  };
  for (const auto& wire : plan.content().cables) {
    if (is_leaf(wire.switch_xname) && !is_leaf(wire.device) && is_switch(*plan.at(wire.device)))
      link(wire.device, wire.switch_xname, "");
    else if (type_of(wire.device) != xname_type::node)
      link(wire.switch_xname, wire.device, wire.port);
  }
  for (const auto& wire : plan.content().cables)
    link(wire.switch_xname, controller_behind(wire), wire.port);
  for (const auto& place : plan.content().locations) {
    if (is_node(place))
      link(parent_of(place.xname), place.xname, "");
    else if (is_controller(place))
      link(fmt::format("{}b0", parent_of(parent_of(place.xname))), place.xname, "");
  }
  for (entity_id id = root + 1; id < made.size(); ++id)
    made.adopt(made.parents[id] == no_entity ? root : made.parents[id], id);
}

}  // namespace

layout layout_of_plan(const plan_index& plan, std::string_view name, key_table keys) {
  plan_sketch made{plan, std::move(keys)};
  (name == "network" || name.starts_with("network/") ? add_network : add_racking)(made, plan);
  return made.finish(root_entity);
}

}  // namespace muster::storage
