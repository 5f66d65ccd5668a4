// The syntax of nodesets: an expression is terms joined by operators, and a term is a @group or a
// pattern of text and numbers. A name's shape is the name with each of its numbers written as 0.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/error.hpp"

namespace muster {

/// A longer run of digits is text, and cannot be part of a range.
inline constexpr std::size_t max_number_digits = 18;
inline constexpr std::size_t max_name_length = 1024;
/// How many intervals one expression may ask for. A step makes one of each number.
inline constexpr std::uint64_t max_nodeset_intervals = 1 << 22;
/// How many intervals the operators of one expression may pass over.
inline constexpr std::uint64_t max_nodeset_work = 1 << 25;
inline constexpr std::uint64_t max_nodeset_size = INT64_MAX;

/// Written , ! & and ^. Blanks alone unite.
enum class set_operator { unite, subtract, intersect, toggle };

struct nodeset_term {
  /// What the term does to the set so far. The first one unites.
  set_operator op;
  /// A pattern or @name, pointing into the expression.
  std::string_view text;
};

/// Reads the terms of an expression one by one, after any byte order mark.
class term_reader {
 public:
  explicit term_reader(std::string_view expression);
  /// Nothing at the end, or at a fault.
  std::optional<nodeset_term> next();
  /// Whether the last term is one name as it stands.
  bool is_plain() const { return plain_; }
  const result<>& status() const { return status_; }

 private:
  void skip_blanks();
  std::nullopt_t refuse(std::string_view cause);

  std::string_view text_;
  std::size_t at_ = 0;
  bool started_ = false;
  bool plain_ = true;
  result<> status_;
};

result<std::vector<nodeset_term>> split_terms(std::string_view expression);

/// One item between brackets.
struct number_range {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  std::uint64_t step = 1;
  /// Shorter numbers get leading zeros.
  std::size_t width = 1;
};

/// Reads what stands between brackets, such as 1-9/2,012, and keeps its order.
result<std::vector<number_range>> parse_ranges(std::string_view text);

/// A number with its leading zeros: the rank of its digits among all strings of digits, shorter
/// ones first. So 7, 07 and 007 differ, and the numbers of one width are consecutive.
using number_key = std::uint64_t;

constexpr std::uint64_t power_of_ten(std::size_t exponent) {
  std::uint64_t power = 1;
  while (exponent-- > 0)
    power *= 10;
  return power;
}

/// The key of `width` zeros.
constexpr number_key first_key(std::size_t width) {
  return power_of_ten(width) / 9;
}

void append_number(std::string& out, number_key key);

struct interval {
  number_key first = 0;
  number_key last = 0;
};

/// Writes sorted intervals as 7 or as [1-4,9].
void append_intervals(std::string& out, const std::vector<interval>& intervals);

/// Replaces `shape` by that of a plain name, and appends the name's numbers.
void split_name(std::string_view name, std::string& shape, std::vector<number_key>& numbers);

/// The text around the numbers of a shape: one piece more than it has numbers.
std::vector<std::string_view> texts_of(std::string_view shape);

struct pattern {
  std::string shape;
  /// For each number of the shape, sorted intervals that do not touch.
  std::vector<std::vector<interval>> numbers;
};

result<pattern> parse_pattern(std::string_view text, std::uint64_t& intervals_left);

}  // namespace muster
