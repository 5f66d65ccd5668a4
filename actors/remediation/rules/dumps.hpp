// Which cores the hub takes, and for how long it keeps them.
#pragma once

#include "messages/api.hpp"
#include "storage/repair_queue.hpp"

namespace muster::remediation {

/// The request whose built-in dump is waiting for this node's core, or 0.
std::uint64_t awaited_dump(storage::transaction& change, const std::string& node);

/// Ends that step, with the core or else with the reason why there is none.
result<> record_dump(storage::transaction& change, const std::string& node, std::uint64_t request,
                     const result<dump_record>& core);

/// Both return the dumps that go, as rows with their `sha256`.
result<value> remove_dumps(storage::transaction& change, const api_call& call);
value expire_dumps(storage::transaction& change, timestamp before);

}  // namespace muster::remediation
