// The subsystem that serves every other one's routes over HTTP, and the journal over ZeroMQ.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::api {

std::unique_ptr<subsystem> make(hub_context& hub);

}  // namespace muster::api
