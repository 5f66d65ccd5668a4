#include "actors/health/scheduler_keeper.hpp"

#include "actors/health/rules/drains.hpp"
#include "actors/support/pause.hpp"

namespace muster::health {

void scheduler_keeper::start(std::function<void(jobs_differ)> differs) {
  jobs_differ_ = std::move(differs);
  if (hub_.config.slurm.enabled)
    thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
}

void scheduler_keeper::holds_changed() {
  const std::scoped_lock lock{mutex_};
  is_due_ = true;
  wake_.notify_one();
}

void scheduler_keeper::await_pass(std::function<void()> then) {
  if (!hub_.config.slurm.enabled)
    return then();
  const std::scoped_lock lock{mutex_};
  waiting_.push_back(std::move(then));
  is_due_ = true;
  wake_.notify_one();
}

std::string scheduler_keeper::fault() const {
  const std::scoped_lock lock{mutex_};
  return fault_;
}

void scheduler_keeper::run(const std::stop_token& stop) {
  using clock = std::chrono::steady_clock;
  const auto& config = hub_.config.slurm;
  const auto other = make_slurm({config.programs, config.config_file, stop});
  auto next_full_pass = clock::now();
  do {
    std::unique_lock lock{mutex_};
    wake_.wait_until(lock, stop, next_full_pass, [this] { return is_due_; });
    is_due_ = false;
    const auto waiting = std::exchange(waiting_, {});
    lock.unlock();
    auto done = storage::guarded([&] { return keep_drains(*other); });
    for (const auto& then : waiting)
      then();
    if (clock::now() >= next_full_pass) {
      if (auto listed = storage::guarded([&] { return keep_jobs(*other); }); done)
        done = std::move(listed);
      next_full_pass = clock::now() + config.interval;
    }
    if (!done)
      next_full_pass = std::min(next_full_pass, clock::now() + pause_after_failure);
    lock.lock();
    const auto now = done ? "" : done.error().message;
    if (std::exchange(fault_, now) != now && !stop.stop_requested())
      done ? log::info("Slurm is in step again") : log::warn("Slurm is not in step: {}", now);
  } while (pause(stop, shortest_pause));
}

/// Slurm cannot compare and set, and a person's drain between our listing and our order would be
/// lost. So a listing that has grown old is made again. No order is left to the next pass, since
/// epilogs are answered after this one.
result<> scheduler_keeper::keep_drains(scheduler& other) {
  drain_orders orders;
  instant good_until;
  const auto list = [&]() -> result<> {
    const auto listed = other.nodes();
    if (!listed)
      return pass(listed);
    good_until = std::chrono::steady_clock::now() + listing_life;
    orders = compare_drains(hub_.store.latest(), *listed);
    return {};
  };
  if (auto listed = list(); !listed)
    return listed;
  auto outcome = orders.resume.empty() ? result<>{} : other.resume(orders.resume);
  const auto first_orders = orders.drain;
  for (const auto& [reason, first_names] : first_orders) {
    if (std::chrono::steady_clock::now() > good_until)
      if (auto listed = list(); !listed)
        return listed;
    if (const auto due = orders.drain.find(reason); due != orders.drain.end())
      if (auto drained = other.drain(due->second, reason); !drained)
        outcome = std::move(drained);
  }
  return outcome;
}

result<> scheduler_keeper::keep_jobs(scheduler& other) const {
  const auto asked = storage::wall_clock();
  const auto asked_after = hub_.store.latest().seq();
  const auto listed = other.jobs();
  if (!listed)
    return pass(listed);
  jobs_differ found{compare_jobs(hub_.store.latest(), *listed, asked, asked_after)};
  for (const auto& one : *listed)
    if (one.now == scheduler_job::phase::ending)
      found.ending.push_back(one.job.id);
  if (!found.news.empty() || !found.ending.empty())
    jobs_differ_(std::move(found));
  return {};
}

}  // namespace muster::health
