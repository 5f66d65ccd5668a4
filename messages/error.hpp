// The two kinds of failure: an error value for what the world does, and `ensure` for our own bugs.
#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace muster {

/// Decides the HTTP status and the exit status.
enum class error_kind { invalid, not_found, conflict, unauthorized, forbidden, unavailable };

struct error {
  error_kind kind = error_kind::invalid;
  /// For a person: names the thing, the operation and the cause. One fault a line.
  std::string message;
};

template <class T = void>
using result = std::expected<T, error>;

template <class... Args>
std::unexpected<error> fail(error_kind kind, fmt::format_string<Args...> text, Args&&... args) {
  return std::unexpected{error{kind, fmt::format(text, std::forward<Args>(args)...)}};
}

/// Bad input.
template <class... Args>
std::unexpected<error> fail(fmt::format_string<Args...> text, Args&&... args) {
  return fail(error_kind::invalid, text, std::forward<Args>(args)...);
}

/// Hands on the error of a failed result as the error of another type of result.
template <class T>
std::unexpected<error> pass(const result<T>& failed) {
  return std::unexpected{failed.error()};
}

[[noreturn]] void broken_invariant(std::string_view invariant);

/// Stops the process, in release builds too. Outside input never decides `holds`.
inline void ensure(bool holds, std::string_view invariant) {
  if (!holds)
    broken_invariant(invariant);
}

}  // namespace muster
