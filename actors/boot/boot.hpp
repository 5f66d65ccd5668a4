// The subsystem that serves boot scripts and images, and keeps dnsmasq in step.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::boot {

std::unique_ptr<subsystem> make(hub_context& hub);

}  // namespace muster::boot
