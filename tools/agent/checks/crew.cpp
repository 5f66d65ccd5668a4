#include "tools/agent/checks/crew.hpp"

#include <algorithm>
#include <thread>

namespace muster::agent {
namespace {

constexpr std::chrono::milliseconds standstill{2};

finding attempt(const std::function<finding()>& work) {
  try {
    return work();
  } catch (const inconclusive& cause) {
    return cause.found;
  } catch (const std::bad_alloc&) {
    return unknown("out of memory");
  }
}

}  // namespace

struct crew::task {
  std::string key;
  moment deadline;
  std::function<finding()> work;
  moment began = now();
  std::optional<report> ended;
  bool is_awaited = false;
};

crew::ticket crew::start(std::string key, moment deadline, std::function<finding()> work) {
  auto added = std::make_shared<task>(std::move(key), deadline, std::move(work));
  const std::lock_guard lock{guard_};
  const auto is_stuck = [&](const ticket& old) {
    return old->key == added->key && old->deadline + grace <= added->began;
  };
  if (std::ranges::any_of(running_, is_stuck))
    added->ended = {timed_out("timed out, and is still stuck")};
  else if (stop_.stop_requested())
    added->ended = {timed_out("stopped")};
  else if (deadline <= added->began)
    added->ended = {timed_out("not started, as earlier lines have used up the time")};
  else
    queue_.push_back(added);
  return added;
}

crew::report crew::wait(const ticket& awaited) {
  std::unique_lock lock{guard_};
  awaited->is_awaited = true;
  while (!awaited->ended) {
    const auto limit = std::min(awaited->deadline, stopped_at_) + grace;
    if (now() >= limit) {
      std::erase(queue_, awaited);
      const auto allowed = awaited->deadline - awaited->began;
      return {timed_out(fmt::format("timed out after {} s",
                                    std::chrono::round<std::chrono::seconds>(allowed).count())),
              now() - awaited->began};
    }
    // One that waits for a processor is not helped by another.
    const bool are_all_busy = workers_ == running_.size();
    if (!queue_.empty() && are_all_busy && (workers_ == 0 || now() >= last_progress_ + standstill))
      add_worker();
    changed_.wait_until(lock, queue_.empty() ? limit : now() + standstill);
  }
  return *awaited->ended;
}

void crew::stop() {
  stop_.request_stop();
  const std::lock_guard lock{guard_};
  stopped_at_ = std::min(stopped_at_, now());
  changed_.notify_all();
}

void crew::add_worker() {
  last_progress_ = now();
  try {
    std::thread{[self = shared_from_this()] { self->work(); }}.detach();
    ++workers_;
  } catch (const std::system_error&) {
    // The node is out of threads. The next standstill tries again.
    return;
  }
}

void crew::work() {
  std::unique_lock lock{guard_};
  while (!queue_.empty()) {
    const auto taken = running_.emplace_back(std::move(queue_.front()));
    queue_.pop_front();
    last_progress_ = now();
    lock.unlock();
    auto found = attempt(std::exchange(taken->work, {}));
    lock.lock();
    taken->ended = {std::move(found), now() - taken->began, true};
    std::erase(running_, taken);
    if (taken->is_awaited)
      changed_.notify_all();
  }
  --workers_;
}

}  // namespace muster::agent
