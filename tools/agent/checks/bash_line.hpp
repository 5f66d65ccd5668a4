// Runs one line in a bash of its own, which starts with what the lines before it have left behind.
// When the line calls a built-in check, bash asks us to run it.
#pragma once

#include "tools/agent/checks/probe.hpp"
#include "tools/agent/checks/site_scripts.hpp"

namespace muster::agent {

struct shell_state {
  /// As they were before the first line. The site's scripts may change these, but not the others.
  std::shared_ptr<const shell_variables> initial;
  std::shared_ptr<const shell_variables> variables;
  std::shared_ptr<const site_scripts> scripts;
  /// Declarations of arrays and of functions, which only bash reads.
  std::string arrays;
  std::string functions;
  /// Those of the settings, which the scripts may replace.
  std::string first_functions;
};

struct bash_job {
  std::string id;
  std::string text;
  bool may_define_functions = false;
  moment deadline;
};

/// Changes `state` if the line runs to its end.
finding run_in_bash(const std::shared_ptr<host_view>& view, const bash_job& job,
                    shell_state& state);

}  // namespace muster::agent
