// The remediation supervisor, and under it an actor for each running batch.
#pragma once

#include "actors/remediation/command_runner.hpp"
#include "actors/remediation/rules/supervision.hpp"

namespace muster::remediation {

/// Any thread may call these. The first `tick` brings all the others.
struct supervisor_handle {
  std::function<void(repair_input)> send;
  std::function<void()> stop;
};

supervisor_handle start_supervisor(hub_context& hub, const repair_rules& rules,
                                   command_runner& commands);

}  // namespace muster::remediation
