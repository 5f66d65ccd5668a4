// Where a node's power draw can be read. Finding that costs a walk no request.
#pragma once

#include "messages/observation.hpp"
#include "runtime/redfish/layout.hpp"

namespace muster::redfish {

/// The links to the meters of the chassis that holds this node and no other, the better one first.
std::vector<std::string> meters_of(const layout& all, const node_layout& node);

/// From a Power or an EnvironmentMetrics resource. Nothing for a figure that no node can draw.
std::optional<std::uint32_t> watts_in(const value& meter);

}  // namespace muster::redfish
