// What Muster changes on a controller itself. Each ends the conversation that it is given,
// and is safe to repeat after any failure.
#pragma once

#include <string>

#include "runtime/redfish/conversation.hpp"

namespace muster::redfish {

void ensure_subscription(conversation& talk, std::string event_service, std::string destination);

/// `wanted` is among the conversation's logins.
void change_password(conversation& talk, login wanted);

}  // namespace muster::redfish
