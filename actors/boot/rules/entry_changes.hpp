// The changes to boot entries. Invariant: every image that an entry names is in the store.
#pragma once

#include "messages/api.hpp"
#include "messages/boot.hpp"
#include "storage/transaction.hpp"

namespace muster::boot {

/// Fields that the call leaves out stay as they are. Both answer with the entries that change.
result<value> set_entries(storage::transaction& change, const api_call& call);
result<value> unset_entries(storage::transaction& change, const api_call& call);

/// Gives the entry in its normal form.
result<boot_entry> checked_entry(storage::transaction& change, const boot_entry& given);
/// Stores a checked entry, or removes what is there.
void store_entry(storage::transaction& change, const std::string& key,
                 const std::optional<boot_entry>& entry);

/// For nodes that have left the plan. An entry goes along with a node that has moved, which is
/// known by its name or nid, and is dropped otherwise.
void follow_plan(storage::transaction& change);

}  // namespace muster::boot
