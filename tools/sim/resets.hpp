// How a node takes ComputerSystem.Reset and a boot override, in the ways of several makers.
#pragma once

#include "messages/http.hpp"
#include "tools/sim/page.hpp"

namespace muster::sim {

/// Adds the power state, the action and the boot override to a system.
void describe_power(value& system, const site& controller, const node& machine, const page& at);
/// Null if the controller lists its reset types in no resource of their own.
value reset_action_info(const site& controller, const page& at);

http_reply take_reset(site& controller, std::size_t ordinal, const value& body, news& told);
http_reply take_boot_override(site& controller, std::size_t ordinal, std::string_view if_match,
                              const value& body);
/// The delay of a reset has passed. It does nothing if the node has gone or has had another since.
void finish_reset(const delayed_reset& due, news& told);

/// By node: how many resets of each type it took, and the device of its last boot.
void report_resets(const room& place, value& into);

}  // namespace muster::sim
