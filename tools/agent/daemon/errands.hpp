// What the hub has ordered, each on a thread that lasts no longer than the work.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <stop_token>

#include "messages/agent_link.hpp"
#include "runtime/process/descriptor.hpp"
#include "tools/agent/checks/checker.hpp"

namespace muster::agent {

struct errand_options {
  std::string hostname;
  std::string state_dir;
  /// The node's own files, which are read again for every run.
  std::vector<std::string> check_files;
  bool allow_exec = false;
};

/// Its threads share it, so one that is stuck never holds up the agent's end.
class errands : public std::enable_shared_from_this<errands> {
 public:
  static constexpr int max_running = 32;

  /// Fails if the node's own files are bad or missing.
  static result<std::shared_ptr<errands>> make(errand_options options);

  void begin(check_order order);
  void begin(const exec_order& order);

  /// From any thread.
  void hand_in(agent_message message);
  /// Readable while there is something to `collect`.
  int descriptor() const { return news_.get(); }
  std::vector<agent_message> collect();
  /// Ends the commands that are running.
  void stop();

 private:
  explicit errands(errand_options options);

  bool run_aside(std::function<agent_message()> work);
  result<std::vector<check_file>> own_files() const;
  check_report check(const check_order& order);
  exec_report execute(const exec_order& order) const;

  errand_options options_;
  checker checker_;
  muster::descriptor news_;
  std::stop_source stop_;
  std::atomic<int> running_ = 0;
  std::mutex mutex_;
  std::vector<check_file> hub_files_;
  /// The last that were good.
  std::vector<check_file> own_files_;
  /// As they were at the last run.
  std::vector<check_file> own_files_run_;
  std::vector<agent_message> finished_;
};

}  // namespace muster::agent
