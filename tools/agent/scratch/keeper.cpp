#include "tools/agent/scratch/keeper.hpp"

#include <algorithm>
#include <thread>

#include "runtime/process/log.hpp"
#include "tools/agent/scratch/daemons.hpp"

namespace muster::agent {

bool scratch_keeper::run_aside(std::function<void()> work) {
  try {
    std::thread{[self = shared_from_this(), work = std::move(work)] { work(); }}.detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void scratch_keeper::begin(scratch_order order) {
  const std::scoped_lock lock{mutex_};
  const auto id = order.plan.id;
  const auto number = order.number;
  if (const auto last = reports_.find(id.job);
      last != reports_.end() && last->second.id == id && last->second.number == number)
    return tell_({.scratch = last->second});
  auto& [orders, stop] = lanes_[id.job];
  if (std::ranges::any_of(orders,
                          [&](auto& one) { return one.plan.id == id && one.number == number; }))
    return;
  // The hub has moved on from whatever is still being started or staged.
  if (!orders.empty() && orders.front().plan.id == id &&
      orders.front().phase < scratch_phase::unmount)
    stop.request_stop();
  orders.push_back(std::move(order));
  if (orders.size() > 1 || run_aside([this, job = id.job] { work_on(job); }))
    return;
  lanes_.erase(id.job);
  tell_({.scratch = scratch_report{id, number, scratch_outcome::fault,
                                   "the agent cannot start a thread"}});
}

void scratch_keeper::work_on(const std::string& job) {
  std::unique_lock lock{mutex_};
  for (auto& [orders, stop] = lanes_[job]; !orders.empty() && !is_stopping_; orders.pop_front()) {
    const auto order = orders.front();
    const auto token = stop.get_token();
    ++changes_;
    lock.unlock();
    auto report = carry_out(here_, order, token);
    lock.lock();
    ++changes_;
    stop = {};
    if (token.stop_requested())
      continue;
    if (report.outcome != scratch_outcome::done)
      log::warn("scratch of job {}, phase {}: {}", job, name_of(order.phase), report.reason);
    if (order.phase > scratch_phase::check && order.phase < scratch_phase::unmount)
      reports_[job] = report;
    else
      reports_.erase(job);
    tell_({.scratch = std::move(report)});
    if (order.phase == scratch_phase::mount)
      start_watch();
  }
  lanes_.erase(job);
  if (is_stopping_)
    wake_.notify_all();
}

void scratch_keeper::survey() {
  const std::scoped_lock lock{mutex_};
  is_asked_ = true;
  start_watch();
  wake_.notify_all();
}

void scratch_keeper::start_watch() {
  is_watching_ = is_watching_ || run_aside([this] { watch(); });
}

void scratch_keeper::watch() {
  std::map<scratch_id, std::string> told;
  std::unique_lock lock{mutex_};
  while (!is_stopping_) {
    const auto before = changes_;
    lock.unlock();
    std::map<scratch_id, std::string> found;
    for (const auto& id : here_.held())
      found[id] = join(daemon_set{here_.directory_of(id)}.dead(), ", ");
    lock.lock();
    if (before != changes_)
      continue;
    // A daemon that is being started or stopped is no news.
    for (const auto& [job, own] : lanes_)
      for (const auto& order : own.orders)
        found[order.plan.id] = told.contains(order.plan.id) ? told[order.plan.id] : "";
    scratch_holdings holdings;
    for (const auto& [id, dead] : found) {
      holdings.held.push_back({id, dead});
      is_asked_ |= dead != told[id];
    }
    told = std::move(found);
    if (std::exchange(is_asked_, false))
      tell_({.holdings = std::move(holdings)});
    if (told.empty())
      break;
    wake_.wait_for(lock, watch_interval, [this] { return is_asked_ || is_stopping_; });
  }
  is_watching_ = false;
}

void scratch_keeper::stop() {
  constexpr std::chrono::milliseconds patience{500};
  std::unique_lock lock{mutex_};
  is_stopping_ = true;
  for (auto& [job, own] : lanes_)
    own.stop.request_stop();
  wake_.notify_all();
  wake_.wait_for(lock, patience, [this] { return lanes_.empty(); });
}

}  // namespace muster::agent
