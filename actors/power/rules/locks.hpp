// Setting and lifting locks.
#pragma once

#include <set>

#include "messages/api.hpp"
#include "storage/lock_table.hpp"

namespace muster::power {

using storage::lock_table;
using storage::own_host;

/// These answer with a row for each node of the call's set.
result<value> lock_nodes(storage::transaction& change, const api_call& call, const own_host& host,
                         timestamp now);
result<value> unlock_nodes(storage::transaction& change, const api_call& call, const own_host& host,
                           timestamp now);

/// Stores the locks that are due to some nodes, or else to all, and drops waivers that have lapsed.
void settle_locks(storage::transaction& change, const own_host& host, timestamp now,
                  const std::optional<std::set<std::string>>& only = std::nullopt);

}  // namespace muster::power
