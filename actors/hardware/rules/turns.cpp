#include "actors/hardware/rules/turns.hpp"

namespace muster::hardware {

void turns::withdraw(const std::string& controller) {
  if (const auto earlier = waiting_.extract(controller)) {
    const auto [level, place] = earlier.mapped();
    queues_.at(static_cast<std::size_t>(level)).erase(place);
  }
}

void turns::end(const std::string& controller) {
  if (const auto ended = running_.extract(controller))
    failing_ -= ended.mapped().level == urgency::failing ? 1 : 0;
}

void turns::take(const std::string& controller, const wish& wanted) {
  if (wanted.ends_turn)
    end(controller);
  // This wish crossed the turn on its way, and the visit's last wish will stand for it.
  if (running_.contains(controller))
    return;
  withdraw(controller);
  if (wanted.when) {
    auto& line = queues_.at(static_cast<std::size_t>(wanted.level));
    waiting_[controller] = {wanted.level, line.emplace(*wanted.when, controller)};
  }
}

void turns::forget(const std::string& controller) {
  withdraw(controller);
  end(controller);
}

std::vector<std::string> turns::grant(instant now) {
  std::vector<std::string> granted;
  for (const auto level : {urgency::asked, urgency::routine, urgency::failing}) {
    auto& line = queues_.at(static_cast<std::size_t>(level));
    // Some turns are kept back for what people and announcements ask for.
    const auto limit = level == urgency::asked ? at_once_ : at_once_ - at_once_ / 8;
    while (!line.empty() && line.begin()->first <= now && running_.size() < limit &&
           (level != urgency::failing || failing_ < at_once_ / 2)) {
      const auto& controller = granted.emplace_back(line.begin()->second);
      withdraw(controller);
      running_[controller] = {now, level};
      failing_ += level == urgency::failing ? 1 : 0;
    }
  }
  return granted;
}

std::vector<std::string> turns::held_since(instant moment) const {
  std::vector<std::string> late;
  for (const auto& [controller, held] : running_)
    if (held.since < moment)
      late.push_back(controller);
  return late;
}

std::size_t turns::due(instant now) const {
  std::size_t count = 0;
  for (const auto& line : queues_)
    count += static_cast<std::size_t>(std::distance(line.begin(), line.upper_bound(now)));
  return count;
}

}  // namespace muster::hardware
