// Expands and folds sequences.
#include "config/sequences.hpp"

#include <algorithm>

#include "messages/nodeset.hpp"
#include "messages/text.hpp"

namespace muster {
namespace {

constexpr auto npos = std::string_view::npos;

/// The length of the range with its brackets that starts `text`, or 0.
std::size_t range_length(std::string_view text) {
  if (!text.starts_with('['))
    return 0;
  const auto close = text.find_first_not_of("0123456789,-/ ", 1);
  return close != npos && text[close] == ']' ? close + 1 : 0;
}

result<> multiply(std::vector<std::string>& items, std::string_view inside, std::size_t room) {
  const auto ranges = parse_ranges(inside);
  if (!ranges)
    return pass(ranges);
  std::uint64_t count = 0;
  for (const auto& range : *ranges) {
    count += (range.last - range.first) / range.step + 1;
    if (count > room / items.size())
      return fail("it has more than {}", counted(room, "item"));
  }
  std::vector<std::string> longer;
  longer.reserve(items.size() * count);
  for (const auto& item : items)
    for (const auto& range : *ranges)
      for (auto number = range.first; number <= range.last; number += range.step)
        longer.push_back(fmt::format("{}{:0{}}", item, number, range.width));
  items = std::move(longer);
  return {};
}

/// Takes one pattern off the front of `text`, and leaves the comma after it.
result<std::vector<std::string>> take_pattern(std::string_view& text, std::size_t room) {
  std::vector<std::string> items(1);
  while (!text.empty() && text[0] != ',') {
    auto length = range_length(text);
    if (length == 0) {
      length = std::min(text.find_first_of(",[", 1), text.size());
      if (items[0].size() + length > max_name_length)
        return fail("an item has at most {} characters", max_name_length);
      const auto piece = text.substr(0, length);
      const bool last = length == text.size() || text[length] == ',';
      for (auto& item : items)
        item += last ? piece.substr(0, piece.find_last_not_of(" \t\n") + 1) : piece;
    } else if (const auto done = multiply(items, text.substr(1, length - 2), room); !done) {
      return pass(done);
    }
    text.remove_prefix(length);
  }
  if (items[0].empty())
    return fail("a comma needs an item on each side");
  if (items.size() > room)
    return fail("it has more than {}", counted(room, "item"));
  return items;
}

/// A pattern while it is folded: the numbers at its end are text already, the others are keys.
struct partial {
  std::string shape;
  std::vector<number_key> numbers;
  std::string tail;
};

std::string write_in_order(const std::vector<number_key>& keys) {
  std::vector<std::string> lists;
  for (std::size_t at = 0; at < keys.size();) {
    std::vector<interval> rising{{keys[at], keys[at]}};
    for (++at; at < keys.size() && keys[at] > rising.back().last; ++at) {
      if (keys[at] == rising.back().last + 1)
        rising.back().last = keys[at];
      else
        rising.push_back({keys[at], keys[at]});
    }
    std::string list;
    append_intervals(list, rising);
    lists.push_back(list.starts_with('[') ? list.substr(1, list.size() - 2) : list);
  }
  return keys.size() == 1 ? lists[0] : '[' + join(lists, ",") + ']';
}

/// Joins the neighbours that differ only in their last open number. False once none is open.
bool fold_last_number(std::vector<partial>& patterns) {
  std::vector<partial> folded;
  bool open = false;
  for (auto next = patterns.begin(); next != patterns.end();) {
    auto first = std::move(*next++);
    if (!first.numbers.empty()) {
      std::vector<number_key> keys{first.numbers.back()};
      first.numbers.pop_back();
      for (; next != patterns.end() && next->shape == first.shape && next->tail == first.tail &&
             next->numbers.size() == first.numbers.size() + 1 &&
             std::equal(first.numbers.begin(), first.numbers.end(), next->numbers.begin());
           ++next)
        keys.push_back(next->numbers.back());
      const auto text_after = texts_of(first.shape)[first.numbers.size() + 1];
      first.tail.insert(0, text_after).insert(0, write_in_order(keys));
      open = open || !first.numbers.empty();
    }
    folded.push_back(std::move(first));
  }
  patterns = std::move(folded);
  return open;
}

}  // namespace

result<std::vector<std::string>> expand_sequence(std::string_view text, std::size_t limit) {
  std::vector<std::string> all;
  for (auto rest = trim(text);; rest = trim(rest.substr(1))) {
    auto items = take_pattern(rest, limit - all.size());
    if (!items)
      return fail("'{}': {}", printable(text.substr(0, 80)), items.error().message);
    std::ranges::move(*items, std::back_inserter(all));
    if (rest.empty())
      return all;
  }
}

result<std::vector<std::string>> expand_nodeset_in_order(std::string_view text, std::size_t limit) {
  const auto members = nodeset::parse(text);
  if (!members)
    return pass(members);
  const auto terms = split_terms(text);
  std::vector<std::string> all;
  for (const auto& term : *terms) {
    if (term.op == set_operator::subtract || term.op == set_operator::intersect)
      continue;
    auto items = expand_sequence(term.text, limit);
    if (!items)
      return pass(items);
    limit -= items->size();
    for (auto& item : *items)
      if (terms->size() == 1 || members->contains(item))
        all.push_back(std::move(item));
  }
  return all;
}

std::vector<std::string> fold_sequence(const std::vector<std::string>& items) {
  std::vector<partial> patterns(items.size());
  for (std::size_t index = 0; index < items.size(); ++index)
    split_name(items[index], patterns[index].shape, patterns[index].numbers);
  while (fold_last_number(patterns)) {
  }
  std::vector<std::string> texts;
  texts.reserve(patterns.size());
  for (const auto& each : patterns)
    texts.push_back(std::string{texts_of(each.shape)[0]} + each.tail);
  return texts;
}

}  // namespace muster
