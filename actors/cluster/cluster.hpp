// The hub's part in a cluster. While the hub is alone it listens nowhere, and all is done locally.
#pragma once

#include "actors/cluster/roles.hpp"
#include "actors/support/subsystem.hpp"

namespace muster::cluster {

/// It starts before all other subsystems, since no commit may pass it by.
std::unique_ptr<subsystem> make(hub_context& hub, post held);

}  // namespace muster::cluster
