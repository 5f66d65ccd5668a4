// What operators decide about hardware. Each takes the call's parameters, changes all that it names
// or nothing, and returns the reply.
#pragma once

#include "actors/hardware/rules/holders.hpp"
#include "messages/api.hpp"

namespace muster::hardware {

struct operator_reply {
  value reply;
  /// The controllers to visit before the reply goes out.
  std::vector<std::string> visit;
  std::uint64_t plan_revision = 0;
};

/// Applies the pending changes of the nodes and controllers in `set`.
result<operator_reply> approve_changes(storage::transaction& change, const api_call& call);
/// Accepts the certificates that the controllers of `set` show.
result<operator_reply> trust_controllers(storage::transaction& change, const api_call& call);
/// Makes silent hardware Empty.
result<value> mark_empty(storage::transaction& change, const api_call& call);

result<value> set_credentials(storage::transaction& change, const api_call& call,
                              const sealer& secrets);
result<value> remove_credentials(storage::transaction& change, const api_call& call);
/// Returns the passwords, and records that it did.
result<value> reveal_credentials(storage::transaction& change, const api_call& call,
                                 const sealer& secrets);

}  // namespace muster::hardware
