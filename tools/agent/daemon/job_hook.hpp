// `muster-agent prolog` and `epilog`: the job's news, its scratch, and the site's own scripts.
//
// Invariant: the status is a failure only if this node is to blame, since the scheduler drains it.
#pragma once

#include "messages/agent_link.hpp"
#include "tools/agent/scratch/notes.hpp"

namespace muster::agent {

struct job_hook_options {
  hook_kind what = hook_kind::prolog;
  std::string state_dir = usual_state_dir;
  /// 0 for the usual time of the kind and the SPEC.
  unsigned seconds = 0;
  unsigned hub_seconds = 30;
  std::string scripts;
  unsigned script_seconds = 60;
  /// For a job that cannot have its scratch through no fault of this node.
  int refusal_status = 0;

  /// For a scheduler other than Slurm, whose variables are read if `job` is empty.
  std::string job;
  std::optional<std::uint32_t> uid;
  std::optional<std::uint32_t> gid;
  std::string user;
  std::string nodes;
  std::optional<std::string> spec;
  bool failed = false;
};

/// Returns the exit status.
int run_job_hook(const job_hook_options& options);

}  // namespace muster::agent
