// The commands that `power_commands` gathers beside its own.
#pragma once

#include "tools/muster/command.hpp"

namespace muster::cli {

commands lock_commands();
command sol_command();

}  // namespace muster::cli
