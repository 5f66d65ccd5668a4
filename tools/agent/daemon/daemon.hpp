// `muster-agent run`. It sleeps in one poll until a heartbeat is due or something arrives.
#pragma once

#include "tools/agent/daemon/errands.hpp"
#include "tools/agent/daemon/identity_file.hpp"

namespace muster::agent {

struct daemon_options {
  identity_source identity;
  errand_options work;
  /// Empty for `usual_agent_settings`, which need not exist.
  std::string settings_file;
  std::string boot_id_file = "/proc/sys/kernel/random/boot_id";
  std::string version;
};

/// Returns on SIGINT or SIGTERM, or if the hub says that the identity is not this node's.
result<> run_daemon(daemon_options options);

}  // namespace muster::agent
