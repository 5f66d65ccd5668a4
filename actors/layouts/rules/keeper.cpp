#include "actors/layouts/rules/keeper.hpp"

#include <utility>

#include "actors/layouts/rules/updates.hpp"
#include "messages/event.hpp"
#include "messages/hardware.hpp"

namespace muster::layouts {
namespace {

constexpr std::size_t max_requests_in_a_commit = 256;

/// As samples of 0 W. A node that has never been seen is not among them.
std::vector<power_sample> removed_nodes(const storage::snapshot& view) {
  std::vector<power_sample> samples;
  const auto plan = view.plan();
  for (const auto& place : plan->content().locations)
    if (storage::is_node(place))
      if (const auto record = view.find(node_record::table, place.xname);
          record.version != 0 && record.bytes.empty())
        samples.push_back({place.xname});
  return samples;
}

}  // namespace

request keeper::own_request(std::function<void(workbench&)> work) const {
  return {.by = std::string{by_the_hub},
          .decide =
              [work = std::move(work)](workbench& bench) {
                work(bench);
                return std::string{};
              },
          .respond =
              [this](const result<std::string>& done) {
                if (!done)
                  warn_("cannot keep the layouts up to date: " + done.error().message);
              }};
}

void keeper::start(const storage::snapshot& view) {
  misses_removals_ = wants_samples_ = !storage::power_layout_names(view).empty();
}

void keeper::take_samples(std::vector<power_sample> samples) {
  for (auto& sample : samples) {
    auto& latest = samples_[sample.node];
    latest = std::move(sample);
  }
}

void keeper::hear(const std::vector<storage::record_change>& changes) {
  for (const auto& change : changes) {
    plan_changed_ |= change.table == revision_record::table && change.key == "plan";
    if (wants_samples_ && change.table == node_record::table)
      samples_.try_emplace(change.key);
  }
}

request keeper::sampling() {
  return own_request([this, waiting = std::exchange(samples_, {}),
                      looks_back = misses_removals_.exchange(false)](workbench& bench) {
    auto samples = looks_back ? removed_nodes(bench.view) : std::vector<power_sample>{};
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
    sampling_pause_ = has_news ? pause : std::min<settings::duration>(pause, shortest_round);
  });
}

std::vector<request> keeper::next_requests(instant now) {
  std::vector<request> batch;
  if (std::exchange(plan_changed_, false))
    batch.push_back(own_request(review_limits));
  if (has_samples() && now >= next_sampling_)
    batch.push_back(sampling());
  while (!queue_.empty() && batch.size() < max_requests_in_a_commit &&
         (batch.empty() || !(queue_.front().is_alone || batch.back().is_alone))) {
    batch.push_back(std::move(queue_.front()));
    queue_.pop_front();
  }
  return batch;
}

decided_round keeper::decide(std::vector<request> batch, const storage::snapshot& view) {
  decided_round round{std::move(batch)};
  round.writes = storage::guarded([&]() -> result<steps> {
    workbench bench{view, drafts_};
    for (const auto& asked : round.batch) {
      bench.out.emplace_back([by = asked.by](storage::transaction& change) {
        change.act_for(by);
        change.follow({});
      });
      round.answers.push_back(asked.decide(bench));
    }
    return bench.out.size() > round.batch.size() ? std::move(bench.out) : steps{};
  });
  return round;
}

void keeper::finish(decided_round round, const result<>& stored, const storage::snapshot& view,
                    instant now) {
  if (!stored)
    drafts_.clear();
  if (const auto pause = std::exchange(sampling_pause_, std::nullopt)) {
    next_sampling_ = now + *pause;
    misses_removals_ = !stored;
  }
  if (round.batch.back().is_alone)
    wants_samples_ = storage::guarded([&]() -> result<bool> {
                       return !storage::power_layout_names(view).empty();
                     }).value_or(false);
  for (std::size_t index = 0; index < round.batch.size(); ++index)
    round.batch[index].respond(stored ? std::move(round.answers[index]) : pass(stored));
}

}  // namespace muster::layouts
