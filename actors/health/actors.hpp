// The health supervisor, and under it an actor for each job that runs or has a scratch.
#pragma once

#include "actors/health/rules/supervision.hpp"
#include "actors/support/subsystem.hpp"
#include "runtime/zmq/agent_port.hpp"

namespace muster::health {

struct actor_services {
  std::function<void(std::vector<outgoing_frame>)> send;
  /// Calls back, on any thread, as `surroundings::await_scheduler` says.
  std::function<void(std::function<void()>)> await_scheduler;
};

/// Any thread may call these.
struct supervisor_handle {
  std::function<void(health_input)> send;
  std::function<void()> stop;
};

supervisor_handle start_supervisor(hub_context& hub, actor_services services);

}  // namespace muster::health
