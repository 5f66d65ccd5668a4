// The one writer of all layouts. It has a thread, since a load may take seconds. The requests that
// wait while a commit is synced are decided one after the other, and share the next commit.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <thread>

#include "actors/layouts/rules/workbench.hpp"
#include "config/settings.hpp"
#include "messages/api.hpp"
#include "messages/observation.hpp"
#include "storage/journal.hpp"

namespace muster::layouts {

struct request {
  std::string by;
  /// It changes a layout's own record, and so shares its commit with no other.
  bool is_alone = false;
  std::function<result<std::string>(workbench&)> decide;
  /// Called once all that it has decided or seen is durable.
  api_responder respond;
};

/// Any thread may call it, and no call blocks. The queue's bound is that of the API's connections,
/// and there is at most one sample for each node.
class keeper {
 public:
  keeper(const storage::store& store, storage::journal& journal, const settings& config);

  void start();
  /// Requests that have not been begun are dropped.
  void stop() { thread_ = {}; }

  void submit(request asked);
  bool wants_samples() const { return wants_samples_; }
  void take_samples(std::vector<power_sample> samples);
  void hear(const std::vector<storage::record_change>& changes);

 private:
  void work(const std::stop_token& stop);
  std::vector<request> next_requests();
  request sampling();
  void commit(const std::vector<request>& batch);

  const storage::store& store_;
  storage::journal& journal_;
  const settings& config_;
  std::atomic<bool> wants_samples_ = false;

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<request> queue_;
  /// The latest of each node. Nothing says that its record has changed, and it may be gone.
  std::unordered_map<std::string, std::optional<power_sample>> samples_;
  bool plan_changed_ = true;

  // Only the thread uses these.
  draft_map drafts_;
  instant next_sampling_;
  std::jthread thread_;
};

}  // namespace muster::layouts
