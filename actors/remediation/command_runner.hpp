// Runs the site's commands, each on a thread of its own. A command leaves its process id in a file,
// by which the next hub finds it if this one is killed.
#pragma once

#include <list>
#include <thread>

#include "actors/remediation/rules/batches.hpp"
#include "actors/support/subsystem.hpp"

namespace muster::remediation {

class command_runner {
 public:
  static constexpr std::size_t kept_output_bytes = 64 << 10;
  static constexpr std::size_t flood_bytes = 4 << 20;

  explicit command_runner(const hub_context& hub)
      : hub_{hub}, folder_{hub.config.data_dir + "/commands"} {}

  /// Calls `lingers` with true for each command of an earlier hub that is still running, and later
  /// with false once it has ended, or was ended at its timeout.
  result<> start(const std::function<void(const stored_batch&, bool)>& lingers);
  /// Ends the commands that are running. Their batches are not answered.
  void stop();

  /// Any thread may call it.
  void run(stored_batch batch, std::function<void(batch_result)> done);

 private:
  struct worker {
    std::atomic<bool> has_ended = false;
    std::jthread thread;
  };

  void aside(std::function<void(const std::stop_token&)> work);
  batch_result execute(const stored_batch& batch, const std::stop_token& stop) const;
  std::string mark_of(std::uint64_t batch) const { return fmt::format("{}/{}", folder_, batch); }
  bool is_running(std::uint64_t batch, int pid) const;

  const hub_context& hub_;
  std::string folder_;
  std::mutex mutex_;
  bool is_stopped_ = false;
  std::list<worker> workers_;
};

}  // namespace muster::remediation
