// The threads that run checks. Most checks take microseconds, so one thread takes them in turn, and
// whoever waits adds another when the queue stands still. Threads are never joined, since one may
// be stuck in the kernel for good; a task therefore owns all that it uses. An idle crew has none.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>

#include "tools/agent/checks/finding.hpp"

namespace muster::agent {

using moment = std::chrono::steady_clock::time_point;
inline moment now() {
  return std::chrono::steady_clock::now();
}

class crew : public std::enable_shared_from_this<crew> {
 public:
  /// After its deadline a task has this long to end its command and say so.
  static constexpr std::chrono::milliseconds grace{300};

  struct task;
  using ticket = std::shared_ptr<task>;
  struct report {
    finding found;
    moment::duration took{};
    /// The task has ended, so what it wrote may be read.
    bool is_done = false;
  };

  /// While an earlier task of this key is overdue, the new one times out at once.
  ticket start(std::string key, moment deadline, std::function<finding()> work);
  /// Tasks run only while somebody waits.
  report wait(const ticket& awaited);

  /// Moves every deadline, also those to come, to now.
  void stop();
  std::stop_token stop_token() const { return stop_.get_token(); }

 private:
  void add_worker();
  void work();

  std::mutex guard_;
  std::condition_variable changed_;
  std::deque<ticket> queue_;
  std::vector<ticket> running_;
  std::size_t workers_ = 0;
  moment last_progress_;
  moment stopped_at_ = moment::max();
  std::stop_source stop_;
};

}  // namespace muster::agent
