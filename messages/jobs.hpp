// The scheduler's allocations as they are stored, and the scheduler as the hub sees it.
#pragma once

#include <optional>

#include "messages/checks.hpp"
#include "messages/time.hpp"

namespace muster {

/// One run of a job. Its key sorts the newest first, since ids are used again.
struct job_record {
  static constexpr std::string_view table = "job";

  job_on_node job;
  std::string user;
  /// Nodesets of xnames: all that it has had, and those that it still has.
  std::string nodes;
  std::string running;
  timestamp started;
  std::optional<timestamp> ended;
  bool failed = false;
  /// The scheduler's count of restarts, if a prolog has told it.
  std::uint32_t attempt = 0;

  bool operator==(const job_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("job", self.job);
    field("user", self.user);
    field("nodes", self.nodes);
    field("running", self.running);
    field("started", self.started);
    field("ended", self.ended);
    field("failed", self.failed);
    field("attempt", self.attempt);
  }
};

/// The latest run of a job, under its id.
struct latest_run {
  static constexpr std::string_view table = "job_id";

  std::string key;

  static void fields(auto& self, auto&& field) { field("key", self.key); }
};

/// Under the xname of a node.
struct node_jobs {
  static constexpr std::string_view table = "node_jobs";

  std::vector<job_on_node> running;
  /// They have ended, and the node has yet to be checked.
  std::vector<job_on_node> unchecked;

  bool empty() const { return running.empty() && unchecked.empty(); }
  static void fields(auto& self, auto&& field) {
    field("running", self.running);
    field("unchecked", self.unchecked);
  }
};

struct scheduler_node {
  /// The scheduler's name for it.
  std::string name;
  bool drained = false;
  /// Why it is drained or down, unless the scheduler has only noted a silence by itself.
  std::string reason;
};

struct scheduler_job {
  /// An `ending` job still runs its epilogs.
  enum class phase { running, ending, completed, failed };

  job_on_node job;
  std::string user;
  phase now = phase::running;
  /// A nodeset of the scheduler's names.
  std::string nodes;
};

}  // namespace muster
