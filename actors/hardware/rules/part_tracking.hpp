// Follows parts from place to place by their serials.
//
// A move has two sides, which are walked in either order. If the old place is walked first, the
// part is removed there and then `moved` to the new one. If the new place is first, the part is
// `added` there with a claim on the old place, which is then rechecked: if the part has left it, or
// its controller is silent, that is the move; if the part is still there, two places share one
// serial, as the nodes in one enclosure share its power supplies.
#pragma once

#include <string>
#include <vector>

#include "messages/part_rules.hpp"
#include "storage/transaction.hpp"

namespace muster::hardware {

/// Emits the events for a holder's changes. Returns the controllers to recheck. A serial among
/// `shared_serials` is known to be in a sibling too, and needs no recheck there.
std::vector<std::string> track_parts(storage::transaction& change, const std::string& holder,
                                     const part_changes& parts,
                                     const std::vector<std::string>& shared_serials);

/// Whether the part has appeared elsewhere since it was last seen here.
bool is_claimed(storage::transaction& change, const part& held);

/// Drops the claims on a part that a recheck has found still in place.
void confirm_part(storage::transaction& change, const std::string& holder, const part& held);

/// The controller that reports a holder: itself, or a node's parent.
std::string controller_of(std::string_view holder);

}  // namespace muster::hardware
