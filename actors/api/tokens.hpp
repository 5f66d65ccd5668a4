// Bearer tokens. The store holds their hashes, so a token is shown once, when it is made.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::api {

/// The admin token for client.json. It stays the same from start to start, until it is revoked.
result<std::string> local_token(hub_context& hub);

void add_token_routes(hub_context& hub);

}  // namespace muster::api
