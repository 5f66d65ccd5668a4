// What the client's calls do once their controller has answered. Each blocks for its session.
#pragma once

#include "messages/power.hpp"
#include "runtime/ipmi/session.hpp"

namespace muster::ipmi {

outcome<state> power_in(session& talk);

outcome<observation> survey(const peer& with);
outcome<observation> glance(const peer& with);
/// `wanted` is among the peer's logins.
outcome<void> change_password(const peer& with, const login& wanted);

outcome<power_reading> read_chassis(const peer& with);
outcome<receipt> control_chassis(peer with, power_signal signal);
outcome<void> choose_boot_device(const peer& with, boot_device device);

}  // namespace muster::ipmi
