// Walks the syntax of JSON without building values.
#include "config/json_outline.hpp"

#include <algorithm>

#include "messages/text.hpp"
#include "messages/value.hpp"

namespace muster {
namespace {

class walker {
 public:
  explicit walker(std::string_view text) : rest_{text} {}

  json_outline run() {
    if (take_value(0) && peek() != '\0')
      expected("the end of the file");
    outline_.fault_line = line_;
    return std::move(outline_);
  }

 private:
  char peek() {
    for (; !rest_.empty() && std::string_view{" \t\r\n"}.contains(rest_[0]); rest_.remove_prefix(1))
      line_ += rest_[0] == '\n' ? 1 : 0;
    return rest_.empty() ? '\0' : rest_[0];
  }

  bool take(char letter) {
    if (peek() != letter)
      return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool refuse(std::string cause) {
    outline_.fault = std::move(cause);
    return false;
  }

  bool expected(std::string_view what) {
    if (rest_.empty())
      return refuse(fmt::format("the file ends before {}", what));
    const auto found = rest_.substr(0, std::max<std::size_t>(utf8_length(rest_), 1));
    return refuse(fmt::format("expected {}, not '{}'", what, printable(found)));
  }

  bool take_string() {
    bool escapes = false;
    for (std::size_t at = 1; at < rest_.size() && static_cast<unsigned char>(rest_[at]) >= ' ';
         ++at) {
      if (rest_[at] == '\\') {
        escapes = true;
        ++at;
      } else if (rest_[at] == '"') {
        if (escapes && !parse_json(rest_.substr(0, at + 1)))
          return refuse("a string has a bad escape");
        rest_.remove_prefix(at + 1);
        return true;
      }
    }
    return refuse("a string is not closed, or holds a control character");
  }

  bool take_list(char close, std::size_t depth) {
    if (depth + 1 >= max_json_depth)
      return refuse(fmt::format("nesting is limited to {} levels", max_json_depth));
    if (take(close))
      return true;
    do {
      const char first = peek();
      if (depth == 0)
        outline_.entries.push_back({.line = line_});
      else if (depth == 1)
        outline_.entries.back().child_lines.push_back(line_);
      if (close == '}' && first != '"')
        return expected("a name in double quotes");
      if (close == '}' && !(take_string() && (take(':') || expected("':'"))))
        return false;
      if (!take_value(depth + 1))
        return false;
    } while (take(','));
    return take(close) || expected(fmt::format("',' or '{}'", close));
  }

  bool take_value(std::size_t depth) {
    if (take('{'))
      return take_list('}', depth);
    if (take('['))
      return take_list(']', depth);
    if (peek() == '"')
      return take_string();
    const auto word = rest_.substr(0, rest_.find_first_of(",]} \t\r\n"));
    if (!parse_json(word))
      return expected("a value");
    rest_.remove_prefix(word.size());
    return true;
  }

  std::string_view rest_;
  std::size_t line_ = 1;
  json_outline outline_;
};

}  // namespace

json_outline outline_json(std::string_view text) {
  return walker{text}.run();
}

}  // namespace muster
