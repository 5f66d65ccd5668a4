// The subsystem that hears hardware announce itself.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::discovery {

std::unique_ptr<subsystem> make(hub_context& hub);

}  // namespace muster::discovery
