// The subsystem's routes. What they are given outlives the API.
#pragma once

#include "actors/power/controllers.hpp"
#include "runtime/ipmi/relay.hpp"

namespace muster::power {

void add_power_routes(hub_context& hub, controllers& hardware);
void add_sol_routes(hub_context& hub, controllers& hardware, ipmi::relay& consoles);

}  // namespace muster::power
