#include "actors/cabling/rules/occupant.hpp"

#include "messages/part_rules.hpp"
#include "storage/plan_index.hpp"

namespace muster::cabling {
namespace {

using storage::transaction;

void add_macs(std::set<std::string>& macs, transaction& change, const location& holder) {
  for (const auto& interface : change.get<inventory>(holder.xname).value_or(inventory{}).interfaces)
    if (!interface.host_link)
      macs.insert(interface.mac);
  if (!holder.mac.empty())
    macs.insert(holder.mac);
}

}  // namespace

occupant::occupant(transaction& change, const std::string& controller)
    : place{change.get<location>(controller).value_or(location{})},
      record{change.get<controller_record>(controller).value_or(controller_record{})},
      placed{change.get<placement_record>(controller)},
      is_empty{record.status != reach::reachable} {
  add_macs(controller_macs, change, place);
  if (placed) {
    controller_macs.insert(placed->mac);
    serials.insert(to_lower(own_serial(placed->in_band, "")));
  }
  const auto plan = change.plan();
  for (const auto& inside : plan->within(controller)) {
    if (!storage::is_node(inside))
      continue;
    add_macs(node_macs, change, nodes.emplace_back(inside));
    is_empty = is_empty && !change.has<node_record>(inside.xname);
    for (const auto& held : change.get<inventory>(inside.xname).value_or(inventory{}).parts)
      if (held.kind == part_kind::node)
        serials.insert({to_lower(held.serial), to_lower(held.details["sku"].text())});
  }
  serials.erase("");
}

std::string occupant::label() const {
  const auto& named = nodes.size() == 1 ? nodes[0] : place;
  return named.name.empty() ? named.xname : fmt::format("{} ({})", named.name, named.xname);
}

std::string where_placed(transaction& change, const std::string& mac) {
  const auto noted = change.get<placed_mac_record>(mac);
  const auto placed = noted ? change.get<placement_record>(noted->controller) : std::nullopt;
  return placed && placed->mac == mac ? noted->controller : "";
}

void place(transaction& change, const std::string& controller, const placement_record& is) {
  const auto was = change.get<placement_record>(controller);
  const auto before = where_placed(change, is.mac);
  if (was == is && before == controller)
    return;
  value data = value::object{{"mac", is.mac}, {"address", is.origin}};
  std::vector about{controller};
  if (!before.empty() && before != controller) {
    change.erase<placement_record>(before);
    data.set("from", about.emplace_back(before));
  }
  const bool is_other = !was || was->mac != is.mac;
  if (was && is_other) {
    change.erase<placed_mac_record>(was->mac);
    data.set("previous_mac", was->mac);
  }
  change.put(controller, is);
  change.put(is.mac, placed_mac_record{controller});
  change.emit(is_other ? "placement.made" : "placement.changed", controller, data, about);
}

}  // namespace muster::cabling
