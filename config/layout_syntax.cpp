#include "config/layout_syntax.hpp"

#include <algorithm>
#include <ranges>

#include "config/sequences.hpp"
#include "messages/layouts/tree.hpp"

namespace muster::layouts {
namespace {

constexpr std::size_t max_listed_faults = 100;
constexpr auto text_end = std::string_view::npos;
constexpr std::string_view no_break_space = "\xc2\xa0";

class scanner {
 public:
  explicit scanner(std::string_view text) : rest_{text} {}

  bool at_end() const { return rest_.empty(); }
  std::size_t line() const { return line_; }

  result<statement> next() {
    statement tokens;
    for (skip_blanks(); !at_line_end(); skip_blanks()) {
      auto read = next_token();
      if (!read)
        return pass(read);
      tokens.push_back(std::move(*read));
    }
    return tokens;
  }

  void finish_line() {
    while (!at_line_end())
      if (!skip_continuation())
        rest_.remove_prefix(1);
    rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size() - 1) + 1);
    ++line_;
  }

 private:
  bool at_line_end() const { return rest_.empty() || rest_[0] == '\n' || rest_[0] == '#'; }

  std::size_t blank_length() const {
    return rest_.starts_with(' ') || rest_.starts_with('\t') ? 1
           : rest_.starts_with(no_break_space)               ? 2
                                                             : 0;
  }

  /// A backslash, with nothing but blanks and a comment after it.
  bool skip_continuation() {
    if (!rest_.starts_with('\\'))
      return false;
    const auto next = rest_.find_first_not_of(" \t", 1);
    if (next != rest_.npos && rest_[next] != '\n' && rest_[next] != '#')
      return false;
    rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size() - 1) + 1);
    ++line_;
    return true;
  }

  void skip_blanks() {
    while (blank_length() > 0 || skip_continuation())
      rest_.remove_prefix(blank_length());
  }

  char take() {
    const char letter = rest_[0];
    rest_.remove_prefix(1);
    return letter;
  }

  result<token> next_token() {
    token read{.line = line_};
    while (!at_line_end() && blank_length() == 0 && rest_[0] != '=' && !at_operator())
      read.key += take();
    skip_blanks();
    if (at_operator())
      read.operation = take();
    if (read.key.empty() || !rest_.starts_with('='))
      return fail("expected Key=value, not '{}'",
                  printable(read.key.empty() ? "=" : read.key.substr(0, 80)));
    take();
    const auto before = rest_.size();
    skip_blanks();
    const bool stands_apart = rest_.size() < before;
    read.quoted = rest_.starts_with('"');
    if (!(read.quoted ? read_quoted(read.text) : read_bare(read.text)))
      return fail("the value of {} has a quote or a bracket that is not closed",
                  printable(read.key));
    // In "A= B=1", the second word is no value of the first.
    if (!read.quoted && (read.text.empty() || (stands_apart && read.text.contains('='))))
      return fail("{} has no value", printable(read.key));
    return read;
  }

  bool at_operator() const {
    return rest_.size() > 1 && rest_[1] == '=' && std::string_view{"+-*/"}.contains(rest_[0]);
  }

  bool read_quoted(std::string& text) {
    take();
    while (!rest_.empty() && rest_[0] != '\n' && rest_[0] != '"') {
      if (rest_.starts_with("\\\"") || rest_.starts_with("\\\\"))
        take();
      text += take();
    }
    return !rest_.empty() && rest_[0] == '"' && take() == '"';
  }

  /// Between brackets, as in JSON, blanks and quoted text belong to the value.
  bool read_bare(std::string& text) {
    int depth = 0;
    bool in_text = false;
    while (!rest_.empty() && rest_[0] != '\n') {
      if (!in_text && skip_continuation())
        continue;
      if (depth == 0 && (at_line_end() || blank_length() > 0))
        break;
      const char letter = text.append(1, take()).back();
      if (in_text && letter == '\\' && !rest_.empty() && rest_[0] != '\n')
        text += take();
      else if (depth > 0 && letter == '"')
        in_text = !in_text;
      else if (!in_text && (letter == '[' || letter == '{'))
        ++depth;
      else if (!in_text && depth > 0 && (letter == ']' || letter == '}'))
        --depth;
    }
    return depth == 0;
  }

  std::string_view rest_;
  std::size_t line_ = 1;
};

