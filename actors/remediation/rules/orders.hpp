// What people do to the queue.
#pragma once

#include "actors/remediation/rules/review.hpp"
#include "messages/api.hpp"

namespace muster::remediation {

/// Files a request for each node. A dry run gives the batches that the queue would then run, if
/// each took a minute and none failed.
result<value> request_actions(storage::transaction& change, const api_call& call,
                              const repair_rules& rules, timestamp now);

result<value> cancel_requests(storage::transaction& change, const api_call& call);
result<value> pause_queue(storage::transaction& change, const api_call& call, bool pauses);

/// Drops the automatic requests that have not begun, and has every failing node checked anew.
result<value> reset_breaker(storage::transaction& change, const api_call& call);

}  // namespace muster::remediation
