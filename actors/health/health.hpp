// Agents, checks, holds and jobs.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::health {

std::unique_ptr<subsystem> make(hub_context& hub);

}  // namespace muster::health
