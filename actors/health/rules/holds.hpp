// The holds that people place and release.
#pragma once

#include "messages/api.hpp"
#include "storage/node_health.hpp"

namespace muster::health {

result<value> hold_nodes(storage::transaction& change, const api_call& call, timestamp now);

/// Releases the caller's holds and the hub's, or those of the `owner` that the call names, or with
/// `all` everybody's. The hub then drops what it meant to do to the node.
result<value> release_nodes(storage::transaction& change, const api_call& call);

}  // namespace muster::health
