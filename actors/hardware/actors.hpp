// The actors of nodes and controllers, and their supervisor. Their protocols and decisions are in
// the rules folder.
#pragma once

#include <functional>

#include "actors/hardware/rules/supervision.hpp"
#include "storage/journal.hpp"

namespace caf {
class actor_system;
}

namespace muster::hardware {

/// Any thread may call it.
using controller_reply = std::function<void(controller_input)>;

/// It outlives the actors.
struct actor_services {
  storage::journal& journal;
  timing intervals;
  bool needs_approval = false;
  /// Starts a controller's request without blocking, and has it answered once.
  std::function<void(const std::string&, controller_request, controller_reply)> perform;
  /// As in `hub_context`. Without them, all actors run here.
  std::function<posts()> present_posts;
  std::function<cluster::remote_actor(const actor_order&, cluster::remote_handlers)> host_actor;
  std::function<bool()> wants_power_samples;
  std::function<void(std::vector<power_sample>)> send_power_samples;
};

struct supervisor_handle {
  std::function<void(supervisor_input)> send;
  std::function<void()> stop;
};

/// It begins its work with the first tick that it is sent, and from then on sends its own.
supervisor_handle make_supervisor(caf::actor_system& system, const actor_services& services);

}  // namespace muster::hardware
