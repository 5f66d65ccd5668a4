// The subsystem that polls switches, and finds from them where ordinary servers are.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::cabling {

std::unique_ptr<subsystem> make(hub_context& hub);

}  // namespace muster::cabling
