// Watches InfiniBand subnets, and keeps OpenSM's partitions.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::fabric {

std::unique_ptr<subsystem> make(hub_context& hub);

}  // namespace muster::fabric
