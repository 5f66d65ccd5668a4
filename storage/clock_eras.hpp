// The journal's history of the wall clock. Within an era, time never goes back; a step in either
// direction begins a new era. A clock that was wrong for a while thus spoils no other times.
#pragma once

#include <optional>
#include <vector>

#include "messages/time.hpp"

namespace muster::storage {

struct clock_era {
  timestamp start;
  /// What the clock would have read at the next step. The present era has none.
  std::optional<timestamp> end;
  /// The last event before this era.
  sequence follows = 0;

  static void fields(auto& self, auto&& field) {
    field("start", self.start);
    field("end", self.end);
    field("follows", self.follows);
  }
};

/// The era that a query for `when` means: the latest in which the clock showed that time, or else
/// the latest that began before it. Nothing if `when` is before them all.
inline std::optional<std::size_t> era_of(const std::vector<clock_era>& eras, timestamp when,
                                         timestamp now) {
  std::optional<std::size_t> begun_before;
  for (auto index = eras.size(); index-- > 0;) {
    if (eras[index].start > when)
      continue;
    if (when <= eras[index].end.value_or(now))
      return index;
    if (!begun_before)
      begun_before = index;
  }
  return begun_before;
}

}  // namespace muster::storage
