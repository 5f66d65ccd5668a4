// A controller's actor on a worker. It contacts, walks and polls its device from there. What needs
// the journal or the hub's key is a request to the hub. The two clocks differ, so times travel as
// delays.
#pragma once

#include "actors/hardware/rules/roster.hpp"
#include "actors/support/hosting.hpp"

namespace muster::hardware {

inline constexpr std::string_view hosted_kind = "controller";

/// On the worker.
outlet host_controller(const actor_order& order, actor_site site);

/// On the hub.
actor_order order_for(const saved_controller& saved, const timing& intervals, instant now);
/// `reads_meters` is for a turn.
std::string pack(controller_input input, bool reads_meters = false);

struct hosted_step {
  std::vector<controller_effect> effects;
  std::vector<power_sample> samples;
};
result<hosted_step> read_step(std::string_view bytes, instant now);

/// Both: the requests that need only the device.
void contact(const device_performer& call, const std::string& controller, ask_contact asked,
             std::function<void(contacted)> done);
void observe(const device_performer& call, const std::string& controller, ask_observation asked,
             bool reads_meters, std::function<void(observed, std::vector<power_sample>)> done);

}  // namespace muster::hardware
