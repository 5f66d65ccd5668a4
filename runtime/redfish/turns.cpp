// The queues and the seats.
#include "runtime/redfish/turns.hpp"

#include <algorithm>

namespace muster::redfish {

void turns::add(ticket call, rank place) {
  waiting_[static_cast<std::size_t>(place)].push_back(call);
}

std::optional<turns::ticket> turns::next(time_point now) {
  const auto busy = count(seat::silent) + count(seat::heard);
  const auto booked = busy + count(seat::stalled);
  for (std::size_t index = 0; index < waiting_.size(); ++index) {
    const auto place = static_cast<rank>(index);
    // The last `at_once` of the bookings are kept for calls that are likely to be answered.
    const auto most_booked = at_once_ * (overbooking - (place == rank::ordinary ? 2 : 1));
    const bool has_room = place == rank::presumed_dead ? count(seat::presumed_dead) < at_once_
                                                       : busy < at_once_ && booked < most_booked;
    if (waiting_[index].empty() || !has_room)
      continue;
    const auto call = waiting_[index].front();
    waiting_[index].pop_front();
    const auto taken = place == rank::presumed_dead ? seat::presumed_dead : seat::silent;
    running_[call] = {taken, now};
    ++count(taken);
    return call;
  }
  return std::nullopt;
}

void turns::heard(ticket call, time_point now) {
  const auto found = running_.find(call);
  if (found == running_.end())
    return;
  last_heard_ = now;
  youngest_heard_ = std::max(youngest_heard_, found->second.since);
  if (found->second.taken != seat::presumed_dead)
    move(found->second, seat::heard);
}

void turns::finished(ticket call) {
  if (const auto ended = running_.extract(call))
    --count(ended.mapped().taken);
}

/// When we or the network are merely overloaded, answers keep coming and come in order. More calls
/// would only make that worse.
void turns::release_stalled(time_point now) {
  const auto witness = now - last_heard_ >= stall_time ? now : youngest_heard_;
  for (auto& [call, each] : running_)
    if (each.taken == seat::silent && witness - each.since >= stall_time)
      move(each, seat::stalled);
}

bool turns::has_waiting() const {
  return std::ranges::any_of(waiting_, [](const auto& queue) { return !queue.empty(); });
}

void turns::move(running& call, seat to) {
  --count(call.taken);
  call.taken = to;
  ++count(to);
}

}  // namespace muster::redfish
