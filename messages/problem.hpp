// Errors in the form of RFC 7807, as the APIs of Cray's services give them.
#pragma once

#include <string>
#include <string_view>

namespace muster {

std::string problem_json(unsigned status, std::string_view detail);

}  // namespace muster
