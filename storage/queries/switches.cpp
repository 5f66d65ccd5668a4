// Switches, ports and arrivals, as they stand in one snapshot.
#include <algorithm>

#include "messages/plan_rules.hpp"
#include "messages/xname.hpp"
#include "storage/queries/cabling_views.hpp"
#include "storage/wiring.hpp"

namespace muster::storage {
namespace {

switch_record switch_at(const snapshot& view, const location& place) {
  return view.get<switch_record>(place.xname).value_or(switch_record{});
}

bool has_login(const snapshot& view, std::string_view xname) {
  return !xname.empty() &&
         (view.get<snmp_login_record>(xname) || has_login(view, parent_of(xname)));
}

}  // namespace

std::vector<const location*> switches_of(const selection& chosen) {
  std::vector<const location*> found;
  std::ranges::copy_if(chosen.places, std::back_inserter(found),
                       [](auto* place) { return is_switch(*place); });
  return found;
}

std::string fault_of_switch(const snapshot& view, const location& place) {
  if (address_of(place).empty())
    return "the plan gives it no address";
  if (!has_login(view, place.xname))
    return "no SNMP credentials apply to it; see `muster credentials snmp`";
  const auto record = switch_at(view, place);
  return record.status == reach::unseen ? "it has not been read yet" : record.reason;
}

reply list_switches(const snapshot& view, const api_call& call) {
  const auto chosen = select(view, call["set"]);
  if (!chosen)
    return pass(chosen);
  json_rows rows;
  for (const auto* place : switches_of(*chosen)) {
    const auto record = switch_at(view, *place);
    rows.add(value::object{
        {"xname", place->xname},
        {"name", or_null(place->name)},
        {"address", or_null(address_of(*place))},
        {"status", name_of(record.status)},
        {"reason", or_null(fault_of_switch(view, *place))},
        {"system_name", or_null(record.system_name)},
        {"ports", record.ports.size()},
        {"ports_up", std::ranges::count(record.ports, link_state::up, &port_record::link)},
        {"problems", record.problems}});
  }
  return rows.finish();
}

reply list_ports(const snapshot& view, const api_call& call) {
  const auto chosen = select(view, call["set"]);
  if (!chosen)
    return pass(chosen);
  const auto& plan = *chosen->plan;
  auto devices = chosen->controllers();
  devices.insert(devices.end(), chosen->places.begin(), chosen->places.end());
  std::ranges::sort(devices);
  json_rows rows;
  for (const auto& place : plan.content().locations) {
    if (!is_switch(place))
      continue;
    const auto ports = switch_at(view, place).ports;
    const auto cables = cables_at(plan, place.xname, ports);
    for (std::size_t index = 0; index < ports.size(); ++index) {
      const auto& port = ports[index];
      const auto* device = cables[index] != nullptr ? plan.at(cables[index]->device) : nullptr;
      if (std::ranges::binary_search(devices, &place) ||
          std::ranges::binary_search(devices, device))
        rows.add(value::object{{"switch", place.xname},
                               {"switch_name", plan.label_of(place.xname)},
                               {"port", port.name},
                               {"link", name_of(port.link)},
                               {"mtu", port.mtu},
                               {"uplink", port.uplink},
                               {"planned", device != nullptr ? value{device->xname} : value{}},
                               {"macs", port.macs},
                               {"neighbour", or_null(port.neighbour)},
                               {"neighbour_port", or_null(port.neighbour_port)}});
    }
  }
  return rows.finish();
}

value list_arrivals(const snapshot& view, const plan_index& plan) {
  value rows = value::array{};
  view.each<arrival_record>([&](std::string_view mac, const arrival_record& arrival) {
    if (arrival.step == arrival_step::done && arrival.reason.empty())
      return;
    const auto inside =
        arrival.controller.empty() ? std::span<const location>{} : plan.within(arrival.controller);
    const auto node = std::ranges::find_if(inside, is_node);
    const auto& named =
        std::ranges::count_if(inside, is_node) == 1 ? node->xname : arrival.controller;
    rows.push(value::object{{"mac", mac},
                            {"ip", arrival.ip},
                            {"by", arrival.boot.empty() ? "lease" : "image"},
                            {"serial", or_null(arrival.serial)},
                            {"step", name_of(arrival.step)},
                            {"reason", or_null(arrival.reason)},
                            {"location", or_null(plan.label_of(named))},
                            {"controller", or_null(arrival.controller)},
                            {"controller_mac", or_null(arrival.controller_mac)},
                            {"port", or_null(arrival.port)}});
  });
  return rows;
}

}  // namespace muster::storage
