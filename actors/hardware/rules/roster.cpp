#include "actors/hardware/rules/roster.hpp"

#include <algorithm>

#include "actors/hardware/rules/placements.hpp"
#include "messages/xname.hpp"

namespace muster::hardware {
namespace {

using storage::plan_index;

controller_plan plan_for(const plan_index& plan, const location& controller) {
  controller_plan planned{.origin = planned_origin_of(controller)};
  if (const auto ip = plan.computed_ip_of(controller.xname))
    planned.computed_origin = origin_of(*ip).value_or("");
  if (const auto chassis = parent_of(parent_of(controller.xname));
      type_of(chassis) == xname_type::chassis)
    if (const auto* found = plan.at(std::string{chassis} + "b0"))
      planned.chassis = found->xname;
  for (const auto& place : plan.within(controller.xname))
    if (storage::is_node(place))
      planned.nodes.push_back(place.xname);
  return planned;
}

}  // namespace

roster_change change_of_roster(const storage::snapshot& view, const plan_index* known,
                               const std::vector<std::string>& restarting) {
  roster_change change{.plan = view.plan(), .as_of = view.seq()};
  for (const auto& place : change.plan->content().locations) {
    const bool restarts = std::ranges::binary_search(restarting, place.xname);
    const auto* before = known == nullptr || restarts ? nullptr : known->at(place.xname);
    if (storage::is_node(place) && before == nullptr) {
      change.nodes.push_back(
          {place.xname, view.get<node_record>(place.xname).value_or(node_record{})});
    } else if (storage::is_controller(place)) {
      auto planned = plan_for(*change.plan, place);
      if (before != nullptr && plan_for(*known, *before) == planned)
        continue;
      auto record = view.get<controller_record>(place.xname).value_or(controller_record{});
      planned.is_forgotten = record.origin.empty();
      change.controllers.push_back({place.xname, std::move(planned), std::move(record),
                                    placed_origin_of(view.get<placement_record>(place.xname))});
    }
  }
  if (known != nullptr)
    for (const auto& place : known->content().locations)
      if (change.plan->at(place.xname) == nullptr)
        change.removed.push_back(place.xname);
  return change;
}

}  // namespace muster::hardware
