// `plan verify`: where the cabling differs from the plan.
#include <algorithm>
#include <set>

#include "storage/queries/cable_survey.hpp"
#include "storage/queries/cabling_views.hpp"

namespace muster::storage {
namespace {

void check_switches(const cable_survey& survey, std::vector<finding>& found) {
  std::map<std::string, std::vector<const cable*>> by_switch;
  for (const auto& wire : survey.plan->content().cables)
    by_switch[wire.switch_xname].push_back(&wire);
  for (const auto& [xname, cables] : by_switch) {
    const auto record = survey.view.get<switch_record>(xname).value_or(switch_record{});
    const auto fault = fault_of_switch(survey.view, *survey.plan->at(xname));
    if (!fault.empty() || !record.problems.empty())
      found.push_back({"unread", xname, nullptr,
                       fault.empty() ? "it was read only in part: " + join(record.problems, "; ")
                       : record.ports.empty() ? fault
                                              : fault + "; what it said last is used"});
    for (const auto* wire : cables)
      if (!record.ports.empty() && port_named(record.ports, wire->port) == nullptr)
        found.push_back({"no_such_port", wire->device, nullptr,
                         fmt::format("{0} has no port {1}; see `muster switches ports {0}`",
                                     survey.plan->label_of(xname), printable(wire->port))});
  }
}

/// One that carries few MACs and no LLDP still carries what other switches have on planned ports.
void find_quiet_uplinks(std::map<std::string, std::vector<surveyed_port>>& by_switch) {
  std::map<std::string, std::string_view> planned_on;
  for (const auto& [xname, ports] : by_switch)
    for (const auto& port : ports)
      for (const auto& mac : port.planned != nullptr ? port.seen.macs : std::vector<std::string>{})
        planned_on[mac] = xname;
  for (auto& [xname, ports] : by_switch) {
    for (auto& port : ports) {
      const auto is_from_afar = [&](const std::string& mac) {
        return planned_on.contains(mac) && planned_on[mac] != port.switch_xname;
      };
      if (port.planned == nullptr && std::ranges::any_of(port.seen.macs, is_from_afar)) {
        port.seen.uplink = true;
        port.seen.macs.clear();
      }
    }
  }
}

}  // namespace

cable_survey::cable_survey(const snapshot& store) : view{store}, plan{store.plan()} {
  view.each<switch_record>([&](std::string_view xname, const switch_record& record) {
    if (plan->at(xname) == nullptr)
      return;
    const auto cables = cables_at(*plan, xname, record.ports);
    for (std::size_t index = 0; index < cables.size(); ++index)
      ports[std::string{xname}].push_back({std::string{xname}, record.ports[index], cables[index]});
  });
  find_quiet_uplinks(ports);
}

std::string cable_survey::describe(const surveyed_port& port) const {
  return fmt::format("{} port {}", plan->label_of(port.switch_xname), printable(port.seen.name));
}

std::string cable_survey::label_of(const std::string& device) const {
  const auto* place = plan->at(device);
  if (place == nullptr || !is_controller(*place) || !place->name.empty())
    return plan->label_of(device);
  const auto inside = plan->within(device);
  const auto node = std::ranges::find_if(inside, is_node);
  return std::ranges::count_if(inside, is_node) == 1 && !node->name.empty()
             ? node->name + "'s controller"
             : device;
}

reply verify_plan(const snapshot& view, const api_call& /*call*/) {
  const cable_survey survey{view};
  std::vector<finding> found;
  check_switches(survey, found);
  check_placements(survey, found);
  check_mtus(survey, found);
  json_rows rows;
  for (const auto& [kind, device, port, detail, swapped_with] : found)
    rows.add(value::object{{"kind", kind},
                           {"xname", or_null(device)},
                           {"name", or_null(survey.label_of(device))},
                           {"switch", port != nullptr ? value{port->switch_xname} : value{}},
                           {"port", port != nullptr ? value{port->seen.name} : value{}},
                           {"detail", detail},
                           {"swapped_with", or_null(swapped_with)}});
  return rows.finish();
}

}  // namespace muster::storage
