// The actor of a job, and under it the actor of its scratch. Only the sources of actors include
// this.
#pragma once

#include "actors/health/rules/job_machine.hpp"
#include "actors/health/rules/scratch_machine.hpp"
#include "actors/support/actor.hpp"
#include "storage/journal.hpp"

namespace muster::health {

/// From the supervisor: the file system has ended, and its actor can.
struct scratch_over {};
/// From the job's actor to itself: a scratch actor that has failed may be started again.
struct pause_over {};
using job_actor_input = std::variant<job_input, scratch_input, scratch_over, pause_over>;
using job_actor = actor_of<job_actor_input>;

/// The functions send to the supervisor.
struct job_services {
  storage::journal* journal = nullptr;
  const scratch_policy* site = nullptr;
  std::function<void(job_answer)> answer;
  std::function<void(scratch_says)> say;
};

job_actor spawn_job(caf::actor_system& system, job_services services);

}  // namespace muster::health
