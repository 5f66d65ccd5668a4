// An observation as the JSON that `muster probe redfish --json` prints.
#pragma once

#include "messages/observation.hpp"
#include "messages/value.hpp"

namespace muster::redfish {

/// Present nodes and parts only. docs/redfish.md lists the fields.
value describe(const observation& seen);

}  // namespace muster::redfish
