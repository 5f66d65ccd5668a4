// Keeps the records of failures and incidents true.
//
// Invariant: a failure is stored in the same commit as its grouping, so whoever sees it also sees
// whether an incident suspends the node's reboots.
#pragma once

#include "actors/incidents/rules/census.hpp"
#include "messages/api.hpp"
#include "storage/writer.hpp"

namespace muster::incidents {

struct grouping_terms {
  /// Failures with no longer gap between them may be one incident.
  std::chrono::microseconds window = std::chrono::minutes{2};
  bool suspends_reboots = true;
};

/// Where something has changed that may begin or end a failure.
struct agenda {
  bool everywhere = false;
  /// Nodes and controllers.
  std::set<std::string> places;

  void note(const std::vector<storage::record_change>& changes);
  bool empty() const { return !everywhere && places.empty(); }
};

/// The nodes whose failures are recent, which spares each pass a scan of them all.
using recent_failures = std::set<std::string>;

/// One pass. It returns the next pass's `recent`.
recent_failures review(storage::transaction& change, const agenda& due, recent_failures recent,
                       census& traits, const grouping_terms& terms, timestamp now);

/// A person's word on the call's incident: `acknowledged` or `closed`. Returns its number.
result<std::uint64_t> settle(storage::transaction& change, const api_call& call,
                             incident_status status, timestamp now);

}  // namespace muster::incidents
