// Looks after the hub itself: backups, retention, and the doctor's findings.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::care {

std::unique_ptr<subsystem> make(hub_context& hub);

}  // namespace muster::care
