#include "actors/hardware/rules/residences.hpp"

namespace muster::hardware {

bool residences::begin(saved_controller& saved, const posts& now) {
  moving_.erase(saved.xname);
  auto& one = all_[saved.xname];
  saved.generation = one.generation = generation_of(now, saved.xname);
  one.life = saved.life = ++last_life_;
  saved.announced_origin = one.announced_origin;
  saved.due = one.due;
  return one.owes_recheck;
}

void residences::note(const std::string& controller, const controller_input& sent) {
  const auto found = all_.find(controller);
  if (found == all_.end())
    return;
  auto& one = found->second;
  if (const auto* hint = std::get_if<controller_hint>(&sent);
      hint != nullptr && hint->what != controller_hint::kind::changed)
    one.announced_origin = hint->origin;
  if (const auto* asked = std::get_if<errand>(&sent)) {
    // Each poll of the chassis repeats these.
    if (asked->what == errand::kind::slot_present || asked->what == errand::kind::slot_absent)
      return;
    one.owes_recheck = one.owes_recheck || asked->what == errand::kind::recheck;
  }
  one.due.reset();
}

void residences::note(const std::string& controller, const wish& heard) {
  if (!heard.ends_turn)
    return;
  auto& one = all_.at(controller);
  const bool has_more_to_do = heard.level == urgency::asked;
  one.due = has_more_to_do ? std::nullopt : heard.when;
  one.owes_recheck = one.owes_recheck && has_more_to_do;
}

void residences::end(const std::string& controller, bool for_good) {
  moving_.erase(controller);
  if (for_good) {
    all_.erase(controller);
  } else if (const auto found = all_.find(controller); found != all_.end()) {
    found->second.life.reset();
    found->second.due.reset();
  }
}

std::set<std::string> residences::displace(const posts& now) {
  std::set<std::string> displaced;
  for (auto& [controller, one] : all_) {
    if (one.life && one.generation != generation_of(now, controller)) {
      one.life.reset();
      displaced.insert(controller);
    }
  }
  moving_.insert(displaced.begin(), displaced.end());
  return displaced;
}

bool residences::is_alive(const std::string& controller, std::uint64_t life) const {
  const auto found = all_.find(controller);
  return found != all_.end() && found->second.life == life;
}

}  // namespace muster::hardware
