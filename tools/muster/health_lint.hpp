// `muster health lint`, and the heading of the other health commands.
#pragma once

#include "tools/muster/command.hpp"

namespace muster::cli {

commands health_lint_commands();

}  // namespace muster::cli
