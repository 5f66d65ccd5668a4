#include "config/checks/arithmetic.hpp"

#include <cctype>
#include <cerrno>
#include <cstdlib>

#include "messages/text.hpp"

namespace muster {
namespace {

constexpr int max_depth = 32;

struct calculator {
  std::string_view rest;
  const std::function<std::string(std::string_view)>& value_of;
  bool is_sound = true;

  bool take(char sign) {
    rest = trim(rest);
    const bool is_there = is_sound && rest.starts_with(sign);
    rest.remove_prefix(is_there ? 1 : 0);
    return is_there;
  }

  void need(bool holds) { is_sound = is_sound && holds; }

  std::int64_t factor(int depth) {
    need(depth < max_depth);
    if (take('(')) {
      const auto inner = sum(depth + 1);
      need(take(')'));
      return inner;
    }
    std::int64_t number = 0;
    if (take('-')) {
      need(!__builtin_sub_overflow(0, factor(depth + 1), &number));
      return number;
    }
    std::size_t length = 0;
    while (length < rest.size() &&
           (std::isalnum(static_cast<unsigned char>(rest[length])) != 0 || rest[length] == '_'))
      ++length;
    need(length > 0);
    if (!is_sound)
      return 0;
    const auto word = rest.substr(0, length);
    rest.remove_prefix(length);
    const auto digits = word[0] <= '9' ? std::string{word} : value_of(word);
    char* end = nullptr;
    errno = 0;
    number = std::strtoll(digits.c_str(), &end, 0);
    need(*end == '\0' && errno == 0);
    return number;
  }

  std::int64_t product(int depth) {
    for (auto total = factor(depth);;) {
      if (take('*')) {
        need(!__builtin_mul_overflow(total, factor(depth), &total));
      } else if (const bool divides = take('/'); divides || take('%')) {
        const auto divisor = factor(depth);
        need(divisor > 0);
        total = !is_sound ? 0 : divides ? total / divisor : total % divisor;
      } else {
        return total;
      }
    }
  }

  std::int64_t sum(int depth) {
    for (auto total = product(depth);;) {
      if (take('+'))
        need(!__builtin_add_overflow(total, product(depth), &total));
      else if (take('-'))
        need(!__builtin_sub_overflow(total, product(depth), &total));
      else
        return total;
    }
  }
};

}  // namespace

std::optional<std::int64_t> calculate(
    std::string_view expression, const std::function<std::string(std::string_view)>& value_of) {
  calculator reader{expression, value_of, !expression.contains("--")};
  const auto total = reader.sum(0);
  return reader.is_sound && reader.rest.empty() ? std::optional{total} : std::nullopt;
}

}  // namespace muster
