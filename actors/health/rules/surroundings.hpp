// All that the health rules can do to the world. The actor provides it, and so do the tests.
#pragma once

#include <algorithm>

#include "actors/health/rules/job_changes.hpp"
#include "messages/agent_link.hpp"

namespace muster::health {

/// Every `then` is called later, as a message of its own.
class surroundings {
 public:
  using decision = std::function<result<>(storage::transaction&)>;
  using continuation = std::function<void(const result<>&)>;

  virtual ~surroundings() = default;

  virtual void send(const std::string& node, const std::string& peer,
                    const hub_message& message) = 0;
  /// News of the records that it has changed comes before `then`.
  virtual void commit(std::string by, decision decide, continuation then) = 0;
  /// To the job's actor. `then` is called once it is stored.
  virtual void tell_job(job_news news, continuation then) = 0;
  /// `then` is called once the scheduler has been told of the holds so far, or could not be.
  virtual void await_scheduler(continuation then) = 0;
  virtual void warn(const std::string& text) = 0;
};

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

}  // namespace muster::health
