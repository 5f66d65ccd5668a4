// muster restore.
#pragma once

#include "tools/muster/command.hpp"

namespace muster::cli {

outcome restore(invocation& call);

}  // namespace muster::cli
