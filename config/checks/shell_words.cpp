#include "config/checks/shell_words.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "config/checks/arithmetic.hpp"
#include "messages/text.hpp"

namespace muster {
namespace {

constexpr int max_depth = 16;
/// A file could otherwise double a variable in each line.
constexpr std::size_t max_word_bytes = 1 << 16;
constexpr std::array<std::string_view, 10> kept_by_bash{
    "RANDOM", "SECONDS", "EPOCHSECONDS", "UID",      "EUID",
    "PPID",   "PWD",     "OSTYPE",       "HOSTTYPE", "MACHTYPE"};

bool is_blank(char letter) {
  return letter == ' ' || letter == '\t' || letter == '\n';
}

class command_reader {
 public:
  command_reader(std::string_view text, const shell_variables* variables)
      : rest_{text}, variables_{variables} {}

  simple_command read() {
    exports_ = rest_.starts_with("export ") || rest_.starts_with("export\t");
    rest_.remove_prefix(exports_ ? 6 : 0);
    for (rest_ = trim(rest_); goes_on() && rest_[0] != '#' && rest_ != ";"; rest_ = trim(rest_)) {
      const auto length = name_length(rest_);
      if (read_.words.empty() && length > 0 && (exports_ || rest_.substr(length).starts_with('=')))
        read_assignment(length);
      else if (exports_ || !read_.assignments.empty())
        give_up("a command with assignments");
      else
        read_word(true);
    }
    return std::move(read_);
  }

 private:
  bool goes_on() const { return !rest_.empty() && read_.beyond_us.empty(); }

  void give_up(std::string_view cause, bool is_broken = false) {
    if (read_.beyond_us.empty()) {
      read_.beyond_us = cause;
      read_.is_broken = is_broken;
    }
  }

  char next() {
    const char letter = rest_[0];
    rest_.remove_prefix(1);
    return letter;
  }

  bool take(std::string_view start) {
    const bool is_there = rest_.starts_with(start);
    rest_.remove_prefix(is_there ? start.size() : 0);
    return is_there;
  }

  const shell_variable* find(std::string_view name) const {
    // The arguments of `export` are all expanded before any is assigned.
    for (const auto* among : {exports_ ? nullptr : &read_.assignments, variables_})
      if (among != nullptr && among->contains(name))
        return &among->find(name)->second;
    return nullptr;
  }

  std::optional<std::string> value_of(std::string_view name) {
    read_.uses_variables = true;
    if (const auto* found = find(name))
      return found->text;
    if (name.starts_with("BASH") || std::ranges::count(kept_by_bash, name) > 0)
      give_up("a variable of bash");
    read_.misses_variable = true;
    return variables_ == nullptr ? std::optional<std::string>{"1"} : std::nullopt;
  }

  void read_assignment(std::size_t length) {
    const std::string name{rest_.substr(0, length)};
    rest_.remove_prefix(length);
    const auto* old = find(name);
    const bool is_exported = exports_ || (old != nullptr && old->is_exported);
    if (take("=")) {
      read_word(false);
      read_.assignments[name] = {std::exchange(word_, {}).value_or(""), is_exported};
    } else if (old != nullptr && (rest_.empty() || is_blank(rest_[0]))) {
      read_.assignments.try_emplace(name, old->text, true);
    } else {
      give_up("an export without a value");
    }
  }

  void add(std::string_view text) {
    word_ = std::move(word_).value_or("").append(text);
    if (word_->size() > max_word_bytes)
      give_up("a very long word");
  }

  void end_word() {
    if (word_)
      read_.words.push_back(*std::exchange(word_, {}));
  }

  void add_expansion(std::string_view text, bool splits) {
    for (const char letter : text)
      splits&& is_blank(letter) ? end_word() : add({&letter, 1});
  }

