// Stands between the journal's write and its acknowledgement, and feeds the standbys.
#pragma once

#include <condition_variable>

#include "actors/cluster/leadership.hpp"
#include "actors/cluster/rules/followers.hpp"
#include "storage/writer.hpp"

namespace muster::cluster {

/// Any thread may call it.
class replication final : public storage::commit_gate {
 public:
  using answer = std::function<void(reply)>;

  /// `lease` is null without etcd.
  replication(const storage::store& store, std::shared_ptr<leadership> lease,
              const lease_terms& terms);

  result<> may_write() const override;
  result<> written(sequence last, std::string_view batch) override;

  /// From then on batches are kept for them.
  void expect_standbys(bool any);
  /// It is answered once there is something after the standby's last event.
  void ask(const std::string& name, const question& asked, answer respond);
  /// Answers those that have waited long, so that they look at the hub's other files.
  void release_waiters();
  /// Returns once it is no longer on the list of who may take over.
  result<> strike_out(const std::string& name);
  bool is_in_step(const std::string& name) const;
  /// In events. Nothing if it has not said where it is.
  std::optional<sequence> lag_of(const std::string& name) const;
  /// No commit is acknowledged after this, and the list stays as it is.
  void close();

 private:
  struct waiter {
    question asked;
    answer respond;
    instant until;
  };

  void answer_waiters();
  void record(const std::stop_token& stop);

  const storage::store& store_;
  std::shared_ptr<leadership> lease_;
  /// How long a commit waits for a standby before that is struck out.
  std::chrono::milliseconds patience_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  followers followers_{store_.latest().seq()};
  std::map<std::string, waiter> waiters_;
  std::vector<std::string> recorded_;
  bool has_standbys_ = false;
  bool is_closed_ = false;
  std::jthread recorder_{std::bind_front(&replication::record, this)};
};

}  // namespace muster::cluster
