// Files of health checks, in Cray's dialect (nodehealth.conf) or LBNL's (nhc.conf).
#pragma once

#include <string>
#include <vector>

#include "messages/checks.hpp"
#include "messages/error.hpp"

namespace muster {

/// Reads and decodes a file. A missing file is an error.
result<check_file> load_check_file(const std::string& path);

/// Validates files of either dialect (told apart by content; several may be given together) for any
/// host, and returns Cray's globals and longest_run. The error lists every fault as
/// FILE:LINE: CAUSE. No I/O, runs nothing.
result<health_policy> read_policy(const std::vector<check_file>& files);

/// What runs where a site has given no file.
check_file default_check_file();

}  // namespace muster
