// What a run of checks does to a node's health.
//
// Invariant: it places and releases only the hold of `checks_owner`.
#pragma once

#include "messages/actions.hpp"
#include "storage/node_health.hpp"

namespace muster::health {

/// The id of the failure that stands for a silent agent.
inline constexpr std::string_view agent_check = "Agent";

check_result agent_failure(std::string detail);

struct finding {
  /// `skipped` is for a node that has no agent or is off, and changes no health.
  enum class kind { answered, unreachable, skipped };

  std::string node;
  kind what = kind::answered;
  std::vector<check_result> failures;
  /// The ids of the checks that ran. Empty for all.
  std::vector<std::string> only;
  /// Nobody has asked for it but the node's own hold, and it is void if that has gone meanwhile.
  bool is_retry = false;
  timestamp asked;
  std::string round;
  std::uint64_t revision = 0;
  /// What the run has covered.
  std::vector<job_on_node> ended_jobs;
  std::string boot_id;
};

/// It trips when the checks would take more nodes than this out of service within the window.
struct breaker_terms {
  node_limit limit{100, 10};
  std::chrono::microseconds window = std::chrono::minutes{10};
};

struct judging_terms {
  health_policy policy;
  /// A pass also ends the checks' own admindown.
  bool releases_admindown = true;
  timestamp now;
  breaker_terms breaker;
  /// The breaker is closed.
  bool may_hold = true;
};

/// A window that would last longer than any can is over too: the clock has stepped back.
inline bool is_window_over(timestamp until, timestamp now, const health_policy& policy) {
  return now >= until || until > now + policy.suspect_delay + policy.suspect_time;
}

/// What the failures of a node ask for, taken together.
struct sentence {
  bool dump = false;
  bool reboot = false;
  bool die = false;
};

struct judgement {
  health_record record;
  /// Set when the node's second chance is over, or it gets none.
  std::optional<sentence> due;
};

judgement judge(health_record record, const finding& found, const judging_terms& terms);

/// Judges and stores many findings. `seed` draws the nodes that are dumped.
void record_findings(storage::transaction& change, const std::vector<finding>& findings,
                     judging_terms terms, std::uint64_t seed);

/// "Application, Memory": the checks whose action is more than Log.
std::string failing_checks(const std::vector<check_result>& failures);

}  // namespace muster::health
