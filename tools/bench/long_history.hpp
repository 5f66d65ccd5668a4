// Writes a store with a long past, through the journal and in the hub's own record types.
#pragma once

#include <string>
#include <vector>

#include "messages/inventory.hpp"
#include "messages/time.hpp"

namespace muster::bench {

/// What a read of one node at one time must find.
struct known_fact {
  timestamp when;
  std::size_t node = 0;
  state power = state::empty;
  std::string last_dimm_serial;
};

/// Plans and discovers `nodes`, and then changes them at random until there are `events`. Returns a
/// fact for each commit of changes, in the order of time.
std::vector<known_fact> write_history(const std::string& data_dir, std::size_t nodes,
                                      sequence events);

}  // namespace muster::bench
