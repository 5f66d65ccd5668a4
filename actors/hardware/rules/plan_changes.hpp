// Commits a new plan as its difference from the old one, so that no other location is disturbed.
// A location that leaves the plan gives up its parts in the same commit, and keeps its history.
#pragma once

#include "messages/api.hpp"
#include "messages/plan.hpp"
#include "storage/transaction.hpp"

namespace muster::hardware {

/// Takes the parameters dry_run and revision. The reply says what changes.
result<value> change_plan(storage::transaction& change, const api_call& call,
                          const result<plan>& wanted);

/// Fails if a node that runs a job would leave.
result<> store_plan(storage::transaction& change, const plan& wanted);

/// The plan without the call's `set`.
result<value> remove_from_plan(storage::transaction& change, const api_call& call);
/// The plan with the call's `from` at `to`.
result<value> move_in_plan(storage::transaction& change, const api_call& call);

/// Puts the call's `set` into the group `name`, or takes it out. A group goes with its last member.
result<value> change_group(storage::transaction& change, const api_call& call, bool adds);

}  // namespace muster::hardware
