// Collects what nodes hold of file systems that have ended, and settles their debts. An agent says
// what it holds on each connection, so a crash on either side needs no other repair.
#pragma once

#include "actors/health/rules/attendance.hpp"

namespace muster::health {

class scratch_orphans {
 public:
  /// Between attempts on a node that owes a clean-up.
  static constexpr std::chrono::seconds retry_interval{5};

  scratch_orphans(surroundings& world, const hub_clock& clock, const attendance& agents,
                  const scratch_policy& site)
      : world_{world}, clock_{clock}, agents_{agents}, site_{site} {}

  /// The store has this debt.
  void expect(const std::string& node, const scratch_id& id) { debts_[node].insert(id); }
  /// For as long as the store has its `restoration_record`: they may be those of running jobs.
  void spare_the_unknown() { spared_.emplace(); }
  void survey(const std::string& node);
  /// Those that are not live.
  void on_holdings(const std::string& node, const std::set<scratch_id>& held);
  void on_report(const std::string& node, const scratch_report& report);
  void tick();

 private:
  void settle(const std::string& node, const scratch_id& id);
  bool owes(const std::string& node, const scratch_id& id) const;
  void look_at_restoration();

  surroundings& world_;
  const hub_clock& clock_;
  const attendance& agents_;
  const scratch_policy& site_;
  std::map<std::string, std::set<scratch_id>> debts_;
  /// Ordered or being stored, so that nothing is told twice.
  std::set<std::pair<std::string, scratch_id>> ordered_;
  std::set<std::pair<std::string, scratch_id>> settling_;
  /// While the unknown is spared: the nodes that hold some.
  std::optional<std::set<std::string>> spared_;
  instant next_retry_;
};

}  // namespace muster::health
