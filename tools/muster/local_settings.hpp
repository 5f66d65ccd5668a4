// For the commands that work on this machine's data directory, with no hub to ask.
#pragma once

#include "config/settings.hpp"
#include "tools/muster/command.hpp"

namespace muster::cli {

/// Those of --config, with the data directory of --data or MUSTER_DATA. For the installed data
/// directory, the default is the installed file.
result<settings> local_settings(const invocation& call);

}  // namespace muster::cli
