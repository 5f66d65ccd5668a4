#include "messages/health.hpp"

#include <algorithm>

namespace muster {

const node_hold* health_record::hold_of(std::string_view owner) const {
  const auto found = std::ranges::find(holds, owner, &node_hold::owner);
  return found == holds.end() ? nullptr : &*found;
}

const node_hold* health_record::gravest() const {
  const auto found = std::ranges::max_element(
      holds, {}, [](const node_hold& one) { return std::pair{one.health, !one.is_automatic()}; });
  return found == holds.end() ? nullptr : &*found;
}

bool health_record::is_failing() const {
  return std::ranges::any_of(failures, [](auto& one) { return one.action != check_action::log; });
}

void health_record::place(node_hold hold) {
  const auto found = std::ranges::find(holds, hold.owner, &node_hold::owner);
  if (found == holds.end()) {
    holds.push_back(std::move(hold));
    return;
  }
  if (found->health == hold.health)
    hold.since = found->since;
  *found = std::move(hold);
}

void health_record::release(std::string_view owner) {
  std::erase_if(holds, [&](const node_hold& one) { return one.owner == owner; });
  if (owner != checks_owner)
    return;
  suspect_until.reset();
  ended_jobs.clear();
  round.clear();
}

}  // namespace muster
