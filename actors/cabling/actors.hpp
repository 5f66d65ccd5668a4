// The actors of switches, and their supervisor. Their protocols and decisions are in the rules
// folder.
#pragma once

#include "actors/cabling/requests.hpp"
#include "actors/cabling/rules/supervision.hpp"

namespace muster::cabling {

struct supervisor_handle {
  std::function<void(supervisor_input)> send;
  std::function<void()> stop;
};

/// Both arguments outlive the actors.
supervisor_handle start_supervisor(hub_context& hub, request_performer& performer);

}  // namespace muster::cabling
