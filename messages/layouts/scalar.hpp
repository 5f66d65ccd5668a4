// The values that keys hold: their types, their text and their arithmetic.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "messages/names_of.hpp"
#include "messages/value.hpp"

namespace muster::layouts {

enum class key_type { boolean, uint16, uint32, int64, single, real, extended, string, custom };
constexpr auto names_of(key_type /*tag*/) {
  return name_list("boolean", "uint16", "uint32", "long", "float", "double", "ldouble", "string",
                   "custom");
}

constexpr bool is_integer(key_type type) {
  return type >= key_type::uint16 && type <= key_type::int64;
}
constexpr bool is_floating(key_type type) {
  return type >= key_type::single && type <= key_type::extended;
}
constexpr bool is_number(key_type type) {
  return is_integer(type) || is_floating(type);
}

/// Nothing, an integer or a boolean, a floating number that its type holds exactly, or text. A
/// custom value is its JSON. There is no NaN and no negative zero, so equal values are the same.
using scalar = std::variant<std::monostate, std::int64_t, long double, std::string>;

inline bool is_set(const scalar& content) {
  return content.index() != 0;
}

/// Holds any sum of 64-bit integers that a layout has room for.
__extension__ using wide_integer = __int128;

/// A result in its key's type, or the nearest that the type has.
struct fitted {
  scalar content;
  bool overflowed = false;
};
fitted fit(key_type type, wide_integer number);
/// An infinite number is an overflow unless it comes from an infinite operand.
fitted fit(key_type type, long double number, bool from_infinite);

inline constexpr std::size_t max_text_bytes = 64 << 10;

result<scalar> parse_scalar(key_type type, std::string_view text);
/// `parse_scalar` reads it back as the very same value.
std::string exact_text(key_type type, const scalar& content);
/// A floating number that JSON has no room for is text.
value json_of(key_type type, const scalar& content);
long double as_number(const scalar& content);

/// `operation` is one of + - * and /. It fails for an overflow and a division by zero.
result<scalar> calculate(key_type type, const scalar& left, char operation, const scalar& right);

}  // namespace muster::layouts
