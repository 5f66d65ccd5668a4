// The hardware subsystem's part of the API.
#pragma once

#include "actors/hardware/actors.hpp"
#include "actors/support/subsystem.hpp"

namespace muster::hardware {

void add_plan_routes(hub_context& hub);
void add_operator_routes(hub_context& hub, const supervisor_handle& supervisor);

}  // namespace muster::hardware
