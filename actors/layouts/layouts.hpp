// The subsystem that changes layouts. Reading them needs only storage/layouts.hpp.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::layouts {

std::unique_ptr<subsystem> make(hub_context& hub);

}  // namespace muster::layouts
