// The parts of `boot_commands`.
#pragma once

#include "tools/muster/command.hpp"

namespace muster::cli {

commands image_commands();
commands dhcp_commands();

}  // namespace muster::cli
