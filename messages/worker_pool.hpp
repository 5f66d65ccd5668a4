// Fixed threads for work that may block, which therefore cannot run in an actor.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace muster {

/// The queue's bound is its callers': each has a bounded number of tasks outstanding.
class worker_pool {
 public:
  explicit worker_pool(std::size_t threads);
  ~worker_pool() { stop(); }

  void post(std::function<void()> task);
  /// Waits for the running tasks. Queued and later ones are dropped.
  void stop();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> tasks_;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace muster
