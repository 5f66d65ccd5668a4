// All that the health rules can do to the world. The actor provides it, and so do the tests.
#pragma once

#include "actors/health/rules/job_changes.hpp"
#include "actors/health/rules/scratch_machine.hpp"
#include "messages/agent_link.hpp"
#include "messages/hub_clock.hpp"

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
  /// Through the job's actor to that of its scratch, which lives from the first of these until
  /// `end_scratch`.
  virtual void tell_scratch(const std::string& job, scratch_input input) = 0;
  virtual void end_scratch(const std::string& job) = 0;
  /// `then` is called once the scheduler has been told of the holds so far, or could not be.
  virtual void await_scheduler(continuation then) = 0;
  virtual void warn(const std::string& text) = 0;
};

}  // namespace muster::health
