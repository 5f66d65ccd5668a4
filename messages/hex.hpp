// Bytes as text, for where JSON has to carry what may not be UTF-8.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace muster {

std::string to_hex(std::string_view bytes);
/// Takes either case.
std::optional<std::string> from_hex(std::string_view text);

}  // namespace muster
