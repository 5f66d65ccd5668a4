// Stands in for Cray's HSM, SLS, BSS and PCS, on the listener of the native API.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::cray {

std::unique_ptr<subsystem> make(hub_context& hub);

}  // namespace muster::cray
