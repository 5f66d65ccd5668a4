#include "actors/health/rules/job_machine.hpp"

namespace muster::health {

job_machine::effects job_machine::handle(job_input input) {
  effects out;
  if (auto* told = std::get_if<job_told>(&input))
    waiting_.push_back(std::move(*told));
  else
    out.answer = {std::exchange(storing_, {}), std::get<job_stored>(input).is_running};
  if (!storing_.empty())
    return out;
  for (auto& [news, ticket] : std::exchange(waiting_, {})) {
    out.store.push_back(std::move(news));
    storing_.push_back(ticket);
  }
  return out;
}

}  // namespace muster::health
