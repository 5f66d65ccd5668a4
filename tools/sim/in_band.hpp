// What a server's controller answers to its own host over IPMI. No I/O.
#pragma once

#include "tools/agent/local_controller.hpp"
#include "tools/sim/room.hpp"

namespace muster::sim {

/// The reply begins with its completion code. `user` is the name of the one account.
agent::bytes answer_in_band(site& controller, std::size_t ordinal, const std::string& user,
                            agent::ipmi_command command, const agent::bytes& data);

}  // namespace muster::sim
