// `muster-sim serve`, and how the other commands find what it started.
#pragma once

#include <string>
#include <vector>

#include "tools/sim/simulator.hpp"

namespace muster::sim {

struct serve_arguments {
  std::string plan_file;
  /// Each FILE or XNAME=FILE.
  std::vector<std::string> recordings;
  std::string parts;
  /// What needs no file to be read.
  simulator_options options;
};

/// Runs until SIGINT or SIGTERM. `directory`/sim.json exists while it is ready.
result<> serve(const std::string& directory, serve_arguments given);

result<std::string> control_url_in(const std::string& directory);

}  // namespace muster::sim
