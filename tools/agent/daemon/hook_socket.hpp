// The socket in the agent's state directory, over which the scheduler's hooks reach it. A hook
// sends one packet, its call, and gets one, the reply. Only the agent's own user can connect.
#pragma once

#include <unistd.h>

#include "messages/agent_link.hpp"

namespace muster::agent {

class owned_descriptor {
 public:
  explicit owned_descriptor(int number = -1) : number_{number} {}
  owned_descriptor(owned_descriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
  owned_descriptor& operator=(owned_descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~owned_descriptor() {
    if (number_ >= 0)
      ::close(number_);
  }

  int get() const { return number_; }

 private:
  int number_;
};

struct hook_listener {
  /// Holds the lock that keeps a second agent out of the directory.
  owned_descriptor directory;
  owned_descriptor socket;
};

/// Makes the directory if need be.
result<hook_listener> listen_for_hooks(const std::string& state_dir);

struct hook_caller {
  owned_descriptor socket;
  hook_call call;
};

/// Nothing if no hook is there, or it does not say what it wants within a moment.
std::optional<hook_caller> accept_hook(const hook_listener& listener);
void answer_hook(const owned_descriptor& caller, const hook_reply& reply);

/// The hook's side.
result<hook_reply> call_agent(const std::string& state_dir, const hook_call& call,
                              std::chrono::milliseconds patience);

/// From the variables that Slurm gives to a prolog or an epilog.
result<hook_call> hook_from_environment(hook_kind what);

}  // namespace muster::agent
