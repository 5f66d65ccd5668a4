// A node's power and boot device. Each of these ends the conversation that it is given, and what
// it takes by reference outlives that conversation.
#pragma once

#include "runtime/redfish/conversation.hpp"

namespace muster::redfish {

void look_at_power(conversation& talk, std::string node, power_reading& into);
/// `sent` is set before the request goes out. Without it, the conversation ends in a failure.
void send_reset(conversation& talk, std::string node, power_signal signal,
                std::optional<receipt>& sent);
void override_boot(conversation& talk, std::string node, boot_device device);

/// What these have in common. `more` reads what else is needed. `found` runs if the system is
/// read, and by then the conversation has logged in if the controller wants that for anything.
void find_system(conversation& talk, std::string node,
                 std::function<void(resources&, const resource&)> more,
                 std::function<void(const resource&)> found);

}  // namespace muster::redfish
