#include "actors/power/rules/node_task.hpp"

#include <utility>

namespace muster::power {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using enum power_outcome;

/// For a node that is found between on and off.
constexpr auto settle_time = 30s;
constexpr milliseconds shortest_pause = 200ms;
constexpr milliseconds longest_pause = 10s;

std::string_view words_for(power_signal signal) {
  constexpr auto words = name_list("power-on", "shutdown", "forced power-off", "reset", "NMI");
  return words.at(static_cast<std::size_t>(signal));
}

bool ends_on(power_action action) {
  return action == power_action::on || action == power_action::cycle ||
         action == power_action::reset;
}

}  // namespace

next_move node_task::on_reading(const reading_result& read, instant now) {
  since_ = since_.value_or(now);
  power_ = read ? std::optional{read->power} : std::nullopt;
  // One missed answer is no reason to leave a node out.
  if (!read && !last_.signal && read.error().kind == failure_kind::unreachable &&
      !std::exchange(was_silent_, true))
    return look_again{shortest_pause};
  if (!read)
    return last_.signal ? watch_blindly(read.error(), now) : end(failed, read.error().reason);
  id_ = read->id;
  if (read->power == state::empty)
    return end(failed, "its controller lists it as absent");
  return last_.signal ? watch(*read, now) : begin(*read, now);
}

void node_task::on_stored(const power_task& intent, instant now) {
  last_ = intent;
  since_ = now;
  receipt_ = {receipt::kind::unknown, "the hub was restarted"};
}

next_move node_task::on_receipt(const receipt_result& answer, instant now) {
  if (!answer)
    return end(failed, answer.error().reason);
  if (!last_.signal) {
    boot_chosen_ = true;
    return order_.action == power_action::next_boot ? next_move{end(done)} : look_again{};
  }
  receipt_ = *answer;
  since_ = now;
  return look_again{};
}

power_task node_task::stopped(power_outcome outcome, std::string why) const {
  if (last_.signal)
    why += fmt::format(", after the {}", words_for(*last_.signal));
  else if (boot_chosen_)
    why += ", after its boot device was set";
  return end(outcome, std::move(why));
}

next_move node_task::begin(const power_reading& seen, instant now) {
  using enum power_action;
  if (order_.action == next_boot)
    return power_task{};
  if (seen.power != state::on && seen.power != state::off)
    return end(failed, "its controller does not say whether it is on");
  const bool is_on = seen.power == state::on;
  const bool is_there = order_.action == (is_on ? on : off);
  // What looks like the goal, or like no use, may be about to end.
  if (seen.changing && (is_there || !is_on) && now < *since_ + settle_time)
    return pause(now);
  if (is_there && seen.changing)
    return end(failed, is_on ? "it is stuck in powering off" : "it is stuck in powering on");
  if (is_there)
    return end(unchanged, order_.next_boot && !boot_chosen_ ? "its boot device was not set" : "");
  if (!is_on && ((order_.action == reset && !order_.wakes) || order_.action == nmi))
    return end(failed, "it is off");
  const auto signal = first_signal(seen);
  if (!signal)
    return end(failed,
               fmt::format("its controller offers no way to do {}", name_of(order_.action)));
  // First, so that a node whose device cannot be set keeps running.
  return order_.next_boot && !boot_chosen_ ? power_task{} : wish(*signal, seen);
}

std::optional<power_signal> node_task::first_signal(const power_reading& seen) const {
  using enum power_signal;
  const auto if_offered = [&](power_signal signal) {
    return seen.offers(signal) ? std::optional{signal} : std::nullopt;
  };
  if (order_.action == power_action::nmi)
    return if_offered(nmi);
  if (order_.action == power_action::reset && seen.power == state::on && seen.offers(restart))
    return restart;
  if (seen.power == state::off || (ends_on(order_.action) && !seen.offers(on)))
    return if_offered(on);
  const bool asks = !order_.force && order_.action != power_action::reset;
  if (asks && order_.never_forces)
    return if_offered(shut_down);
  return asks && seen.offers(shut_down) ? shut_down : if_offered(force_off);
}

