// Tells other systems how things stand: metrics, webhooks, and chosen events in the log.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::monitoring {

std::unique_ptr<subsystem> make(hub_context& hub);

}  // namespace muster::monitoring
