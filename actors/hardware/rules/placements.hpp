// What visits do with hardware that has been placed at a location by its switch port.
#pragma once

#include <optional>
#include <string>

#include "messages/observation.hpp"
#include "messages/placement.hpp"
#include "messages/plan.hpp"
#include "storage/transaction.hpp"

namespace muster::hardware {

/// Where the plan says that the controller is, or nothing.
std::string planned_origin_of(const location& controller);

/// Nothing without a placement, and empty for one that is at its planned address.
std::optional<std::string> placed_origin_of(const std::optional<placement_record>& placed);

/// Notes where the controller has answered. After a walk, returns what the discovery image found
/// in its node, unless that node has been replaced since.
inventory note_answer(storage::transaction& change, const std::string& controller,
                      const std::string& origin, const observation* walked);

/// Adds the interfaces that the controller does not list itself; `with_parts`, also such kinds of
/// parts. Those are for IPMI alone, since Redfish may list them next time, under other names.
void add_in_band(observed_node& node, const inventory& in_band, bool with_parts);

}  // namespace muster::hardware
