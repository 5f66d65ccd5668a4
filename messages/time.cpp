#include "messages/time.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ctime>
#include <optional>

#include "messages/text.hpp"

namespace muster {
namespace {

using namespace std::chrono;

constexpr double longest_seconds = 200 * 365 * 86400.0;

std::optional<double> seconds_in(std::string_view unit) {
  constexpr std::pair<std::string_view, double> units[] = {
      {"ms", 0.001}, {"s", 1},       {"sec", 1},    {"second", 1},   {"m", 60},
      {"min", 60},   {"minute", 60}, {"h", 3600},   {"hr", 3600},    {"hour", 3600},
      {"d", 86400},  {"day", 86400}, {"w", 604800}, {"week", 604800}};
  for (const auto& [name, length] : units)
    if (unit == name || (unit.ends_with('s') && unit.substr(0, unit.size() - 1) == name))
      return length;
  return std::nullopt;
}

/// Reads the pieces of a date and a time in turn, and remembers whether all were there.
struct cursor {
  std::string_view rest;
  bool good = true;

  bool take(std::string_view one_of) {
    const bool found = !rest.empty() && one_of.contains(rest[0]);
    rest.remove_prefix(found ? 1 : 0);
    return found;
  }

  int number(std::size_t digits, int most, std::string_view after = "") {
    good = good && (after.empty() || take(after)) && rest.size() >= digits;
    const auto read = good ? parse_unsigned(rest.substr(0, digits)) : std::nullopt;
    good = read && *read <= static_cast<std::uint64_t>(most);
    rest.remove_prefix(good ? digits : 0);
    return good ? static_cast<int>(*read) : 0;
  }

  microseconds fraction() {
    const auto digits = rest.substr(0, rest.find_first_not_of("0123456789"));
    good = good && !digits.empty();
    rest.remove_prefix(digits.size());
    return microseconds{parse_unsigned((std::string{digits} + "000000").substr(0, 6)).value_or(0)};
  }
};

std::optional<timestamp> parse_calendar_time(std::string_view text) {
  cursor in{text};
  std::tm fields{.tm_isdst = -1};
  fields.tm_year = in.number(4, 9999) - 1900;
  fields.tm_mon = in.number(2, 12, "-") - 1;
  fields.tm_mday = in.number(2, 31, "-");
  microseconds fraction{};
  if (in.take("t ")) {
    fields.tm_hour = in.number(2, 23);
    fields.tm_min = in.number(2, 59, ":");
    fields.tm_sec = in.take(":") ? in.number(2, 60) : 0;
    if (in.take(".,"))
      fraction = in.fraction();
  }
  in.rest = trim(in.rest);
  const bool west = in.rest.starts_with('-');
  std::optional<minutes> zone;
  if (in.take("z")) {
    zone = minutes{0};
  } else if (in.take("+-")) {
    zone = hours{in.number(2, 23)};
    in.take(":");
    *zone += minutes{in.rest.empty() ? 0 : in.number(2, 59)};
  }
  const auto date = year{fields.tm_year + 1900} / (fields.tm_mon + 1) / fields.tm_mday;
  if (!in.good || !in.rest.empty() || !date.ok())
    return std::nullopt;
  if (!zone)
    return timestamp{seconds{std::mktime(&fields)}} + fraction;
  return timestamp{seconds{::timegm(&fields)}} + fraction + (west ? *zone : -*zone);
}

}  // namespace

std::string to_string(timestamp time) {
  const auto midnight = floor<days>(time);
  const year_month_day date{midnight};
  const hh_mm_ss clock{time - midnight};
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z", int{date.year()},
                     unsigned{date.month()}, unsigned{date.day()}, clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
}

result<microseconds> parse_duration(std::string_view text) {
  const auto lowered = to_lower(trim(text));
  std::string_view rest = lowered;
  double total = 0;
  do {
    double amount = 0;
    const auto read = std::from_chars(rest.begin(), rest.end(), amount, std::chars_format::fixed);
    rest = trim({read.ptr, rest.end()});
    const auto unit = rest.substr(0, rest.find_first_of("0123456789 "));
    const auto length = seconds_in(unit);
    total += amount * length.value_or(0);
    if (read.ec != std::errc{} || !length || amount < 0 || !(total < longest_seconds))
      return fail("'{}' is not a duration such as 90s, 15m, 2h or 7d", printable(text));
    rest = trim(rest.substr(unit.size()));
  } while (!rest.empty());
  return microseconds{std::llround(total * 1e6)};
}

result<moment> parse_moment(std::string_view text, timestamp now) {
  const auto word = to_lower(trim(text));
  if (word == "now")
    return now;
  if (word.starts_with("seq:")) {
    if (const auto number = parse_unsigned(word.substr(4)))
      return *number;
  } else if (word.ends_with("ago")) {
    if (const auto length = parse_duration(word.substr(0, word.size() - 3)))
      return now - *length;
  } else if (const auto time = parse_calendar_time(word)) {
    return *time;
  }
  return fail("'{}' is not a time such as 2026-03-01T14:30:00Z, 2026-03-01, '2h ago' or seq:1234",
              printable(text));
}

}  // namespace muster
