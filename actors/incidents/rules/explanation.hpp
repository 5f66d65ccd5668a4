// Which shared causes best explain a set of failures.
//
// A model gives each chosen cause its own rate of failure, and all other nodes one more. Causes are
// added and dropped while that makes the failures more likely, and each has a price, so
// that a coincidence among thousands of candidates does not count. A cause therefore gains by
// covering many failures, and by having few members that are well.
#pragma once

#include <cstdint>
#include <vector>

#include "messages/incidents.hpp"

namespace muster::incidents {

/// A node's place in the plan.
using node_id = std::uint32_t;

struct failure {
  node_id node = 0;
  timestamp since;
  symptom sign = symptom::checks;
  std::uint64_t incident = 0;
};

struct candidate {
  shared_cause cause;
  /// In order.
  std::vector<node_id> members;
};

struct field {
  /// Of two with the same members and equal standing, the later is the narrower.
  std::vector<candidate> candidates;
  /// All that were looked at, with those that have too few failures to be listed.
  std::size_t considered = 0;
  /// The nodes that could fail.
  std::size_t population = 0;
};

struct group {
  shared_cause cause;
  std::vector<shared_cause> alternatives;
  std::size_t members = 0;
  std::vector<failure> failures;
  /// The incident that it continues, or 0 for a new one.
  std::uint64_t incident = 0;
};

inline constexpr std::size_t min_failures = 3;
inline constexpr std::size_t max_causes = 48;

/// A node is in `failures` once at most. Those in no group are unrelated. Each group continues the
/// incident from which it has most failures, unless a larger share of that went to another.
std::vector<group> explain(const std::vector<failure>& failures, const field& known);

/// Whether rebooting the group's nodes is in vain, or harmful, until the cause is mended.
bool is_infrastructure(const group& found);

}  // namespace muster::incidents
