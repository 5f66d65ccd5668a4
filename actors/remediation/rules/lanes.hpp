// The nodes that are ready, in a queue for each action and partition, and the batches that they
// form. The hub and a dry run both use it.
#pragma once

#include <unordered_map>

#include "actors/remediation/rules/batches.hpp"

namespace muster::remediation {

class lanes {
 public:
  /// The names of a batch reach its command in one variable, which holds 128 KiB.
  static constexpr std::size_t most_nodes_for_a_command = 4000;

  explicit lanes(const action_table& actions) : actions_{actions} {}

  /// A node that is there already, for the same step, keeps its place.
  void add(const standing& ready, instant now);
  void remove(const std::string& node);

  /// Each batch takes one of its action's turns.
  std::vector<batch_plan> take_due(instant now);
  /// The next time after `now` at which a batch that is not full has waited long enough.
  std::optional<instant> next_ripe(instant now) const;
  void take_turn(const std::string& action) { ++running_[action]; }
  void end_turn(const std::string& action) { --running_[action]; }

 private:
  struct entry {
    std::string node;
    std::pair<std::uint64_t, std::uint64_t> request_and_step;
    instant since;
  };
  /// By ticket, and so the oldest first.
  using lane = std::map<std::uint64_t, entry>;
  using lane_map = std::map<std::pair<std::string, std::string>, lane>;

  std::size_t size_of_batch(const std::string& action) const;
  bool is_due(const lane_map::value_type& one, instant now) const;

  const action_table& actions_;
  lane_map lanes_;
  std::unordered_map<std::string, std::pair<lane_map::iterator, lane::iterator>> places_;
  std::map<std::string, std::uint64_t> running_;
  std::uint64_t last_ticket_ = 0;
};

}  // namespace muster::remediation
