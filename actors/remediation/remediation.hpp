// The queue of requests, its actions, and the dumps that they bring.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::remediation {

std::unique_ptr<subsystem> make(hub_context& hub);

}  // namespace muster::remediation
