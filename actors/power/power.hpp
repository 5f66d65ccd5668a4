// The subsystem that switches nodes on and off, and locks them.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::power {

std::unique_ptr<subsystem> make(hub_context& hub);

}  // namespace muster::power
