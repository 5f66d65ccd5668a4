// A worker or a standby that has joined a running hub.
#pragma once

#include "tools/bench/daemon.hpp"

namespace muster::bench {

struct member {
  /// Returns once a worker works, or a standby is in step.
  member(const daemon& hub, const std::string& name, std::string_view role);

  workspace files;
  daemon process;
};

}  // namespace muster::bench
