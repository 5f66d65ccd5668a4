// Pulling, inserting, swapping and moving hardware. A change that is refused changes nothing.
#include <algorithm>
#include <utility>

#include "messages/xname.hpp"
#include "tools/sim/room.hpp"

namespace muster::sim {
namespace {

std::optional<bay_kind> bay_kind_of(std::string_view xname) {
  switch (type_of(xname).value_or(xname_type::system)) {
    case xname_type::processor:
      return bay_kind::cpu;
    case xname_type::node_accel:
      return bay_kind::gpu;
    case xname_type::memory:
      return bay_kind::dimm;
    case xname_type::node_nic:
      return bay_kind::nic;
    case xname_type::drive:
      return ordinal_of(parent_of(xname)) == 0 ? std::optional{bay_kind::drive} : std::nullopt;
    default:
      return std::nullopt;
  }
}

std::unexpected<error> is_empty(std::string_view location) {
  return fail(error_kind::conflict, "{} is empty", location);
}

template <class Bay>
bool holds_nothing(const std::vector<Bay>& bays) {
  return std::ranges::all_of(bays, [](const Bay& each) { return each.id() == 0; });
}

}  // namespace

hardware_id room::bay::id() const {
  return std::visit([](const auto* held) { return held->id; }, content);
}

result<std::vector<room::bay>> room::bays_at(const std::string& location) const {
  const auto owners = sites_of(location);
  const auto type = type_of(location);
  if (owners.empty())
    return fail(error_kind::not_found, "{} is not in the simulated room", location);
  std::vector<bay> bays;
  if (type == xname_type::compute_module || type == xname_type::router_module ||
      owners.front()->xname == location) {
    for (auto* owner : owners)
      bays.push_back({owner->xname, owner, &owner->held});
    return bays;
  }
  if (type != xname_type::node && !bay_kind_of(location))
    return fail("{} is not a blade slot, a controller, a node or a part of one", location);
  auto inner = bay_in_node(location, *owners.front());
  if (!inner)
    return pass(inner);
  bays.push_back(std::move(*inner));
  return bays;
}

result<room::bay> room::bay_in_node(const std::string& location, site& owner) const {
  std::string_view holder = location;
  while (type_of(holder) != xname_type::node)
    holder = parent_of(holder);
  if (owner.held.id == 0)
    return is_empty(owner.xname);
  if (ordinal_of(holder) >= owner.held.nodes.size())
    return fail(error_kind::not_found, "there is no {}", holder);
  auto& machine = owner.held.nodes[ordinal_of(holder)];
  const auto kind = bay_kind_of(location);
  if (!kind)
    return bay{location, &owner, &machine};
  if (machine.id == 0)
    return is_empty(holder);
  if (ordinal_of(location) >= shape_.bays(*kind))
    return fail(error_kind::not_found, "there is no {}", location);
  return bay{location, &owner, &machine.parts[shape_.first(*kind) + ordinal_of(location)]};
}

void room::fill_with_new(const bay& place) {
  const auto id = derive_id(0, fmt::format("{}#{}", place.xname, ++replacements_[place.xname]));
  if (auto* const* board = std::get_if<card*>(&place.content))
    **board = make_card(id, place.owner->planned_nodes, shape_);
  else if (auto* const* machine = std::get_if<node*>(&place.content))
    **machine = make_node(id, shape_);
  else
    std::get<loose_part*>(place.content)->id = id;
}

/// A card that comes or goes is noticed by its chassis controller, and anything less by its own.
void room::report(const bay& place, news& into) const {
  auto* witness = place.owner;
  if (std::holds_alternative<card*>(place.content)) {
    place.owner->held.session_tokens.clear();
    into.arrived.push_back(place.owner);
    const auto chassis = sites_.find(fmt::format("{}b0", parent_of(parent_of(place.xname))));
    witness = chassis != sites_.end() ? chassis->second.get() : nullptr;
  }
  if (witness != nullptr && std::ranges::find(into.changed, witness) == into.changed.end())
    into.changed.push_back(witness);
}

result<news> room::pull(const std::string& location) {
  const auto bays = bays_at(location);
  if (!bays)
    return pass(bays);
  if (holds_nothing(*bays))
    return is_empty(location);
  news told;
  for (const auto& place : *bays) {
    if (place.id() != 0)
      std::visit([&](auto* held) { shelf_[place.xname] = std::exchange(*held, {}); },
                 place.content);
    report(place, told);
  }
  return told;
}

result<news> room::insert(const std::string& location, bool new_hardware) {
  auto bays = bays_at(location);
  if (!bays)
    return pass(bays);
  std::erase_if(*bays, [](const bay& place) { return place.id() != 0; });
  if (bays->empty())
    return fail(error_kind::conflict, "{} is occupied", location);
  for (const auto& place : *bays)
    if (!new_hardware && !shelf_.contains(place.xname))
      return fail(error_kind::conflict, "nothing was pulled from {}; --new inserts new hardware",
                  place.xname);
  news told;
  for (const auto& place : *bays) {
    const auto put_back = [&]<class Thing>(Thing* held) {
      *held = std::get<Thing>(std::move(shelf_.extract(place.xname).mapped()));
    };
    if (new_hardware)
      fill_with_new(place);
    else
      std::visit(put_back, place.content);
    report(place, told);
  }
  return told;
}

result<news> room::swap(const std::string& location) {
  const auto pulled = pull(location);
  return pulled ? insert(location, true) : pulled;
}

result<news> room::move(const std::string& from, const std::string& to) {
  const auto sources = bays_at(from);
  const auto targets = bays_at(to);
  if (!sources || !targets)
    return pass(sources ? targets : sources);
  if (holds_nothing(*sources))
    return is_empty(from);
  if (sources->size() != targets->size() ||
      type_of(sources->front().xname) != type_of(targets->front().xname))
    return fail("what is in {} does not fit into {}", from, to);
  news told;
  for (std::size_t index = 0; index < sources->size(); ++index) {
    const auto& target = (*targets)[index];
    std::visit(
        [&]<class Thing>(Thing* held) { std::swap(*held, *std::get<Thing*>(target.content)); },
        (*sources)[index].content);
    report((*sources)[index], told);
    report(target, told);
  }
  return told;
}

result<news> room::set_firmware(const std::string& location, const std::string& version) {
  const auto bays = bays_at(location);
  if (!bays)
    return pass(bays);
  if (holds_nothing(*bays))
    return is_empty(location);
  news told;
  for (const auto& place : *bays) {
    firmware_[place.id()] = version;
    told.changed.push_back(place.owner);
  }
  return told;
}

news room::power(std::string_view xname, bool on) const {
  news told;
  for (auto* owner : sites_of(xname)) {
    bool changed = false;
    for (std::size_t ordinal = 0; ordinal < owner->held.nodes.size(); ++ordinal) {
      if (!is_within(fmt::format("{}n{}", owner->xname, ordinal), xname))
        continue;
      owner->held.nodes[ordinal].power.coming.reset();
      changed |= std::exchange(owner->held.nodes[ordinal].on, on) != on;
    }
    if (changed)
      told.changed.push_back(owner);
  }
  return told;
}

}  // namespace muster::sim
