// The subsystem of the plan, and of the nodes and controllers in it.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::hardware {

std::unique_ptr<subsystem> make(hub_context& hub);

}  // namespace muster::hardware
