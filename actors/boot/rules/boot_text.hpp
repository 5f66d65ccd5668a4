// What may stand in a boot entry. Whatever passes here is plain words to iPXE: it cannot end a
// line, begin another command or a comment, or be expanded.
#pragma once

#include <string>
#include <string_view>

#include "messages/error.hpp"

namespace muster::boot {

inline constexpr std::size_t max_params_bytes = 4096;

/// Gives them with single blanks.
result<std::string> checked_params(std::string_view text);

bool is_url(std::string_view reference);
result<> check_url(std::string_view text);

result<> check_image_name(std::string_view text);

/// Takes 64 hex digits in any case, with or without "sha256:", and gives them in lower case.
result<std::string> parse_digest(std::string_view text);

}  // namespace muster::boot
