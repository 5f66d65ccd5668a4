// What a site keeps around its nhc.conf: the file of settings, and the folder of scripts.
#pragma once

#include <set>

#include "config/checks/shell_words.hpp"

namespace muster::agent {

struct site_scripts {
  /// LBNL's own. They are loaded for their helpers, and their checks are replaced by ours.
  std::vector<std::string> stock;
  std::vector<std::string> own;
  /// Those that `own` define.
  std::set<std::string, std::less<>> functions;
};

site_scripts find_scripts(const std::string& folder);

/// Adds a file of plain assignments, or a missing one. Changes nothing if the file needs bash.
bool add_settings(const std::string& path, shell_variables& variables);

}  // namespace muster::agent
