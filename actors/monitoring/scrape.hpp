// GET /metrics.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::monitoring {

/// It reads the store, and asks the other subsystems through their routes.
void scrape(const hub_context& hub, const api_call& call, const api_responder& respond);

}  // namespace muster::monitoring
