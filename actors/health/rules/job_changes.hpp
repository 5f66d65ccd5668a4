// What hooks and the scheduler's listings do to the record of a job. Both may be late, repeated or
// missing.
#pragma once

#include "storage/node_health.hpp"

namespace muster::health {

struct job_news {
  enum class kind { started, ended };

  kind what = kind::started;
  job_on_node job;
  std::string user;
  /// Xnames. A hook speaks for its own node, and the scheduler for the whole job.
  std::vector<std::string> nodes;
  bool from_scheduler = false;
  bool failed = false;
  /// When the hook ran, or the scheduler was asked.
  timestamp time;
  /// The nodes on which it ends owe checks.
  bool wants_checks = false;
  std::uint32_t attempt = 0;
  /// The journal's end when the scheduler was asked. What the store has learnt since is newer than
  /// its answer, whatever the clock has done.
  sequence asked_after = 0;
};

/// All the news is of one job. Returns whether that is running afterwards.
bool record_job(storage::transaction& change, const std::vector<job_news>& news);

/// What a listing that was begun at `time`, after the event `asked_after`, has to tell the store.
std::vector<job_news> compare_jobs(const storage::snapshot& view,
                                   const std::vector<scheduler_job>& listed, timestamp time,
                                   sequence asked_after);

/// The xnames of the planned nodes among the scheduler's names.
std::vector<std::string> planned_nodes(const storage::plan_index& plan, std::string_view names);

}  // namespace muster::health
