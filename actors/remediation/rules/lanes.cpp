#include "actors/remediation/rules/lanes.hpp"

#include <algorithm>

namespace muster::remediation {

void lanes::add(const standing& ready, instant now) {
  const std::pair step{ready.request, ready.step};
  if (const auto known = places_.find(ready.node);
      known != places_.end() && known->second.second->second.request_and_step == step)
    return;
  remove(ready.node);
  const auto its_lane = lanes_.try_emplace({ready.action, ready.partition}).first;
  places_[ready.node] = {
      its_lane, its_lane->second.emplace(++last_ticket_, entry{ready.node, step, now}).first};
}

void lanes::remove(const std::string& node) {
  const auto known = places_.extract(node);
  if (!known)
    return;
  const auto [its_lane, place] = known.mapped();
  its_lane->second.erase(place);
  if (its_lane->second.empty())
    lanes_.erase(its_lane);
}

std::size_t lanes::size_of_batch(const std::string& action) const {
  const auto& rule = actions_.at(action);
  const auto most =
      rule.command.empty() ? std::numeric_limits<std::size_t>::max() : most_nodes_for_a_command;
  return rule.max_nodes == 0 ? most : std::min<std::size_t>(rule.max_nodes, most);
}

bool lanes::is_due(const lane_map::value_type& one, instant now) const {
  const auto& action = one.first.first;
  const auto& rule = actions_.at(action);
  const auto running = running_.find(action);
  if (rule.simultaneous != 0 && running != running_.end() && running->second >= rule.simultaneous)
    return false;
  return one.second.size() >= size_of_batch(action) ||
         now >= one.second.begin()->second.since + rule.accumulation;
}

std::optional<instant> lanes::next_ripe(instant now) const {
  std::optional<instant> next;
  for (const auto& [key, waiting] : lanes_)
    if (const auto ripe = waiting.begin()->second.since + actions_.at(key.first).accumulation;
        ripe > now)
      next = std::min(ripe, next.value_or(ripe));
  return next;
}

std::vector<batch_plan> lanes::take_due(instant now) {
  // Each running command has a thread.
  constexpr std::uint64_t most_running = 256;
  std::uint64_t running = 0;
  for (const auto& [action, count] : running_)
    running += count;
  std::vector<batch_plan> due;
  for (; running < most_running; ++running) {
    const lane_map::value_type* oldest = nullptr;
    for (const auto& one : lanes_)
      if (is_due(one, now) &&
          (oldest == nullptr || one.second.begin()->first < oldest->second.begin()->first))
        oldest = &one;
    if (oldest == nullptr)
      break;
    auto& plan = due.emplace_back(oldest->first.first, oldest->first.second);
    const auto size = size_of_batch(plan.action);
    for (auto next = oldest->second.begin();
         next != oldest->second.end() && plan.nodes.size() < size; ++next)
      plan.nodes.push_back(next->second.node);
    for (const auto& node : plan.nodes)
      remove(node);
    take_turn(plan.action);
  }
  return due;
}

}  // namespace muster::remediation
