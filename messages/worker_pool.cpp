#include "messages/worker_pool.hpp"

namespace muster {

worker_pool::worker_pool(std::size_t threads) {
  while (threads_.size() < threads)
    threads_.emplace_back([this] { work(); });
}

void worker_pool::post(std::function<void()> task) {
  {
    const std::scoped_lock lock{mutex_};
    if (stopping_)
      return;
    tasks_.push_back(std::move(task));
  }
  posted_.notify_one();
}

void worker_pool::stop() {
  std::deque<std::function<void()>> dropped;
  {
    const std::scoped_lock lock{mutex_};
    stopping_ = true;
    dropped.swap(tasks_);
  }
  posted_.notify_all();
  threads_.clear();
}

void worker_pool::work() {
  for (;;) {
    std::unique_lock lock{mutex_};
    posted_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    if (stopping_)
      return;
    const auto task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace muster
