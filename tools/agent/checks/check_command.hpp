// `muster-agent check`.
#pragma once

#include <string>
#include <vector>

namespace muster::agent {

struct check_options {
  std::vector<std::string> files{"/etc/nhc/nhc.conf"};
  /// Empty for the kernel's.
  std::string hostname;
  std::vector<std::string> jobs;
  std::string state_dir;
  /// NAME=VALUE.
  std::vector<std::string> variables;
  bool drains = false;
  bool is_verbose = false;
};

/// Returns the exit status: 0 if healthy, 1 if not, and 2 for bad input. It forks, so call it
/// before any thread starts.
int check_command(const check_options& options);

}  // namespace muster::agent
