#include "actors/hardware/rules/placements.hpp"

#include <algorithm>

#include "messages/address.hpp"
#include "messages/plan_rules.hpp"

namespace muster::hardware {

std::string planned_origin_of(const location& controller) {
  return origin_of(address_of(controller)).value_or("");
}

std::optional<std::string> placed_origin_of(const std::optional<placement_record>& placed) {
  return placed ? std::optional{placed->origin} : std::nullopt;
}

inventory note_answer(storage::transaction& change, const std::string& controller,
                      const std::string& origin, const observation* walked) {
  const auto was = change.get<placement_record>(controller);
  // While the first login is unused, it is the old hardware that has answered.
  if (!was || was->first_login)
    return {};
  auto is = *was;
  is.origin = origin == planned_origin_of(*change.get<location>(controller)) ? "" : origin;
  const bool has_one_node = walked != nullptr && walked->nodes.size() == 1;
  if (has_one_node && !walked->nodes[0].serial.empty()) {
    if (!is.serial.empty() && is.serial != walked->nodes[0].serial)
      is.in_band = {};
    is.serial = walked->nodes[0].serial;
  }
  if (is != *was) {
    change.put(controller, is);
    change.emit("placement.changed", controller,
                value::object{{"mac", is.mac}, {"address", origin}, {"serial", is.serial}});
  }
  return has_one_node ? is.in_band : inventory{};
}

void add_in_band(observed_node& node, const inventory& in_band, bool with_parts) {
  auto& [found, incomplete, interfaces_incomplete, firmware_incomplete] = node.contents;
  const auto listed = found.parts;
  const auto lacks = [&](part_kind kind) {
    return std::ranges::count(listed, kind, &part::kind) == 0;
  };
  if (with_parts) {
    std::ranges::copy_if(in_band.parts, std::back_inserter(found.parts),
                         [&](const part& one) { return lacks(one.kind); });
    std::erase_if(incomplete, [&](part_kind kind) {
      return std::ranges::count(in_band.parts, kind, &part::kind) > 0;
    });
    found.firmware.insert(in_band.firmware.begin(), in_band.firmware.end());
  }
  for (const auto& interface : in_band.interfaces)
    if (std::ranges::count(found.interfaces, interface.mac, &network_interface::mac) == 0)
      found.interfaces.push_back(interface);
  std::ranges::sort(found.interfaces, {}, &network_interface::mac);
}

}  // namespace muster::hardware
