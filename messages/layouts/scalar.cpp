#include "messages/layouts/scalar.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

namespace muster::layouts {
namespace {

using enum key_type;

constexpr auto infinity = std::numeric_limits<long double>::infinity();

std::pair<std::int64_t, std::int64_t> range_of(key_type type) {
  if (type == int64)
    return {INT64_MIN, INT64_MAX};
  return {0, type == uint16 ? UINT16_MAX : UINT32_MAX};
}

/// Calls `act` with a zero of the floating type.
auto in_floating(key_type type, const auto& act) {
  return type == single ? act(0.0F) : type == real ? act(0.0) : act(0.0L);
}

bool is_among(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return equal_ignoring_case(text, word); });
}

bool says_infinite(std::string_view text) {
  return is_among(text, {"infinite", "unlimited"});
}

std::string shown(std::string_view text) {
  return printable(text.substr(0, 80));
}

result<scalar> parse_integer(key_type type, std::string_view text) {
  if (says_infinite(text))
    return range_of(type == int64 ? uint32 : type).second;
  auto digits = text;
  const bool negative = digits.starts_with('-');
  digits.remove_prefix(negative || digits.starts_with('+') ? 1 : 0);
  const bool kilo = type == uint32 && (digits.ends_with('k') || digits.ends_with('K'));
  digits.remove_suffix(kilo ? 1 : 0);
  const bool hex = digits.starts_with("0x") || digits.starts_with("0X");
  digits.remove_prefix(hex ? 2 : 0);
  const int base = hex ? 16 : digits.starts_with('0') ? 8 : 10;
  std::uint64_t size = 0;
  const auto [end, fault] = std::from_chars(digits.begin(), digits.end(), size, base);
  if (fault == std::errc::invalid_argument || end != digits.end())
    return fail("'{}' is not a whole number{}", shown(text),
                base == 8 && parse_unsigned(digits) ? ": a leading 0 makes it octal" : "");
  auto made = fit(type, wide_integer{size} * (negative ? -1 : 1) * (kilo ? 1024 : 1));
  if (fault != std::errc{} || made.overflowed)
    return fail("{} overflows a {}, which runs from {} to {}", shown(text), name_of(type),
                range_of(type).first, range_of(type).second);
  return std::move(made.content);
}

result<scalar> parse_floating(key_type type, std::string_view text) {
  if (says_infinite(text.substr(text.starts_with('-') ? 1 : 0)))
    return text.starts_with('-') ? -infinity : infinity;
  const std::string whole{text};
  char* end = nullptr;
  errno = 0;
  const long double number = type == single ? std::strtof(whole.c_str(), &end)
                             : type == real ? std::strtod(whole.c_str(), &end)
                                            : std::strtold(whole.c_str(), &end);
  if (whole.empty() || end != whole.c_str() + whole.size() || std::isnan(number))
    return fail("'{}' is not a number", shown(text));
  if (errno == ERANGE && std::isinf(number))
    return fail("{} overflows a {}", shown(text), name_of(type));
  return fit(type, number, true).content;
}

template <class T>
T operate(T left, char operation, T right) {
  switch (operation) {
    case '+':
      return left + right;
    case '-':
      return left - right;
    case '*':
      return left * right;
    default:
      return left / right;
  }
}

}  // namespace

fitted fit(key_type type, wide_integer number) {
  const auto [least, most] = range_of(type);
  const auto kept = std::clamp<wide_integer>(number, least, most);
  return {static_cast<std::int64_t>(kept), kept != number};
}

fitted fit(key_type type, long double number, bool from_infinite) {
  if (std::isnan(number))
    return {infinity, true};
  const auto kept =
      in_floating(type, [&]<class T>(T) -> long double { return static_cast<T>(number); });
  return {kept == 0 ? 0.0L : kept, std::isinf(kept) && !from_infinite};
}

result<scalar> parse_scalar(key_type type, std::string_view text) {
  if (text.size() > max_text_bytes)
    return fail("a value has at most {} bytes", max_text_bytes);
  if (is_integer(type))
    return parse_integer(type, text);
  if (is_floating(type))
    return parse_floating(type, text);
  if (type == boolean) {
    const bool yes = is_among(text, {"yes", "up", "true", "1"});
    if (!yes && !is_among(text, {"no", "down", "false", "0"}))
      return fail("'{}' is neither true nor false", shown(text));
    return std::int64_t{yes ? 1 : 0};
  }
  if (type == custom) {
    const auto parsed = parse_json(text);
    if (!parsed)
      return fail("'{}' is {}", shown(text), parsed.error().message);
    // Reading it once more turns 1.0 and -0.0 into what they would be after a round trip.
    auto json = to_json(parse_json(to_json(*parsed)).value_or(*parsed));
    if (printable(json) != json || json.size() > max_text_bytes)
      return fail("'{}' holds a control character, or is too long", shown(text));
    return json;
  }
  if (printable(text) != text)
    return fail("'{}' holds a control character", shown(text));
  return std::string{text};
}

std::string exact_text(key_type type, const scalar& content) {
  if (const auto* whole = std::get_if<std::int64_t>(&content))
    return type != boolean ? std::to_string(*whole) : *whole != 0 ? "true" : "false";
  const auto* number = std::get_if<long double>(&content);
  if (number == nullptr)
    return is_set(content) ? std::get<std::string>(content) : "";
  if (std::isinf(*number))
    return *number > 0 ? "INFINITE" : "-INFINITE";
  return in_floating(type, [&]<class T>(T) {
    std::array<char, 64> text{};
    return std::string{text.data(),
                       std::to_chars(text.begin(), text.end(), static_cast<T>(*number)).ptr};
  });
}

value json_of(key_type type, const scalar& content) {
  if (!is_set(content))
    return {};
  if (const auto* whole = std::get_if<std::int64_t>(&content))
    return type == boolean ? value{*whole != 0} : value{*whole};
  auto text = exact_text(type, content);
  if (type == string)
    return text;
  if (type == custom)
    return parse_json(text).value_or(value{});
  // By way of its text, so that the float 0.1 does not become 0.10000000149.
  double number = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), number);
  return read.ec == std::errc{} && std::isfinite(number) ? value{number} : value{std::move(text)};
}

long double as_number(const scalar& content) {
  if (const auto* whole = std::get_if<std::int64_t>(&content))
    return static_cast<long double>(*whole);
  const auto* number = std::get_if<long double>(&content);
  return number != nullptr ? *number : 0;
}

result<scalar> calculate(key_type type, const scalar& left, char operation, const scalar& right) {
  const auto first = as_number(left);
  const auto second = as_number(right);
  if (operation == '/' && second == 0)
    return fail("division by zero");
  auto made = is_integer(type)
                  ? fit(type, operate<wide_integer>(std::get<std::int64_t>(left), operation,
                                                    std::get<std::int64_t>(right)))
                  : in_floating(type, [&]<class T>(T) {
                      const T number =
                          operate(static_cast<T>(first), operation, static_cast<T>(second));
                      return fit(type, number, std::isinf(first) || std::isinf(second));
                    });
  if (made.overflowed)
    return fail("{} {} {} overflows a {}", exact_text(type, left), operation,
                exact_text(type, right), name_of(type));
  return std::move(made.content);
}

}  // namespace muster::layouts
