// Keeps the scheduler in step, on a thread of its own. Every pass compares all of its nodes with
// the store, so the first one after an outage on either side is like any other.
#pragma once

#include <condition_variable>
#include <thread>

#include "actors/health/rules/supervision.hpp"
#include "actors/support/subsystem.hpp"
#include "runtime/scheduler/scheduler.hpp"

namespace muster::health {

class scheduler_keeper {
 public:
  /// The scheduler is asked no more often than this, however often holds change.
  static constexpr std::chrono::milliseconds shortest_pause{200};
  static constexpr std::chrono::seconds pause_after_failure{5};
  static constexpr std::chrono::milliseconds listing_life{500};

  explicit scheduler_keeper(const hub_context& hub) : hub_{hub} {}

  /// Does nothing if the site has no scheduler.
  void start(std::function<void(jobs_differ)> differs);
  void stop() { thread_ = {}; }

  // Any thread may call these, and none blocks.

  void holds_changed();
  /// Calls `then` after a pass that begins later, whether or not that succeeds.
  void await_pass(std::function<void()> then);
  /// Why the last pass failed.
  std::string fault() const;

 private:
  void run(const std::stop_token& stop);
  result<> keep_drains(scheduler& other);
  result<> keep_jobs(scheduler& other) const;

  const hub_context& hub_;
  std::function<void(jobs_differ)> jobs_differ_;
  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  bool is_due_ = false;
  std::vector<std::function<void()>> waiting_;
  std::string fault_;
  std::jthread thread_;
};

}  // namespace muster::health
