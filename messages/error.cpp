#include "messages/error.hpp"

#include <cstdio>
#include <cstdlib>

namespace muster {

void broken_invariant(std::string_view invariant) {
  fmt::print(stderr, "internal error: expected that {}\n", invariant);
  std::abort();
}

}  // namespace muster
