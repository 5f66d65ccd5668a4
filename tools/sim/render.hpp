// A controller's hardware as Redfish resources. Nothing is stored: each is made when it is asked
// for.
#pragma once

#include "tools/sim/page.hpp"

namespace muster::sim {

/// Null if there is no such resource.
value render(const room& place, const site& controller, const page& at);
/// What lies under /Systems/NodeN and /Chassis/NodeN.
value render_node(const room& place, const site& controller, const page& at);

}  // namespace muster::sim
