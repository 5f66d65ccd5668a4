#include "actors/power/rules/operation_machine.hpp"

#include <algorithm>
#include <utility>

#include "messages/xname.hpp"

namespace muster::power {

operation_machine::operation_machine(const stored_operation& stored, instant now)
    : order_{stored.head.order},
      next_chunk_at_{stored.tasks.empty() ? now : now + order_.stagger()} {
  for (const auto& chunk : stored.schedule.chunks) {
    std::vector<std::string> waiting;
    for (const auto& node : chunk) {
      const auto found = stored.tasks.find(node);
      const auto last = found == stored.tasks.end() ? power_task{} : found->second;
      if (last.outcome)
        continue;
      auto& task = tasks_.emplace(node, order_).first->second;
      if (!last.signal) {
        waiting.push_back(node);
        continue;
      }
      task.on_stored(last, now);
      resting_.emplace(now, node);
    }
    if (!waiting.empty())
      chunks_.push_back(std::move(waiting));
  }
  ask_refresh(stored.tasks);
  if (!stored.head.cancelled.empty())
    on(was_cancelled{stored.head.cancelled}, now);
}

std::vector<operation_effect> operation_machine::take(const operation_input& input, instant now) {
  std::visit([this, now](const auto& told) { on(told, now); }, input);
  advance(now);
  return std::exchange(effects_, {});
}

void operation_machine::on(const power_read& told, instant now) {
  calls_.end(told.node, told.reading.has_value(), now);
  if (gathering_.erase(told.node) > 0)
    gather_until_ = std::min(gather_limit_, now + straggler_time);
  auto& task = tasks_.at(told.node);
  auto move = task.on_reading(told.reading, now);
  const auto* next = std::get_if<power_task>(&move);
  if (!cancelled_.empty() && (next != nullptr ? !next->outcome : !task.is_confirming()))
    move = task.stopped(power_outcome::cancelled, cancelled_);
  follow(told.node, std::move(move), now);
}

void operation_machine::on(const intents_stored& told, instant now) {
  for (const auto& [node, intent] : std::exchange(storing_, {})) {
    auto& task = tasks_.at(node);
    if (const auto found = told.refused.find(node); found != told.refused.end()) {
      follow(node, task.stopped(found->second.outcome, found->second.why), now);
      continue;
    }
    task.on_stored(intent, now);
    calls_.begin(node, now);
    effects_.emplace_back(
        carry_out{node, task.id(), intent.signal, intent.signal ? std::nullopt : order_.next_boot});
  }
  if (phase_ == chunk_phase::storing) {
    phase_ = chunk_phase::between;
    next_chunk_at_ = now + order_.stagger();
  }
}

void operation_machine::on(const carried_out& told, instant now) {
  calls_.end(told.node, told.answer && told.answer->what != receipt::kind::unknown, now);
  follow(told.node, tasks_.at(told.node).on_receipt(told.answer, now), now);
}

void operation_machine::on(outcomes_stored /*told*/, instant /*now*/) {
  ask_refresh(std::exchange(storing_, {}));
}

/// No other operation can have a node until it has its outcome, so none waits out a stagger or a
/// grace time. Those that rest are read at once.
void operation_machine::on(const was_cancelled& told, instant now) {
  if (!std::exchange(cancelled_, told.why).empty())
    return;
  const auto stop = [&](const std::string& node) {
    follow(node, tasks_.at(node).stopped(power_outcome::cancelled, cancelled_), now);
  };
  for (const auto& chunk : std::exchange(chunks_, {}))
    std::ranges::for_each(chunk, stop);
  for (const auto& [node, intent] : std::exchange(wishes_, {}))
    stop(node);
  for (auto& [due, node] : std::exchange(resting_, {}))
    resting_.emplace(now, std::move(node));
}

void operation_machine::follow(const std::string& node, next_move move, instant now) {
  if (const auto* pause = std::get_if<look_again>(&move)) {
    resting_.emplace(now + pause->after, node);
  } else if (auto& task = std::get<power_task>(move); task.outcome) {
    outcomes_due_ = outcomes_.empty() ? now + share_time : outcomes_due_;
    outcomes_.emplace(node, std::move(task));
    tasks_.erase(node);
  } else {
    wishes_due_ = wishes_.empty() ? now + share_time : wishes_due_;
    wishes_.emplace_back(node, std::move(task));
  }
}

void operation_machine::advance(instant now) {
  start_reads(now);
  const bool is_gathering = phase_ == chunk_phase::gathering;
  if (storing_.empty() && is_gathering && (gathering_.empty() || now >= gather_until_)) {
    store_wishes(now);
    phase_ = storing_.empty() ? chunk_phase::between : chunk_phase::storing;
    // A chunk in which nothing was to be done costs no stagger.
    next_chunk_at_ = gathering_.empty() && wishes_.empty() ? now : now + order_.stagger();
  } else if (storing_.empty() && !is_gathering && now >= wishes_due_) {
    store_wishes(now);
  }
  if (storing_.empty() && !outcomes_.empty() && (now >= outcomes_due_ || tasks_.empty())) {
    storing_ = std::exchange(outcomes_, {});
    effects_.emplace_back(store_outcomes{storing_});
  }
  if (phase_ == chunk_phase::between && wishes_.empty() && !chunks_.empty() &&
      now >= next_chunk_at_ && calls_.room(now) > 0)
    start_chunk(now);
  if (tasks_.empty() && outcomes_.empty() && storing_.empty() && refreshes_ == 0 &&
      !std::exchange(ended_, true))
    effects_.emplace_back(store_end{});
}

void operation_machine::start_reads(instant now) {
  // Signals that wait get up to half of the window.
  const auto reserved = std::min(wishes_.size() + storing_.size(), calls_.size() / 2);
  while (!resting_.empty() && resting_.begin()->first <= now && calls_.room(now) > reserved) {
    const auto node = std::move(resting_.extract(resting_.begin()).mapped());
    calls_.begin(node, now);
    effects_.emplace_back(read_power{node, tasks_.at(node).id()});
  }
}

void operation_machine::start_chunk(instant now) {
  phase_ = chunk_phase::gathering;
  gather_until_ = gather_limit_ = now + gather_time;
  gathering_ = {chunks_.front().begin(), chunks_.front().end()};
  for (const auto& node : chunks_.front())
    resting_.emplace(now, node);
  chunks_.pop_front();
  start_reads(now);
}

/// Nodes of many chunks may finish shutting down at one moment. Their starts are what loads the
/// power supplies and the boot service, so no more than a chunk of them goes within one stagger.
void operation_machine::store_wishes(instant now) {
  while (!starts_.empty() && starts_.front() + order_.stagger() <= now)
    starts_.pop_front();
  const auto room = calls_.room(now);
  for (auto& [node, intent] : std::exchange(wishes_, {})) {
    const bool starts = intent.signal == power_signal::on || intent.signal == power_signal::restart;
    if (storing_.size() >= room || (starts && starts_.size() >= order_.chunk)) {
      wishes_.emplace_back(std::move(node), std::move(intent));
      continue;
    }
    if (starts)
      starts_.push_back(now);
    storing_.emplace(std::move(node), std::move(intent));
  }
  wishes_due_ = now + share_time;
  if (!storing_.empty())
    effects_.emplace_back(store_intents{storing_});
}

void operation_machine::ask_refresh(const task_map& ended) {
  std::set<std::string> controllers;
  for (const auto& [node, task] : ended)
    if (task.power)
      controllers.emplace(parent_of(node));
  if (controllers.empty())
    return;
  ++refreshes_;
  effects_.emplace_back(refresh{{controllers.begin(), controllers.end()}});
}

}  // namespace muster::power
