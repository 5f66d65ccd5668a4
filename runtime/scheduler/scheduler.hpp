// All that the hub asks of a job scheduler. Every call blocks, for a limited time.
#pragma once

#include <memory>
#include <stop_token>

#include "messages/error.hpp"
#include "messages/jobs.hpp"

namespace muster {

class scheduler {
 public:
  virtual ~scheduler() = default;

  /// Both lists are whole, or an error.
  virtual result<std::vector<scheduler_node>> nodes() = 0;
  /// Those that have nodes, and those that had some a short while ago.
  virtual result<std::vector<scheduler_job>> jobs() = 0;
  virtual result<> drain(const std::vector<std::string>& names, const std::string& reason) = 0;
  virtual result<> resume(const std::vector<std::string>& names) = 0;
};

struct slurm_options {
  /// The folder of sinfo, squeue and scontrol. Empty for PATH.
  std::string programs;
  /// Empty for Slurm's own choice.
  std::string config_file;
  /// Ends the call that is running.
  std::stop_token stop;
};

std::unique_ptr<scheduler> make_slurm(slurm_options options);

}  // namespace muster
