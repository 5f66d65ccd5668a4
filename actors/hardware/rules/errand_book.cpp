#include "actors/hardware/rules/errand_book.hpp"

#include <algorithm>

namespace muster::hardware {

std::uint64_t errand_book::enter(const std::string& controller, entry waiting) {
  if (waiting.askers.empty())
    return 0;
  for (const auto& asker : waiting.askers)
    ++asker->waits_for;
  open_[controller].emplace(++last_id_, std::move(waiting));
  return last_id_;
}

void errand_book::settle(const std::string& controller, const entry& done,
                         const visit_result& result) {
  for (const auto& asker : done.askers) {
    // A follow-up has the last word on a silent controller that has turned out to be gone.
    if (!done.is_follow_up || (result.status == reach::absent && !result.fault.empty() &&
                               asker->results.contains(controller)))
      asker->results[controller] = result;
    if (--asker->waits_for == 0)
      asker->answer(std::move(asker->results));
  }
}

errand_book::addressed errand_book::open(const std::vector<std::string>& controllers,
                                         const errand& asked,
                                         std::function<void(visit_results)> answer) {
  const auto asker = std::make_shared<request>(request{.answer = std::move(answer)});
  addressed errands;
  for (const auto& controller : controllers)
    errands.emplace_back(controller, asked).second.id = enter(controller, {asked, {asker}});
  if (controllers.empty())
    asker->answer({});
  return errands;
}

errand_book::addressed errand_book::close(const std::string& controller, const visit_report& report,
                                          const finder& find) {
  std::vector<std::pair<entry, const visit_result*>> done;
  requests askers;
  if (const auto own = open_.find(controller); own != open_.end()) {
    for (const auto& [id, result] : report.done)
      if (auto found = own->second.extract(id))
        done.emplace_back(std::move(found.mapped()), &result);
    if (own->second.empty())
      open_.erase(own);
  }
  for (const auto& [waiting, result] : done)
    for (const auto& asker : waiting.askers)
      if (std::ranges::count(askers, asker) == 0)
        askers.push_back(asker);

  addressed errands;
  for (const auto& [place, what] : report.follow_ups)
    for (const auto& other : find(place))
      errands.emplace_back(other, errand{what, enter(other, {{what}, askers, true})});
  for (const auto& [waiting, result] : done)
    settle(controller, waiting, *result);
  return errands;
}

errand_book::addressed errand_book::open_for(const std::string& controller) const {
  addressed errands;
  if (const auto own = open_.find(controller); own != open_.end())
    for (const auto& [id, waiting] : own->second)
      errands.emplace_back(controller, waiting.asked).second.id = id;
  return errands;
}

void errand_book::abandon(const std::string& controller, const std::string& fault) {
  if (const auto own = open_.extract(controller))
    for (const auto& [id, waiting] : own.mapped())
      settle(controller, waiting, {.status = reach::faulty, .fault = fault});
}

std::size_t errand_book::unfinished() const {
  std::size_t count = 0;
  for (const auto& [controller, entries] : open_)
    count += std::ranges::count_if(entries, [](auto& item) { return !item.second.is_follow_up; });
  return count;
}

}  // namespace muster::hardware
