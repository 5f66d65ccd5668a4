// How both of the agent's programs end.
#pragma once

#include "messages/error.hpp"
#include "messages/text.hpp"

namespace muster::agent {

/// Prints the error, if there is one.
inline int exit_status_of(const result<>& ended) {
  if (ended)
    return 0;
  for (const auto line : split(ended.error().message, '\n'))
    fmt::print(stderr, "muster: {}\n", printable(line));
  return ended.error().kind == error_kind::invalid ? 2 : 1;
}

}  // namespace muster::agent
