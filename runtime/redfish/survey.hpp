// The two readings that give an observation. No I/O; a result counts once `from` is not waiting.
#pragma once

#include <expected>
#include <vector>

#include "messages/observation.hpp"
#include "runtime/redfish/resources.hpp"

namespace muster::redfish {

/// The whole inventory.
std::expected<observation, failure> survey(resources& from);

/// Power, health, serials and slots only.
std::expected<observation, failure> glance(resources& from,
                                           const std::vector<poll_source>& sources);

}  // namespace muster::redfish
