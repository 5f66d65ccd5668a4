// Reads one switch with no hub, to see what Muster makes of it.
#pragma once

#include "tools/muster/command.hpp"

namespace muster::cli {

command probe_switch_command();

}  // namespace muster::cli
