// What the discovery image does: report, set up the controller once the hub has accepted the
// location, and power off once the hub has logged in.
//
// Invariant: nothing on the machine is changed before a verdict from the pinned hub asks for it.
#pragma once

#include <chrono>

#include "tools/agent/local_controller.hpp"

namespace muster::agent {

struct boot_parameters {
  /// HOST:PORT.
  std::string hub;
  std::string mac;
  std::string ticket;
};

/// From the kernel's command line.
result<boot_parameters> read_parameters(std::string_view command_line);

struct machine {
  ipmi_exchange controller;
  inventory found;
  /// The address to connect from; empty for any.
  std::string source;
  /// Writes a line to the console. The same line does not come twice in a row.
  std::function<void(const std::string&)> say;
  /// Returns false to give up.
  std::function<bool(std::chrono::seconds)> pause;
};

/// It goes on through every fault that may pass, and fails only if the hub turns this boot away.
result<> discover(const boot_parameters& boot, const std::string& hub_pin, const machine& here);

}  // namespace muster::agent
