#include "actors/layouts/keeper.hpp"

#include <utility>

#include "actors/layouts/rules/updates.hpp"
#include "messages/event.hpp"
#include "messages/hardware.hpp"
#include "runtime/process/log.hpp"
#include "storage/store.hpp"

namespace muster::layouts {
namespace {

using clock = std::chrono::steady_clock;

constexpr std::size_t max_requests_in_a_commit = 256;

request own_request(std::function<void(workbench&)> decide) {
  return {.by = std::string{by_the_hub},
          .decide =
              [decide = std::move(decide)](workbench& bench) {
                decide(bench);
                return std::string{};
              },
          .respond =
              [](const result<std::string>& done) {
                if (!done)
                  log::warn("cannot keep the layouts up to date: {}", done.error().message);
              }};
}

}  // namespace

keeper::keeper(const storage::store& store, storage::journal& journal, const settings& config)
    : store_{store}, journal_{journal}, config_{config} {}

void keeper::start() {
  wants_samples_ = !storage::power_layout_names(store_.latest()).empty();
  thread_ = std::jthread{[this](const std::stop_token& stop) { work(stop); }};
}

void keeper::submit(request asked) {
  const std::scoped_lock lock{mutex_};
  queue_.push_back(std::move(asked));
  wake_.notify_one();
}

void keeper::take_samples(std::vector<power_sample> samples) {
  const std::scoped_lock lock{mutex_};
  if (samples_.empty())
    wake_.notify_one();
  for (auto& sample : samples) {
    auto& latest = samples_[sample.node];
    latest = std::move(sample);
  }
}

void keeper::hear(const std::vector<storage::record_change>& changes) {
  const std::scoped_lock lock{mutex_};
  const bool had_samples = !samples_.empty();
  for (const auto& change : changes) {
    plan_changed_ |= change.table == revision_record::table && change.key == "plan";
    if (wants_samples_ && change.table == node_record::table)
      samples_.try_emplace(change.key);
  }
  if (plan_changed_ || had_samples == samples_.empty())
    wake_.notify_one();
}

request keeper::sampling() {
  return own_request([this, waiting = std::exchange(samples_, {})](workbench& bench) {
    std::vector<power_sample> samples;
    for (const auto& [node, sample] : waiting) {
      if (bench.view.get<node_record>(node).value_or(node_record{}).power == state::empty)
        samples.push_back({node});
      else if (sample)
        samples.push_back(*sample);
    }
    // Samples that change nothing are gathered for a moment too, lest each have a round of its own.
    constexpr std::chrono::milliseconds shortest_round{200};
    const auto pause = config_.layout_min_interval;
    const bool has_news = record_samples(bench, samples, config_.layout_dead_band);
    next_sampling_ =
        clock::now() + (has_news ? pause : std::min<settings::duration>(pause, shortest_round));
  });
}

std::vector<request> keeper::next_requests() {
  std::vector<request> batch;
  if (std::exchange(plan_changed_, false))
    batch.push_back(own_request(review_limits));
  if (!samples_.empty() && clock::now() >= next_sampling_)
    batch.push_back(sampling());
  while (!queue_.empty() && batch.size() < max_requests_in_a_commit &&
         (batch.empty() || !(queue_.front().is_alone || batch.back().is_alone))) {
    batch.push_back(std::move(queue_.front()));
    queue_.pop_front();
  }
  return batch;
}

void keeper::commit(const std::vector<request>& batch) {
  const auto view = store_.latest();
  workbench bench{view, drafts_};
  std::vector<result<std::string>> answers;
  auto stored = storage::guarded([&]() -> result<> {
    for (const auto& asked : batch) {
      bench.out.emplace_back([&asked](storage::transaction& change) {
        change.act_for(asked.by);
        change.follow({});
      });
      answers.push_back(asked.decide(bench));
    }
    return {};
  });
  if (stored && bench.out.size() > batch.size())
    stored = journal_.update_and_wait<void>("", [&](storage::transaction& change) {
      for (const auto& write : bench.out)
        write(change);
      return result<>{};
    });
  if (!stored)
    drafts_.clear();
  if (batch.back().is_alone)
    wants_samples_ = storage::guarded([&]() -> result<bool> {
                       return !storage::power_layout_names(store_.latest()).empty();
                     }).value_or(false);
  for (std::size_t index = 0; index < batch.size(); ++index)
    batch[index].respond(stored ? std::move(answers[index]) : pass(stored));
}

void keeper::work(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  const auto has_work = [this] { return plan_changed_ || !queue_.empty(); };
  while (!stop.stop_requested()) {
    if (auto batch = next_requests(); !batch.empty()) {
      lock.unlock();
      commit(std::exchange(batch, {}));
      lock.lock();
    } else if (samples_.empty()) {
      wake_.wait(lock, stop, [&] { return has_work() || !samples_.empty(); });
    } else {
      wake_.wait_until(lock, stop, next_sampling_, has_work);
    }
  }
}

}  // namespace muster::layouts
