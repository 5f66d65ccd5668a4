// Reads terms, patterns and ranges, and writes ranges back.
#include "messages/nodeset_syntax.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "messages/text.hpp"

namespace muster {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view digits = "0123456789";
/// In the order of `set_operator`.
constexpr std::string_view operators = ",!&^";
constexpr std::size_t quoted_length = 60;

enum class letter_class : std::uint8_t { other, name, blank, operation };

constexpr auto letter_classes = [] {
  std::array<letter_class, 256> classes{};
  const auto assign = [&](std::string_view letters, letter_class kind) {
    for (const char letter : letters)
      classes[static_cast<unsigned char>(letter)] = kind;
  };
  assign("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:/+",
         letter_class::name);
  assign(" \t\r\n\f\v", letter_class::blank);
  assign(operators, letter_class::operation);
  return classes;
}();

letter_class class_of(char letter) {
  return letter_classes[static_cast<unsigned char>(letter)];
}

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

std::string quoted(std::string_view text) {
  return printable(text.substr(0, quoted_length)) + (text.size() > quoted_length ? "..." : "");
}

std::size_t width_of_key(number_key key) {
  std::size_t width = 1;
  for (number_key next = 11; key >= next; next = next * 10 + 1)
    ++width;
  return width;
}

std::size_t width_of_number(std::uint64_t number) {
  std::size_t width = 1;
  for (; number >= 10; number /= 10)
    ++width;
  return width;
}

result<number_range> parse_range(std::string_view text) {
  const auto slash = text.find('/');
  const auto bounds = text.substr(0, slash);
  const auto dash = bounds.find('-');
  const auto low = trim(bounds.substr(0, dash));
  const auto high = dash == npos ? low : trim(bounds.substr(dash + 1));
  const auto first = parse_unsigned(low);
  const auto last = parse_unsigned(high);
  const auto step = slash == npos ? 1 : parse_unsigned(trim(text.substr(slash + 1))).value_or(0);
  if (std::max(low.size(), high.size()) > max_number_digits)
    return fail("a number in a range has at most {} digits", max_number_digits);
  if (!first || !last || step == 0 || (slash != npos && dash == npos))
    return fail("'{}' is not a range such as 7, 1-8 or 1-9/2", quoted(text));
  if (*first > *last)
    return fail("the range {} runs backwards", quoted(text));
  const auto padded = [](std::string_view number) { return number.size() > 1 && number[0] == '0'; };
  if ((padded(low) || padded(high)) && low.size() != high.size())
    return fail("the ends of {} need the same number of digits", quoted(text));
  return number_range{*first, *last, std::min(step, *last - *first + 1), low.size()};
}

void sort_and_join(std::vector<interval>& intervals) {
  if (!std::ranges::is_sorted(intervals, {}, &interval::first))
    std::ranges::sort(intervals, {}, &interval::first);
  std::size_t kept = 0;
  for (const auto next : intervals) {
    if (kept > 0 && next.first <= intervals[kept - 1].last + 1)
      intervals[kept - 1].last = std::max(intervals[kept - 1].last, next.last);
    else
      intervals[kept++] = next;
  }
  intervals.resize(kept);
}

/// The numbers of BEFORE[RANGES]AFTER, where the digits on both sides are part of each number.
result<std::vector<interval>> parse_number(std::string_view before, std::string_view inside,
                                           std::string_view after, std::uint64_t& intervals_left) {
  const auto ranges = parse_ranges(inside);
  if (!ranges)
    return pass(ranges);
  const auto head = parse_unsigned(before).value_or(0);
  const auto tail = parse_unsigned(after).value_or(0);
  std::vector<interval> intervals;
  for (const auto& range : *ranges) {
    if (before.size() + width_of_number(range.last) + after.size() > max_number_digits ||
        before.size() + range.width + after.size() > max_number_digits)
      return fail("a number in a range has at most {} digits", max_number_digits);
    const bool dense = range.step == 1 && after.empty();
    const auto count = dense ? 1 : (range.last - range.first) / range.step + 1;
    if (count > intervals_left)
      return fail("it has more than {} separate numbers", max_nodeset_intervals);
    intervals_left -= count;
    for (auto number = range.first; number <= range.last;) {
      const auto width = std::max(range.width, width_of_number(number));
      const auto last = dense ? std::min(range.last, power_of_ten(width) - 1) : number;
      const auto key = first_key(before.size() + width + after.size()) +
                       (head * power_of_ten(width) + number) * power_of_ten(after.size()) + tail;
      intervals.push_back({key, key + (last - number)});
      number = last + range.step;
    }
  }
  sort_and_join(intervals);
  return intervals;
}

void add_plain(pattern& whole, std::string_view text) {
  std::string shape;
  std::vector<number_key> numbers;
  split_name(text, shape, numbers);
  whole.shape += shape;
  for (const auto key : numbers)
    whole.numbers.push_back({{key, key}});
}

}  // namespace

