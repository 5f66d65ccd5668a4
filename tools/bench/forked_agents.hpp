// Processes that each run a share of the agents until this value goes.
#pragma once

#include "messages/agent_link.hpp"

namespace muster::bench {

using identities = std::vector<agent_identity>;

/// Make it while this process has one thread.
class forked_agents {
 public:
  forked_agents(const identities& all, void (*run)(identities));
  forked_agents(const forked_agents&) = delete;
  ~forked_agents();

  std::size_t processes() const { return pids_.size(); }

 private:
  std::vector<int> pids_;
};

/// Runs the simulator's agents.
[[noreturn]] void simulate(identities some);

}  // namespace muster::bench
