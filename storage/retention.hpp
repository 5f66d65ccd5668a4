// Forgetting the distant past. A horizon is committed first, and then what lies before it is taken
// away in commits of its own, so a standby follows and a crash leaves only more than is needed.
// Invariant: every snapshot from the horizon on reads as it always did.
#pragma once

#include <stop_token>

#include "storage/store.hpp"

namespace muster::storage {

class journal;

struct retention_record {
  static constexpr std::string_view table = "retention";
  static constexpr std::string_view key = "store";

  /// The earliest event as of which the store is whole.
  sequence horizon = 0;
  /// The horizon up to which all has been taken away.
  sequence swept = 0;

  static void fields(auto& self, auto&& field) {
    field("horizon", self.horizon);
    field("swept", self.swept);
  }
};

/// 0 if nothing has ever been pruned.
sequence horizon_of(const store& source);

/// The last event that is at least so old. A step of the clock makes nothing older.
sequence last_event_older_than(const store& source, std::chrono::microseconds age, timestamp now);

/// Blocks until it is done or stopped. A horizon never moves back.
result<> prune(const store& source, journal& writes, sequence horizon, const std::stop_token& stop);

}  // namespace muster::storage
