// Plays scenarios to the hub's own rules, in a real store and on a virtual clock.
#pragma once

#include "tools/bench/scenarios/scenario.hpp"

namespace muster::scenarios {

struct score {
  std::size_t scenarios = 0;
  std::size_t causes = 0;
  /// The true causes that an incident names, or names something with the very same nodes for.
  std::size_t named = 0;
  /// The scenarios in which that holds for all.
  std::size_t wholly_named = 0;
  /// Incidents that name none of the true causes.
  std::size_t false_incidents = 0;
  std::size_t lone = 0;
  std::size_t lone_pulled_in = 0;
};

struct trial {
  score muster;
  /// Three failures in one rack, with no more than the window between them, are an incident.
  score by_rack;
};

/// Every failure shows as the same failed check, so its symptom gives nothing away.
result<trial> play(const std::string& data_dir, std::uint64_t first_seed, std::size_t count);

}  // namespace muster::scenarios
