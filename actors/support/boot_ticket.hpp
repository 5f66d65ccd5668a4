// Proof that the boot service gave a script to one machine at one address a short while ago. The
// machine is named by its MAC in the discovery image, and else by its xname.
//
// It needs no record, so a restart loses none and a flood of requests stores nothing. It is no
// secret, since it is good only from that address.
#pragma once

#include <string>

#include "messages/time.hpp"
#include "runtime/crypto/keyring.hpp"

namespace muster {

inline constexpr std::chrono::hours ticket_life{1};

/// Letters, digits and a dash.
std::string issue_ticket(const crypto::keyring& keys, std::string_view machine, std::string_view ip,
                         timestamp now);
bool is_valid_ticket(const crypto::keyring& keys, std::string_view ticket, std::string_view machine,
                     std::string_view ip, timestamp now);

}  // namespace muster
