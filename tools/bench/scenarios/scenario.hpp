// Synthetic hours in a synthetic machine, whose true causes of failure are known.
#pragma once

#include <string>
#include <vector>

#include "messages/incidents.hpp"

namespace muster::scenarios {

/// 32 racks of 64 servers in four rows. A feed serves the same half of two neighbouring racks, a
/// management switch 48 nodes in a row and a fabric switch 20, so none follows the racks.
inline constexpr std::size_t machine_nodes = 2048;
inline constexpr std::size_t rack_nodes = 64;

struct shared_thing {
  shared_cause cause;
  /// In order.
  std::vector<std::size_t> nodes;
};

/// Racks, feeds, switches, BIOS versions and DIMM part numbers.
const std::vector<shared_thing>& machine();

struct planted_failure {
  std::size_t node = 0;
  std::chrono::seconds at{};
  bool is_lone = false;
};

struct scenario {
  std::vector<shared_thing> jobs;
  std::vector<shared_thing> causes;
  /// In the order of time, and one at most for a node.
  std::vector<planted_failure> failures;
};

/// One cause, or two within a minute, of which half share nodes. A cause hits a part of its members
/// within 5 to 90 s: 50 to 100% for infrastructure, 40 to 100% for a job, and 10 to 50% for
/// firmware or a part. Beside them 10 to 40 lone nodes fail at any time in the hour.
scenario make_scenario(std::uint64_t seed);

}  // namespace muster::scenarios
