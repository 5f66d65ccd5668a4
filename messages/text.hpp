// Small helpers for text. Case and white space are ASCII's, whatever the locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace muster {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right);

/// Keeps empty pieces. The pieces point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// Decimal digits and nothing else.
std::optional<std::uint64_t> parse_unsigned(std::string_view text);

/// Compares runs of digits as numbers, so that DIMM2 comes before DIMM10.
bool natural_less(std::string_view left, std::string_view right);

/// The length of the well-formed UTF-8 character that starts `text`, or 0.
std::size_t utf8_length(std::string_view text);

/// Text that is safe on a terminal and in a log: control characters and broken UTF-8 are spelled
/// out, as in \x1b.
std::string printable(std::string_view text);

/// "1 node", "2 nodes".
std::string counted(std::uint64_t count, std::string_view noun);

}  // namespace muster
