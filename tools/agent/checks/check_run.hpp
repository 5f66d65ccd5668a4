// One run through the files. The calling thread walks the lines in order and does no I/O itself.
// It hands native checks and plain programs to the crew and goes on, but waits for the other lines
// in bash: they may set variables, and a site's benchmarks are not written to share the node.
#pragma once

#include "config/checks/check_lines.hpp"
#include "tools/agent/checks/host_view.hpp"

namespace muster::agent {

struct check_setup {
  std::vector<check_file> files;
  check_plan plan;

  std::mutex guard;
  /// By the id of a check in bash: what it has last set for later lines. A run that passes over the
  /// check takes these instead.
  std::map<std::string, shell_variables> left_behind;
};

/// `own_variables` is for a run with no hub; see `checker::stand_alone`.
std::vector<check_result> run_checks(check_setup& setup, const std::shared_ptr<host_view>& view,
                                     const std::optional<shell_variables>& own_variables);

}  // namespace muster::agent