term_reader::term_reader(std::string_view expression) : text_{expression} {
  if (text_.starts_with("\xef\xbb\xbf"))
    text_.remove_prefix(3);
}

void term_reader::skip_blanks() {
  while (at_ < text_.size() && class_of(text_[at_]) == letter_class::blank)
    ++at_;
}

std::nullopt_t term_reader::refuse(std::string_view cause) {
  const auto before = text_.substr(0, at_);
  const auto line_start = before.rfind('\n') + 1;
  auto near = text_.substr(std::max(line_start, at_ - std::min(at_, quoted_length / 2)));
  near = trim(near.substr(0, near.find('\n')));
  const auto line = trim(text_).contains('\n')
                        ? fmt::format(" on line {}", std::ranges::count(before, '\n') + 1)
                        : "";
  status_ = fail("bad nodeset '{}'{}: {}", quoted(near), line, cause);
  at_ = text_.size();
  return std::nullopt;
}

std::optional<nodeset_term> term_reader::next() {
  skip_blanks();
  if (at_ == text_.size())
    return std::nullopt;
  auto op = set_operator::unite;
  if (started_ && class_of(text_[at_]) == letter_class::operation) {
    op = static_cast<set_operator>(operators.find(text_[at_++]));
    skip_blanks();
  }
  started_ = true;
  const auto start = at_;
  const bool group = at_ < text_.size() && text_[at_] == '@';
  plain_ = !group;
  for (auto end = at_ + (group ? 1 : 0);; end = at_ + 1) {
    while (end < text_.size() && class_of(text_[end]) == letter_class::name)
      ++end;
    at_ = end;
    if (at_ == text_.size() || class_of(text_[at_]) != letter_class::other)
      break;
    if (text_[at_] != '[')
      return refuse(fmt::format(
          "a name cannot hold '{}'",
          printable(text_.substr(at_, std::max<std::size_t>(1, utf8_length(text_.substr(at_)))))));
    const auto close = text_.find(']', at_);
    if (close == npos)
      return refuse("a '[' is not closed");
    at_ = close;
    plain_ = false;
  }
  if (at_ - start == (group ? 1 : 0))
    return refuse(group ? "a group's name must follow '@'"
                        : "an operator needs a name on each side");
  if (plain_ && at_ - start > max_name_length)
    return refuse(fmt::format("a name has at most {} characters", max_name_length));
  return nodeset_term{op, text_.substr(start, at_ - start)};
}

result<std::vector<nodeset_term>> split_terms(std::string_view expression) {
  std::vector<nodeset_term> terms;
  term_reader reader{expression};
  while (const auto term = reader.next())
    terms.push_back(*term);
  if (!reader.status())
    return pass(reader.status());
  return terms;
}

result<std::vector<number_range>> parse_ranges(std::string_view text) {
  std::vector<number_range> ranges;
  for (const auto item : split(text, ',')) {
    const auto range = parse_range(item);
    if (!range)
      return pass(range);
    ranges.push_back(*range);
  }
  return ranges;
}

