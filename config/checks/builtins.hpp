// The native checks by name, and the arguments that each takes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "messages/error.hpp"

namespace muster {

struct builtin {
  std::string_view name;
  /// Each option's letter, and the type of its value if it has one: "0 tn" is -0 and -t NUMBER.
  std::string_view options;
  /// Each operand's type, and ? if it may be empty or missing, * for any number or + for some.
  std::string_view operands;
};

std::span<const builtin> builtins();
const builtin* find_builtin(std::string_view name);

/// Arguments that are known to be of their types.
struct check_call {
  std::string_view name;
  std::vector<std::pair<char, std::string>> options;
  std::vector<std::string> operands;

  bool has(char letter) const;
  /// The last one given, or `otherwise`.
  std::string option(char letter, std::string_view otherwise = "") const;
  std::vector<std::string> all(char letter) const;
  /// Empty if it is missing.
  std::string operand(std::size_t index) const;
};

/// `words` starts with the check's name.
result<check_call> parse_call(const builtin& check, std::span<const std::string> words);

/// Not negative, with or without a fraction.
std::optional<double> parse_number(std::string_view text);
/// "5%".
std::optional<double> parse_percent(std::string_view text);
/// In kB, which is also the unit of a bare number.
std::optional<double> parse_size(std::string_view text);
/// With suffixes in powers of 1000.
std::optional<double> parse_count(std::string_view text);
/// Seconds, as in "90m30s".
std::optional<double> parse_cpu_time(std::string_view text);
/// Decimal, 0x hexadecimal or 0 octal.
std::optional<std::int64_t> parse_integer(const std::string& text, int base = 0);

}  // namespace muster
