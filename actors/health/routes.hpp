// The routes of the health subsystem. Those that only read are among the store's queries.
#pragma once

#include "actors/health/actors.hpp"
#include "actors/health/config_watch.hpp"

namespace muster::health {

/// `reachable` is where agents find the hub. Its host is empty if the hub listens on all addresses.
void add_identity_routes(hub_context& hub, const curve_keys& hub_keys, const endpoint& reachable);

void add_round_routes(hub_context& hub, const supervisor_handle& supervisor, config_watch& checks);
void add_scratch_routes(hub_context& hub, const supervisor_handle& supervisor);

}  // namespace muster::health
