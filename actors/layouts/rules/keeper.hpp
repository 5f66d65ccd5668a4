// The one writer of all layouts. The requests that wait while a commit is synced are decided one
// after the other, and share the next commit.
#pragma once

#include <atomic>
#include <deque>

#include "actors/layouts/rules/workbench.hpp"
#include "config/settings.hpp"
#include "messages/api.hpp"
#include "messages/observation.hpp"
#include "storage/writer.hpp"

namespace muster::layouts {

struct request {
  std::string by;
  /// It changes a layout's own record, and so shares its commit with no other.
  bool is_alone = false;
  std::function<result<std::string>(workbench&)> decide;
  /// Called once all that it has decided or seen is durable.
  api_responder respond;
};

/// The requests of one commit.
struct decided_round {
  std::vector<request> batch;
  std::vector<result<std::string>> answers;
  /// Empty if there is nothing to commit. It is an error if the store could not be read.
  result<steps> writes;
};

/// The queue's bound is that of the API's connections, and there is at most one sample for each
/// node. One round is under way at a time, and others may add to what waits meanwhile.
class keeper {
 public:
  keeper(const settings& config, std::function<void(const std::string&)> warn)
      : config_{config}, warn_{std::move(warn)} {}

  void start(const storage::snapshot& view);
  bool wants_samples() const { return wants_samples_; }

  // On what waits, under one lock.
  void submit(request asked) { queue_.push_back(std::move(asked)); }
  void take_samples(std::vector<power_sample> samples);
  void hear(const std::vector<storage::record_change>& changes);
  bool has_requests() const { return plan_changed_ || !queue_.empty(); }
  bool has_samples() const { return !samples_.empty() || misses_removals_; }
  instant next_sampling() const { return next_sampling_; }
  std::vector<request> next_requests(instant now);

  // On the round.
  decided_round decide(std::vector<request> batch, const storage::snapshot& view);
  /// Answers the requests. `view` is from after the commit.
  void finish(decided_round round, const result<>& stored, const storage::snapshot& view,
              instant now);

 private:
  request own_request(std::function<void(workbench&)> work) const;
  request sampling();

  const settings& config_;
  std::function<void(const std::string&)> warn_;
  std::atomic<bool> wants_samples_ = false;
  /// After a start or a failed commit. A meter repeats its reading, but a node is taken out once.
  std::atomic<bool> misses_removals_ = false;

  std::deque<request> queue_;
  /// The latest of each node. Nothing says that its record has changed, and it may be gone.
  std::unordered_map<std::string, std::optional<power_sample>> samples_;
  bool plan_changed_ = true;

  draft_map drafts_;
  /// Set by a round that has samples.
  std::optional<settings::duration> sampling_pause_;
  instant next_sampling_;
};

}  // namespace muster::layouts
