// Enumerations by name. An enumeration joins in with a function `names_of(E)` beside it, which
// lists the names in the order of the values.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "messages/text.hpp"

namespace muster {

template <class... Names>
constexpr auto name_list(Names... names) {
  return std::array{std::string_view{names}...};
}

template <class E>
concept named_enum = requires(E choice) { names_of(choice); };

template <named_enum E>
constexpr std::string_view name_of(E choice) {
  return names_of(choice)[static_cast<std::size_t>(choice)];
}

/// Takes a name in any case.
template <named_enum E>
std::optional<E> parse_enum(std::string_view text) {
  const auto names = names_of(E{});
  for (std::size_t index = 0; index < names.size(); ++index)
    if (equal_ignoring_case(names[index], text))
      return static_cast<E>(index);
  return std::nullopt;
}

}  // namespace muster