  /// An assignment's value is not split, and stays in `word_`.
  void read_word(bool splits) {
    const bool is_first = splits && read_.words.empty();
    while (goes_on() && !is_blank(rest_[0]) && rest_ != ";") {
      const char letter = next();
      if (letter == '\'') {
        const auto end = rest_.find('\'');
        if (end == std::string_view::npos)
          return give_up("a ' is not closed", true);
        add(rest_.substr(0, end));
        rest_.remove_prefix(end + 1);
      } else if (letter == '"') {
        add(read_until('"', 0));
      } else if (letter == '\\' && !rest_.empty()) {
        add(std::string(1, next()));
      } else if (letter == '$') {
        add_expansion(read_expansion(0), splits);
      } else if (const auto cause = meaning_of(letter); !cause.empty()) {
        give_up(cause);
      } else {
        add({&letter, 1});
      }
    }
    if (splits)
      end_word();
    if (is_first && read_.uses_variables)
      give_up("a command in a variable");
  }

  std::string_view meaning_of(char letter) const {
    const auto braced = rest_.substr(0, rest_.find_first_of("} \t"));
    return std::string_view{"|&;"}.contains(letter)  ? "several commands"
           : std::string_view{"<>"}.contains(letter) ? "a redirection"
           : std::string_view{"()"}.contains(letter) ? "parentheses"
           : letter == '`'                           ? "the output of a command"
           : letter == '~' && !word_                 ? "a home directory"
           : letter == '{' && (braced.contains(',') || braced.contains("..")) ? "a brace expansion"
                                                                              : "";
  }

  /// The inside of "...", of ${NAME:-...} or of $((...)), and its end.
  std::string read_until(char end, int depth) {
    std::string text;
    for (int open = 0; goes_on();) {
      const char letter = next();
      if (letter == end && open == 0)
        return text;
      if (end == ')')
        open += letter == '(' ? 1 : letter == ')' ? -1 : 0;
      const bool is_before_quote = end == '"' && rest_.substr(0, 1).find_first_of("\"'") == 0;
      if (letter == '$' && !is_before_quote)
        text += read_expansion(depth + 1);
      else if (letter == '`' || depth > max_depth || text.size() > max_word_bytes ||
               (end != '"' && std::string_view{"\"'\\"}.contains(letter)))
        give_up("a nested expansion");
      else if (letter == '\\' && !rest_.empty() && std::string_view{"$`\"\\"}.contains(rest_[0]))
        text += next();
      else
        text += letter;
    }
    give_up(end == '"' ? "a \" is not closed" : "an expansion is not closed", true);
    return text;
  }

  std::string read_arithmetic(int depth) {
    const auto expression = read_until(')', depth);
    const auto total =
        calculate(expression, [&](auto name) { return value_of(name).value_or(""); });
    if (!take(")") || !total)
      give_up("more than simple arithmetic");
    return std::to_string(total.value_or(0));
  }

  /// After the $.
  std::string read_expansion(int depth) {
    if (depth >= max_depth)
      give_up("a nested expansion");
    if (take("(("))
      return read_arithmetic(depth);
    const bool is_braced = take("{");
    const auto name = rest_.substr(0, name_length(rest_));
    rest_.remove_prefix(name.size());
    if (name.empty()) {
      if (is_braced || rest_.find_first_of("([\"'@*#?$!-0123456789") == 0)
        give_up(rest_.starts_with('(') ? "the output of a command" : "a special expansion");
      return "$";
    }
    const auto found = value_of(name);
    if (!is_braced || take("}"))
      return found.value_or("");
    const bool counts = take(":") ? found && !found->empty() : found.has_value();
    const bool is_default = take("-");
    if (!is_default && !take("+"))
      give_up("a special expansion");
    const auto other = read_until('}', depth);
    return is_default == counts ? found.value_or("") : other;
  }

  std::string_view rest_;
  const shell_variables* variables_;
  bool exports_ = false;
  std::optional<std::string> word_;
  simple_command read_;
};

}  // namespace

std::string text_of(const shell_variables& variables, std::string_view name) {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : found->second.text;
}

simple_command read_command(std::string_view text, const shell_variables* variables) {
  return command_reader{trim(text), variables}.read();
}

std::string shell_quoted(std::string_view text) {
  std::string word = "'";
  for (const char letter : text)
    letter == '\'' ? word += "'\\''" : word += letter;
  return word + "'";
}

std::size_t name_length(std::string_view text) {
  std::size_t length = 0;
  for (const unsigned char letter : text) {
    if (std::isalpha(letter) == 0 && letter != '_' && (length == 0 || std::isdigit(letter) == 0))
      break;
    ++length;
  }
  return length;
}

}  // namespace muster
