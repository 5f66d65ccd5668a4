// A running musterd with a plan of enrolled nodes, and no controllers to talk to.
#pragma once

#include "messages/agent_link.hpp"
#include "tools/bench/daemon.hpp"

namespace muster::bench {

class agent_hub {
 public:
  /// It has no periodic rounds. `settings` is the rest of its muster.toml.
  explicit agent_hub(std::size_t nodes, const std::string& settings = "");

  const daemon& process() const { return process_; }
  const std::vector<agent_identity>& identities() const { return identities_; }
  /// Until all are Ready, and the checks of their boots are stored.
  void await_agents();
  /// The seconds from the API call until its answer has arrived. All nodes must have passed.
  double round() const;

 private:
  workspace files_;
  daemon process_;
  std::vector<agent_identity> identities_;
};

}  // namespace muster::bench
