// The agent's scratch work. Each job's orders run one after the other, on a thread that lasts as
// long as they do. Another watches the daemons for as long as there are any.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>

#include "messages/agent_link.hpp"
#include "tools/agent/scratch/phases.hpp"

namespace muster::agent {

/// Its threads share it, so one that is stuck never holds up the agent's end.
class scratch_keeper : public std::enable_shared_from_this<scratch_keeper> {
 public:
  static constexpr std::chrono::milliseconds watch_interval{500};

  /// `tell` is called from any thread.
  scratch_keeper(scratch_node here, std::function<void(agent_message)> tell)
      : here_{std::move(here)}, tell_{std::move(tell)} {}

  /// One that is running already is not begun again.
  void begin(scratch_order order);
  /// Sends the holdings.
  void survey();
  /// Ends the work in hand with no report. The file systems stay as they are.
  void stop();

 private:
  struct lane {
    /// The first is running.
    std::deque<scratch_order> orders;
    std::stop_source stop;
  };

  bool run_aside(std::function<void()> work);
  void work_on(const std::string& job);
  void start_watch();
  void watch();

  const scratch_node here_;
  const std::function<void(agent_message)> tell_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::map<std::string, lane> lanes_;
  /// The last of each job that has a file system here, for a hub that asks again.
  std::map<std::string, scratch_report> reports_;
  /// Counts the beginnings and ends of orders, during which a look at the daemons means nothing.
  std::uint64_t changes_ = 0;
  bool is_watching_ = false;
  bool is_asked_ = false;
  bool is_stopping_ = false;
};

}  // namespace muster::agent
