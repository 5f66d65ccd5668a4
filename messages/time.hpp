// Times as people write them, and the moments that queries ask about.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "messages/error.hpp"

namespace muster {

using timestamp = std::chrono::sys_time<std::chrono::microseconds>;

/// For deadlines, which a clock step must not move.
using instant = std::chrono::steady_clock::time_point;

/// The number of an event in the journal. The first is 1.
using sequence = std::uint64_t;

using moment = std::variant<timestamp, sequence>;

/// RFC 3339 in UTC, with microseconds.
std::string to_string(timestamp time);

/// "90s", "1h30m", "2 days", "0.5s".
result<std::chrono::microseconds> parse_duration(std::string_view text);

/// RFC 3339, a date, "2h ago", "now" or "seq:1234". A time without a zone is local time.
result<moment> parse_moment(std::string_view text, timestamp now);

}  // namespace muster