void append_number(std::string& out, number_key key) {
  std::array<char, max_number_digits + 2> text{};
  auto start = text.size();
  for (; key > 0; key = (key - 1) / 10)
    text[--start] = static_cast<char>('0' + (key - 1) % 10);
  out.append(text.data() + start, text.size() - start);
}

void append_intervals(std::string& out, const std::vector<interval>& intervals) {
  if (intervals.size() == 1 && intervals[0].first == intervals[0].last)
    return append_number(out, intervals[0].first);
  std::vector<interval> written;
  for (auto rest : intervals) {
    while (rest.first <= rest.last) {
      const auto width = width_of_key(rest.first);
      const auto last = std::min(rest.last, first_key(width + 1) - 1);
      // 9 runs on into 10, unless the range began with a leading zero.
      const auto continues = [&](const interval& before) {
        const auto start = width_of_key(before.first);
        return before.last + 1 == first_key(width) &&
               rest.first == first_key(width) + power_of_ten(width - 1) &&
               (start == 1 || before.first >= first_key(start) + power_of_ten(start - 1));
      };
      if (!written.empty() && continues(written.back()))
        written.back().last = last;
      else
        written.push_back({rest.first, last});
      rest.first = last + 1;
    }
  }
  for (const auto& range : written) {
    out += &range == written.data() ? '[' : ',';
    append_number(out, range.first);
    if (range.last != range.first)
      append_number(out += '-', range.last);
  }
  out += ']';
}

void split_name(std::string_view name, std::string& shape, std::vector<number_key>& numbers) {
  shape.clear();
  for (std::size_t at = 0; at < name.size();) {
    const auto start = at;
    number_key key = 0;
    for (; at < name.size() && is_digit(name[at]); ++at)
      key = key * 10 + static_cast<number_key>(name[at] - '0' + 1);
    if (at == start) {
      shape += name[at++];
    } else if (at - start > max_number_digits) {
      shape += name.substr(start, at - start);
    } else {
      shape += '0';
      numbers.push_back(key);
    }
  }
}

std::vector<std::string_view> texts_of(std::string_view shape) {
  std::vector<std::string_view> texts;
  std::size_t start = 0;
  for (auto at = shape.find_first_of(digits); at != npos;) {
    const auto end = std::min(shape.find_first_not_of(digits, at), shape.size());
    if (end == at + 1) {
      texts.push_back(shape.substr(start, at - start));
      start = end;
    }
    at = shape.find_first_of(digits, end);
  }
  texts.push_back(shape.substr(start));
  return texts;
}

result<pattern> parse_pattern(std::string_view text, std::uint64_t& intervals_left) {
  const auto refuse = [&](std::string_view cause) {
    return fail("bad nodeset '{}': {}", quoted(text), cause);
  };
  pattern whole;
  auto rest = text;
  for (auto open = rest.find('['); open != npos; open = rest.find('[')) {
    const auto close = rest.find(']', open);
    if (close == npos)
      return refuse("a '[' is not closed");
    const auto start = rest.substr(0, open).find_last_not_of(digits) + 1;
    const auto end = std::min(rest.find_first_not_of(digits, close + 1), rest.size());
    if (rest.substr(end).starts_with('['))
      return refuse("two ranges need text between them");
    auto numbers =
        parse_number(rest.substr(start, open - start), rest.substr(open + 1, close - open - 1),
                     rest.substr(close + 1, end - close - 1), intervals_left);
    if (!numbers)
      return refuse(numbers.error().message);
    add_plain(whole, rest.substr(0, start));
    whole.shape += '0';
    whole.numbers.push_back(std::move(*numbers));
    rest.remove_prefix(end);
  }
  add_plain(whole, rest);
  if (whole.shape.size() > max_name_length)
    return refuse(fmt::format("a name has at most {} characters", max_name_length));
  return whole;
}

}  // namespace muster
