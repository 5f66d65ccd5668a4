// Reads a line piece by piece. Blanks between the pieces may be there or not.
#pragma once

#include <algorithm>
#include <charconv>

#include "messages/fabric/model.hpp"

namespace muster::fabric {

struct cursor {
  std::string_view rest;

  void skip_blanks() { rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size())); }

  /// In any case.
  bool take(std::string_view word) {
    skip_blanks();
    const bool is_there = equal_ignoring_case(rest.substr(0, word.size()), word);
    rest.remove_prefix(is_there ? word.size() : 0);
    return is_there;
  }

  /// Moves past the next `word`, if there is one.
  bool seek(std::string_view word) {
    const auto at = rest.find(word);
    rest.remove_prefix(at == rest.npos ? 0 : at + word.size());
    return at != rest.npos;
  }

  /// Fails for one that does not fit.
  template <class T>
  bool number(T& into, int base = 10) {
    base = take("0x") ? 16 : base;
    std::make_unsigned_t<T> read = 0;
    const auto [end, fault] = std::from_chars(rest.data(), rest.data() + rest.size(), read, base);
    if (fault != std::errc{})
      return false;
    into = static_cast<T>(read);
    rest.remove_prefix(end - rest.data());
    return true;
  }

  std::string_view word() {
    skip_blanks();
    const auto found = rest.substr(0, rest.find_first_of(" \t"));
    rest.remove_prefix(found.size());
    return found;
  }
};

/// Calls `visit(line, number)` for each line that is not blank, trimmed.
void for_lines(std::string_view text, const auto& visit) {
  for (std::uint32_t number = 1; !text.empty(); ++number) {
    const auto length = std::min(text.find('\n'), text.size());
    if (const auto line = trim(text.substr(0, length)); !line.empty())
      visit(line, number);
    text.remove_prefix(std::min(length + 1, text.size()));
  }
}

/// Collects the faults of a file that is taken whole or not at all.
class fault_list {
 public:
  explicit fault_list(const std::string& file) : file_{printable(file)} {}

  void add(std::size_t line, std::string_view cause) {
    if (++count_ <= max_shown)
      lines_.push_back(fmt::format("{}:{}: {}", file_, line, printable(cause)));
  }

  result<> outcome() const {
    if (count_ == 0)
      return {};
    return fail("{}{}", join(lines_, "\n"),
                count_ > max_shown ? fmt::format("\nand {} more", count_ - max_shown) : "");
  }

 private:
  static constexpr std::size_t max_shown = 20;

  std::string file_;
  std::vector<std::string> lines_;
  std::size_t count_ = 0;
};

}  // namespace muster::fabric
