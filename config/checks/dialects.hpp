// The reader of each dialect, for `read_checks`.
#pragma once

#include "config/checks/check_lines.hpp"

namespace muster {

/// NAME: VALUE
bool looks_like_cray(std::string_view row);
std::vector<check_line> read_cray(std::string_view text, health_policy& policy);
std::vector<check_line> read_lbnl(std::string_view text);

/// At most a week.
result<std::chrono::seconds> parse_seconds(std::string_view what, std::string_view text);
result<check_action> parse_action(std::string_view text);
/// Sets the kind, name, cause and fault of a line from its text.
simple_command classify(check_line& line);

}  // namespace muster
