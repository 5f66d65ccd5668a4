// The socket in the agent's state directory, over which the scheduler's hooks reach it. A hook
// sends one packet, its call, and gets one, the reply. Only the agent's own user can connect.
#pragma once

#include "messages/agent_link.hpp"
#include "runtime/process/descriptor.hpp"

namespace muster::agent {

struct hook_listener {
  /// Holds the lock that keeps a second agent out of the directory.
  descriptor directory;
  descriptor socket;
};

/// Makes the directory if need be.
result<hook_listener> listen_for_hooks(const std::string& state_dir);

struct hook_caller {
  descriptor socket;
  hook_call call;
};

/// Nothing if no hook is there, or it does not say what it wants within a moment.
std::optional<hook_caller> accept_hook(const hook_listener& listener);
void answer_hook(const descriptor& caller, const hook_reply& reply);

/// The hook's side. It fails with `not_found` if the agent is not there.
result<hook_reply> call_agent(const std::string& state_dir, const hook_call& call,
                              std::chrono::milliseconds patience);

/// Empty if it is not set.
std::string variable(const char* name);

/// From the variables that Slurm gives to a prolog or an epilog.
result<hook_call> hook_from_environment(hook_kind what);

}  // namespace muster::agent
