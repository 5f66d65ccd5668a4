// The time as the rules that watch nodes see it.
#pragma once

#include <algorithm>
#include <utility>

#include "messages/time.hpp"

namespace muster {

/// Deadlines are on `awake`, which stands still while the hub is stalled, so that no node is blamed
/// for that time.
struct hub_clock {
  static constexpr std::chrono::milliseconds longest_step{500};

  void advance(instant steady, timestamp wall_now) {
    awake += std::clamp<instant::duration>(steady - std::exchange(last_, steady), {}, longest_step);
    wall = wall_now;
  }

  instant awake;
  timestamp wall;

 private:
  instant last_;
};

}  // namespace muster
