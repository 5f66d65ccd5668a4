// The remediation rules beside those of health, with the real power rules' commits. Commands and
// controllers are only data.
#pragma once

#include "actors/remediation/rules/supervision.hpp"
#include "tests/health/virtual_cluster.hpp"

namespace muster::test {

class virtual_queue : public virtual_cluster, private remediation::surroundings {
 public:
  explicit virtual_queue(int nodes = 8, const std::string& action_file = "");

  void restart(instant::duration downtime = {}) override;
  result<value> request(const std::string& actions, const std::string& set, text_map more = {});
  /// Until no request is open, or the time is up.
  void finish(instant::duration most = std::chrono::hours{2});
  /// Each batch so far, as "ACTION NODES".
  std::vector<std::string> batches() const;
  /// Of each node's latest request.
  std::string outcomes() const;

  remediation::repair_rules rules;
  /// How long an action takes, and how its command ends.
  std::map<std::string, instant::duration> times;
  std::map<std::string, remediation::step_result> results;
  /// What a boot does not cure, who does not come back from one, and whose controller refuses.
  std::set<int> incurable;
  std::set<int> dead;
  std::set<int> refusing;
  /// How often each node was reset, and each command was run.
  std::map<int, int> resets;
  std::map<std::uint64_t, int> runs;
  /// The hub crashes right after this commit of the queue, if it is not 0.
  std::size_t crash_after = 0;
  std::size_t commits = 0;

 private:
  void tell(remediation::repair_input input);
  void on_changes(const std::vector<storage::record_change>& changes) override;
  void on_tick() override;
  void carry_out_power();
  void affect(const std::string& action, const std::string& node);

  void commit_pass(std::function<result<>(storage::transaction&)> decide,
                   std::function<void(const result<>&)> then) override;
  void start_child(remediation::stored_batch batch) override;
  void poke_children() override {}
  void await_drains(std::function<void()> then) override { tell(remediation::resumption{then}); }

  std::optional<remediation::supervision> queue_;
  std::map<std::uint64_t, std::pair<remediation::stored_batch, instant>> children_;
  std::multimap<instant, int> boots_;
};

}  // namespace muster::test
