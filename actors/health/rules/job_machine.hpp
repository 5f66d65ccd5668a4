// One job's actor between its hooks and the journal. It has one update in the journal at a time, so
// the ten thousand prologs of a large job share a few commits.
#pragma once

#include "actors/health/rules/job_changes.hpp"

namespace muster::health {

/// A hook has run, or the scheduler has listed the job.
struct job_told {
  job_news news;
  /// Comes back in the answer.
  std::uint64_t ticket = 0;
};
/// The outcome of the update: whether the job is running.
struct job_stored {
  result<bool> is_running;
};
using job_input = std::variant<job_told, job_stored>;

struct job_answer {
  std::vector<std::uint64_t> tickets;
  result<bool> is_running;
};

class job_machine {
 public:
  struct effects {
    std::optional<job_answer> answer;
    /// For `record_job`, unless it is empty.
    std::vector<job_news> store;
  };

  effects handle(job_input input);

 private:
  std::vector<job_told> waiting_;
  std::vector<std::uint64_t> storing_;
};

}  // namespace muster::health
