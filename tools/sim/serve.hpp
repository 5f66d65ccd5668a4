// `muster-sim serve`, and how the other commands find what it started.
#pragma once

#include <string>
#include <vector>

#include "tools/sim/fabric/ibsim.hpp"
#include "tools/sim/fabric/shapes.hpp"
#include "tools/sim/simulator.hpp"

namespace muster::sim {

struct serve_arguments {
  std::string plan_file;
  /// Each FILE or XNAME=FILE.
  std::vector<std::string> recordings;
  std::string parts;
  /// With no shape there is none. Its hosts are the nodes of the plan, if there is one.
  fabric_design fabric;
  manager_options managers;
  /// What needs no file to be read.
  simulator_options options;
};

/// Runs until SIGINT or SIGTERM. `directory`/sim.json exists while it is ready.
result<> serve(const std::string& directory, serve_arguments given);

/// Serves only the fabric, or with no directory prints it for ibsim.
result<> serve_fabric(const std::string& directory, serve_arguments given);

result<std::string> control_url_in(const std::string& directory);

}  // namespace muster::sim
