// Reads all of a store, and holds its parts against each other.
#pragma once

#include "storage/store.hpp"

namespace muster::storage {

struct verdict {
  sequence seq = 0;
  std::uint64_t events = 0;
  std::uint64_t versions = 0;
  /// The first hundred.
  std::vector<std::string> faults;
};

/// The store may be written meanwhile. What comes after the start is not looked at.
verdict verify(const store& source);

}  // namespace muster::storage