next_move node_task::watch(const power_reading& seen, instant now) {
  const auto signal = *last_.signal;
  const auto goal = signal == power_signal::on ? state::on : state::off;
  const bool is_switch = signal != power_signal::restart && signal != power_signal::nmi;
  if (is_switch && seen.power == goal && !seen.changing)
    return goal == state::off && ends_on(order_.action) ? wish(power_signal::on, seen) : end(done);
  // A node that was on its way already is a common reason to decline.
  if (receipt_.what == receipt::kind::declined && !(is_switch && seen.changing))
    return end(failed, fmt::format("the {} was declined: {}", words_for(signal), receipt_.reason));
  if (!is_switch)
    return watch_restart(seen, now);
  if (now < deadline())
    return pause(now);
  if (signal == power_signal::shut_down && seen.power == state::on && !order_.never_forces &&
      seen.offers(power_signal::force_off)) {
    auto forced = wish(power_signal::force_off, seen);
    forced.detail = receipt_.what == receipt::kind::unknown
                        ? "forced off; the shutdown may not have reached it"
                        : "forced off after the grace time";
    return forced;
  }
  if (receipt_.what == receipt::kind::unknown)
    return end(failed, fmt::format("the {} had no effect and is not repeated: {}",
                                   words_for(signal), receipt_.reason));
  return end(failed, fmt::format("the {} had no effect", words_for(signal)));
}

/// The node is on before and after, so without a receipt only a sign of the restart will do.
next_move node_task::watch_restart(const power_reading& seen, instant now) {
  const bool is_up = seen.power == state::on && !seen.changing;
  const bool is_nmi = last_.signal == power_signal::nmi;
  seen_down_ |= seen.power == state::off;
  const bool has_happened = receipt_.what == receipt::kind::accepted || seen_down_ ||
                            (!seen.boot_mark.empty() && seen.boot_mark != last_.boot_mark);
  if (has_happened && (is_up || is_nmi))
    return end(done);
  const bool may_show = !is_nmi && (!is_up || !seen.boot_mark.empty());
  if (may_show && now < deadline())
    return pause(now);
  if (has_happened)
    return end(failed, "it is not on after the reset");
  return end(unconfirmed, fmt::format("the {} may have happened and is not repeated: {}",
                                      words_for(*last_.signal), receipt_.reason));
}

/// Controllers often fall silent while their node's power changes. Nothing is forced unseen.
next_move node_task::watch_blindly(const failure& cause, instant now) const {
  const bool may_pass =
      cause.kind == failure_kind::unreachable || cause.kind == failure_kind::bad_reply;
  const auto last = deadline() + (last_.signal == power_signal::shut_down ? confirm_time : 0s);
  if (may_pass && now < last)
    return look_again{std::max<milliseconds>(pause(now).after, 1s)};
  return end(unconfirmed, fmt::format("it cannot be read after the {}: {}",
                                      words_for(*last_.signal), cause.reason));
}

power_task node_task::wish(power_signal signal, const power_reading& seen) const {
  return {.signal = signal, .boot_mark = seen.boot_mark, .detail = last_.detail};
}

power_task node_task::end(power_outcome outcome, std::string detail) const {
  auto ended = last_;
  ended.outcome = outcome;
  if (outcome != done)
    ended.detail = std::move(detail);
  ended.power = power_;
  return ended;
}

look_again node_task::pause(instant now) const {
  auto after =
      std::clamp(std::chrono::ceil<milliseconds>(now - *since_) / 2, shortest_pause, longest_pause);
  if (now < deadline())
    after = std::min(after, std::chrono::ceil<milliseconds>(deadline() - now));
  return {after};
}

instant node_task::deadline() const {
  return *since_ + (last_.signal == power_signal::shut_down ? order_.grace() : confirm_time);
}

}  // namespace muster::power