result<scalar> whole_value(const token& given, key_type type) {
  auto content = parse_scalar(type, given.text);
  // The quotes of Key="text" are also those of a JSON string.
  if (!content && type == key_type::custom && given.quoted && !given.text.starts_with('{') &&
      !given.text.starts_with('['))
    return parse_scalar(type, to_json(given.text));
  return content;
}

}  // namespace

const token* token_named(const statement& tokens, std::string_view key) {
  for (const auto& each : std::views::reverse(tokens))
    if (each.is(key))
      return &each;
  return nullptr;
}

void fault_list::add(std::size_t line, std::string_view cause) {
  if (++count_ <= max_listed_faults)
    listed_.emplace_back(line, cause);
}

std::unexpected<error> fault_list::failure() const {
  auto sorted = listed_;
  std::ranges::stable_sort(sorted, {}, [](const auto& fault) { return fault.first; });
  std::vector<std::string> lines;
  lines.reserve(sorted.size() + 1);
  for (const auto& [line, cause] : sorted)
    lines.push_back(file_.empty() ? cause
                    : line == 0   ? fmt::format("{}: {}", printable(file_), cause)
                                  : fmt::format("{}:{}: {}", printable(file_), line, cause));
  if (count_ > listed_.size())
    lines.push_back(fmt::format("and {} more", count_ - listed_.size()));
  return fail("{}", join(lines, "\n"));
}

void read_statements(std::string_view text, fault_list& faults,
                     const std::function<void(const statement&)>& take) {
  for (scanner input{text}; !input.at_end(); input.finish_line()) {
    const auto tokens = input.next();
    if (!tokens)
      faults.add(input.line(), tokens.error().message);
    else if (!tokens->empty())
      take(*tokens);
  }
}

result<std::vector<std::string>> items_for(std::string_view text, std::size_t entities) {
  auto items = expand_sequence(text, max_entities);
  if (items && items->size() > entities && items->size() % entities != 0)
    return fail("{} values cannot be split among {} entities", items->size(), entities);
  return items;
}

result<std::vector<scalar>> values_for(const token& given, key_type type, std::size_t entities) {
  if (given.quoted || type == key_type::custom || given.text.find_first_of(",[") == text_end ||
      (type == key_type::string && entities == 1)) {
    auto content = whole_value(given, type);
    if (!content)
      return pass(content);
    return std::vector{std::move(*content)};
  }
  const auto items = items_for(given.text, entities);
  if (!items)
    return pass(items);
  const auto share =
      static_cast<std::ptrdiff_t>(std::max<std::size_t>(items->size() / entities, 1));
  if (share > 1 && type != key_type::string)
    return fail("{} values cannot be split among {}: a {} holds one", items->size(),
                entities == 1 ? "1 entity" : fmt::format("{} entities", entities), name_of(type));
  std::vector<scalar> values;
  for (auto next = items->begin(); next != items->end(); next += share) {
    auto content =
        parse_scalar(type, share == 1 ? *next : join(fold_sequence({next, next + share}), ","));
    if (!content)
      return pass(content);
    values.push_back(std::move(*content));
  }
  return values;
}

result<> text_budget::charge(const std::vector<scalar>& values, std::size_t entities) {
  auto total = bytes_;
  for (std::size_t index = 0; index < entities; ++index)
    if (const auto* text = std::get_if<std::string>(&values[index % values.size()]))
      total += text->size();
  if (total > max_layout_bytes)
    return fail("the texts of all entities come to more than {} MiB", max_layout_bytes >> 20);
  bytes_ = total;
  return {};
}

bool is_plain_name(std::string_view text) {
  return !text.empty() && text.size() <= max_name_bytes && !text.contains(no_break_space) &&
         text.find_first_of(" \t\"'#\\,[]{}=!&^@*?") == text_end &&
         (std::ranges::all_of(text, [](char letter) { return letter > ' ' && letter < 127; }) ||
          printable(text) == text);
}

}  // namespace muster::layouts
