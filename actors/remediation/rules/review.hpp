// Takes one node's requests as far as they can go without an action, and says where they stand.
// Everything that may have changed a node's prospects leads to a review, and so does a restart.
//
// Invariant: only the first of a node's requests moves, and none while a batch runs on the node.
#pragma once

#include "config/settings.hpp"
#include "storage/lock_table.hpp"
#include "storage/power_operations.hpp"
#include "storage/repair_queue.hpp"

namespace muster::remediation {

/// What stays the same while the hub runs.
struct repair_rules {
  action_table actions;
  remediation_settings limits;
  std::chrono::milliseconds grace{};
  std::function<storage::own_host()> own_host;
  std::function<result<storage::stored_operation>(storage::transaction&, power_operation)>
      begin_power;
  std::function<void(storage::transaction&, std::uint64_t, const std::string&)> cancel_power;
  /// An automatic request waits until its failure has been compared with others.
  bool awaits_grouping = false;
};

struct standing {
  /// `wants_budget` is for an automatic request that has no other obstacle.
  enum class kind { idle, blocked, wants_budget, ready, acting, booting, recovering };

  std::string node;
  kind what = kind::idle;
  std::uint64_t request = 0;
  /// It holds the node, and so counts against the budget.
  bool is_admitted = false;
  /// For `ready`.
  std::string action;
  std::string partition;
  /// The number of the step, or for `acting` of the batch.
  std::uint64_t step = 0;
  /// For `idle`: an action has left it out of service.
  bool is_held = false;
};

/// One transaction's work on the queue.
class reviewer {
 public:
  reviewer(storage::transaction& change, const repair_rules& rules, timestamp now);

  /// `has_budget` admits an automatic request, and `is_overdue` ends the wait for a boot.
  standing review(const std::string& node, bool has_budget = false, bool is_overdue = false);

  /// Makes the event with which the request was last written the cause of those that follow.
  void follow(std::uint64_t request);

  storage::transaction& change;
  const repair_rules& rules;
  const timestamp now;

 private:
  struct subject;

  /// Each returns nothing if the request has moved, and is to be looked at again.
  std::optional<standing> advance(subject& one, bool has_budget, bool is_overdue);
  std::optional<standing> await_boot(subject& one, bool is_overdue);
  std::optional<standing> admit(subject& one, bool has_budget);
  bool skip_dump(subject& one);
  void finish(subject& one);
  void conclude(subject& one);
  std::string obstacle_to(const subject& one);
  void close(subject& one, request_status status, const std::string& reason);

  storage::own_host host_;
  storage::lock_table locks_;
  bool is_paused_;
  bool is_tripped_;
};

}  // namespace muster::remediation
