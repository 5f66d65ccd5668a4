// Notices failures, and groups those that have one cause.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::incidents {

std::unique_ptr<subsystem> make(hub_context& hub);

}  // namespace muster::incidents
