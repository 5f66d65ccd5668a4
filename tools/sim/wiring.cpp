#include "tools/sim/wiring.hpp"

#include <algorithm>

#include "messages/plan_rules.hpp"
#include "messages/xname.hpp"
#include "tools/sim/room.hpp"

namespace muster::sim {

std::string switch_socket::mac(const room& place) const {
  if (!plugged || device == nullptr || device->held.id == 0 || !device->started)
    return "";
  if (!node)
    return mac_of(device->held.id);
  return *node < device->held.nodes.size() && device->held.nodes[*node].on
             ? boot_mac_of(device->held.nodes[*node], place.shape())
             : "";
}

std::vector<switch_box> wire_up(const plan& design, const room& place) {
  std::vector<switch_box> boxes;
  const auto name_of = [](const location& one) { return one.name.empty() ? one.xname : one.name; };
  for (const auto& one : design.locations)
    if (const auto where = parse_endpoint(one.address); where && where->host.starts_with("127.") &&
                                                        is_loopback(where->host) &&
                                                        is_switch(*type_of(one.xname)))
      boxes.push_back({one.xname, name_of(one), *where});
  auto box = boxes.end();
  for (const auto& wire : design.cables) {
    if (box == boxes.end() || box->xname != wire.switch_xname)
      box = std::ranges::find(boxes, wire.switch_xname, &switch_box::xname);
    if (box == boxes.end())
      continue;
    auto& port = box->ports.emplace_back(wire.port);
    if (is_switch(*type_of(wire.device)))
      port.neighbour = name_of(*find_location(design, wire.device));
    else if (const auto sites = place.sites_of(wire.device); sites.size() == 1)
      port.device = sites[0];
    if (type_of(wire.device) == xname_type::node)
      port.node = ordinal_of(wire.device);
  }
  for (auto& each : boxes)
    each.ports.push_back({.name = "uplink"});
  return boxes;
}

}  // namespace muster::sim
