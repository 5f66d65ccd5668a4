// Who may speak for a node. The store holds public keys only.
#pragma once

#include "messages/agent_link.hpp"
#include "messages/api.hpp"
#include "messages/plan.hpp"
#include "storage/node_health.hpp"

namespace muster::health {

/// Makes the identity that belongs to a node and a generation; always the same one.
using identity_maker =
    std::function<agent_identity(const location& node, std::uint64_t generation)>;

/// Gives each node's identity again if it has one from here, and else a new one. With `at_boot`, it
/// only lets nodes whose identity was revoked fetch one again.
result<value> enrol_nodes(storage::transaction& change, const api_call& call,
                          const identity_maker& make, timestamp now);

result<value> revoke_nodes(storage::transaction& change, const api_call& call, timestamp now);

/// For a node that has proven that it has just been given its boot script. It gets an identity once
/// in a boot, and never while its agent is running.
result<> enrol_at_boot(storage::transaction& change, const std::string& node,
                       const std::string& public_key, timestamp now);

}  // namespace muster::health
