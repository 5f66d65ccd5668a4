// Runs this node's health checks. Between runs it has no thread, except any that is stuck in the
// kernel; such a thread holds up neither the next run nor the destructor.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "config/checks/shell_words.hpp"
#include "messages/checks.hpp"
#include "messages/error.hpp"

namespace muster::agent {

struct host;
struct check_setup;

class checker {
 public:
  /// `state_dir` may be empty. `root` is a prefix for /proc, /sys, /dev and /etc. Until it is
  /// configured, it has the default file.
  checker(std::string hostname, std::string state_dir, std::string root = "");

  /// A bad config is refused, and the old one stays in force. Thread-safe against `run`; cheap when
  /// the files are unchanged.
  result<> configure(const std::vector<check_file>& files);

  /// Blocks, at most for the files' `longest_run`; may be called from several threads at once. One
  /// result for every check that applies to this host and ran, passed ones too, in file order.
  /// Memory does not run while Application fails, and so runs when Application passes in a request
  /// for only that.
  std::vector<check_result> run(const check_request& request);

  /// For shutting down: ends the commands, and has every run return within a moment, for good.
  void stop();

  /// Before any run, where there is no hub: LBNL's files start with these variables, MARK_OFFLINE
  /// changes no action, and no check sees the process `twin`.
  void stand_alone(shell_variables variables, int twin);

 private:
  std::shared_ptr<host> host_;
  std::optional<shell_variables> own_variables_;
  std::mutex guard_;
  std::shared_ptr<check_setup> setup_;
};

}  // namespace muster::agent
