// What the claims of a JWT, whose signature has been checked, allow its bearer.
#pragma once

#include "config/cray_settings.hpp"
#include "messages/access.hpp"
#include "messages/time.hpp"
#include "messages/value.hpp"

namespace muster::cray {

struct identity {
  std::string name;
  role rights = role::viewer;
  timestamp expires = timestamp::max();
};

/// Fails as unauthorized for a token that is not valid here and now, and as forbidden for one that
/// has no role.
result<identity> identity_of(const value& claims, const cray_settings& config, timestamp now);

}  // namespace muster::cray
