// HSM's locks are Muster's. A reservation holds back the same actions, and has a key.
#pragma once

#include "actors/cray/rules/call.hpp"

namespace muster::cray {

/// Does nothing if the location has a lock of its own already.
void lock_location(transaction& change, const call& asked, const location& place);

/// Removes the reservations that have expired, and returns when the next one will.
std::optional<timestamp> expire_reservations(transaction& change, timestamp now);

}  // namespace muster::cray
