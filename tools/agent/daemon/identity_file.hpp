// Where an agent's identity comes from: its file, or else the hub that has just booted the node.
#pragma once

#include "messages/agent_link.hpp"

namespace muster::agent {

struct identity_source {
  std::string file;
  /// The kernel's command line, and the pin of the hub's key.
  std::string command_line = "/proc/cmdline";
  std::string key_file = "/etc/muster/hub.pin";
};

/// A fetch goes on through every fault that may pass, and what it gets is written to the file.
result<agent_identity> obtain_identity(const identity_source& source);

}  // namespace muster::agent
