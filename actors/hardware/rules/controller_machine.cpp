#include "actors/hardware/rules/controller_machine.hpp"

#include <algorithm>

#include "actors/hardware/rules/placements.hpp"
#include "messages/xname.hpp"

namespace muster::hardware {

using kind = errand::kind;

const errand* controller_machine::visit::find(kind what) const {
  const auto found = std::ranges::find(errands, what, &errand::what);
  return found == errands.end() ? nullptr : &*found;
}

controller_machine::controller_machine(saved_controller saved, timing intervals, std::uint64_t seed)
    : xname_{std::move(saved.xname)},
      planned_{std::move(saved.planned)},
      intervals_{intervals},
      random_{seed},
      status_{saved.record.status},
      known_origin_{std::move(saved.record.origin)},
      placed_origin_{std::move(saved.placed_origin)},
      announced_origin_{std::move(saved.announced_origin)},
      refusing_pin_{status_ == reach::untrusted ? saved.record.offered_pin : saved.record.pin},
      node_ids_{std::move(saved.record.node_ids)},
      visit_due_{saved.due.value_or(instant::min())},
      last_hinted_visit_{instant::min()} {}

controller_machine::effects controller_machine::start(instant now) {
  now_ = now;
  visit_due_ = std::max(visit_due_, now);
  failures_ = status_ == reach::reachable || status_ == reach::unseen ? 0 : 1;
  make_wish(false);
  return std::exchange(out_, {});
}

controller_machine::effects controller_machine::handle(controller_input input, instant now) {
  now_ = now;
  std::visit([this](auto& message) { on(std::move(message)); }, input);
  return std::exchange(out_, {});
}

void controller_machine::on(errand asked) {
  if (!visit_ && is_pointless(asked)) {
    if (asked.id != 0)
      notify(visit_report{.done = {{asked.id, {.status = status_}}}});
    return;
  }
  if (asked.what == kind::slot_present)
    for (auto& earlier : errands_)
      earlier.what = earlier.what == kind::slot_absent ? kind::slot_present : earlier.what;
  if (asked.what == kind::adopt)
    for (auto& earlier : errands_)
      earlier.origins = asked.origins;
  if (asked.id != 0 || std::ranges::count(errands_, asked.what, &errand::what) == 0)
    errands_.push_back(std::move(asked));
  make_wish(false);
}

bool controller_machine::is_pointless(const errand& asked) const {
  switch (asked.what) {
    case kind::slot_absent:
    case kind::unplugged:
      return status_ == reach::absent || status_ == reach::unseen;
    case kind::slot_present:
      return status_ != reach::absent;
    case kind::retry_login:
      return status_ == reach::reachable || status_ == reach::absent || status_ == reach::unseen ||
             status_ == reach::unreachable;
    default:
      return false;
  }
}

void controller_machine::on(const controller_hint& hint) {
  if (hint.what != controller_hint::kind::changed)
    announced_origin_ = hint.origin;
  hinted_ = true;
  walk_wanted_ = walk_wanted_ || hint.what != controller_hint::kind::left;
  make_wish(false);
}

void controller_machine::on(controller_plan planned) {
  if (planned.is_forgotten && planned.origin != planned_.origin) {
    known_origin_.clear();
    status_ = reach::unseen;
  }
  if (planned.origin != planned_.origin || planned.nodes != planned_.nodes) {
    walk_wanted_ = true;
    failures_ = 0;
    visit_due_ = now_;
  }
  planned_ = std::move(planned);
  make_wish(false);
}

std::vector<std::string> controller_machine::origins_to_try() const {
  if (const auto adopt = std::ranges::find(errands_, kind::adopt, &errand::what);
      adopt != errands_.end())
    return adopt->origins;
  // Hardware that was unplugged may come back at another port with its old address.
  if (placed_origin_ && status_ == reach::absent && errands_.empty())
    return {};
  if (placed_origin_ && !placed_origin_->empty()) {
    const auto& other = planned_.origin.empty() ? announced_origin_ : planned_.origin;
    return other.empty() || other == placed_origin_ ? std::vector{*placed_origin_}
                                                    : std::vector{*placed_origin_, other};
  }
  if (!planned_.origin.empty())
    return {planned_.origin};
  // An announcement cannot draw us away from an address that works.
  std::vector origins{status_ == reach::reachable ? known_origin_ : "", announced_origin_};
  if (origins[0] == origins[1] || (origins[0].empty() && origins[1].empty()))
    origins = {origins[1].empty() ? known_origin_ : origins[1]};
  std::erase(origins, "");
  if (origins.empty() && !errands_.empty() && !planned_.computed_origin.empty())
    origins = {planned_.computed_origin};
  return origins;
}

void controller_machine::on(turn /*granted*/) {
  if (visit_)
    return;
  visit_ = std::make_unique<visit>();
  visit_->origins = origins_to_try();
  visit_->urgent = hinted_ || !errands_.empty();
  visit_->errands = std::exchange(errands_, {});
  visit_->status_before = visit_->result.status = status_;
  auto& outcome = *visit_->outcome;
  outcome.rechecking = visit_->find(kind::recheck) != nullptr;
  outcome.slot_absent = visit_->find(kind::slot_absent) != nullptr;
  outcome.unplugged = visit_->find(kind::unplugged) != nullptr;
  outcome.walked = std::exchange(walk_wanted_, false) || poll_sources_.empty() ||
                   visit_->find(kind::adopt) != nullptr || now_ >= walk_due_ ||
                   outcome.rechecking || visit_->find(kind::rescan) != nullptr;
  visit_->only_if_new_key = login_has_failed() && visit_->errands.empty() && now_ < visit_due_;
  if (std::exchange(hinted_, false))
    last_hinted_visit_ = now_;
  if (!visit_->origins.empty())
    return try_origin();
  visit_->only_if_new_key = false;
  visit_->result.fault = "it has not announced itself, and the plan gives no address";
  visit_->outcome->seen = std::unexpected{failure{.kind = failure_kind::bad_reply}};
  report();
}

void controller_machine::try_origin() {
  visit_->contacted = false;
  visit_->outcome->origin = visit_->origins.front();
  visit_->outcome->used = {};
  if (visit_->only_if_new_key ||
      (visit_->find(kind::adopt) != nullptr && visit_->origins.front().starts_with("https://")))
    return request(ask_contact{target()});
  request(ask_access{.origin = visit_->origins.front()});
}

redfish::target controller_machine::target() const {
  const auto& outcome = *visit_->outcome;
  return {outcome.origin, outcome.used.pin, outcome.used.logins, visit_->urgent};
}

void controller_machine::on(access_decided answer) {
  if (!answer.granted)
    return fail({failure_kind::bad_reply, answer.granted.error().message});
  auto& outcome = *visit_->outcome;
  outcome.used = std::move(*answer.granted);
  outcome.walked = outcome.walked || outcome.used.new_key;
  if (outcome.used.needs_contact)
    request(ask_contact{target()});
  else if (outcome.used.waits_for_operator)
    fail({.kind = failure_kind::login});
  else
    request(ask_observation{target(), outcome.walked ? std::vector<poll_source>{} : poll_sources_});
}

void controller_machine::on(contacted answer) {
  visit_->contacted = true;
  // Silence is not recorded either, since the retries that follow it would send the logins.
  if (visit_->only_if_new_key && (!answer.shown || answer.shown->pin == refusing_pin_))
    return end_visit();
  visit_->only_if_new_key = false;
  if (!answer.shown)
    return fail(std::move(answer.shown.error()));
  request(ask_access{visit_->outcome->origin, std::move(*answer.shown)});
}

bool controller_machine::needs_walk_after(const observation& polled) const {
  const auto is_routine = [&](const observed_node& node) {
    const auto last = std::ranges::find(glances_, node.ordinal, &node_glance::ordinal);
    // Parts are changed while a node is off, and listed in full only once it is on.
    return last != glances_.end() && (node.serial.empty() || node.serial == last->serial) &&
           (node.power == last->power || (node.power == state::off && last->power == state::on));
  };
  return !std::ranges::all_of(polled.nodes, is_routine) || polled.nodes.size() < glances_.size();
}

void controller_machine::on(observed answer) {
  auto& outcome = *visit_->outcome;
  if (!answer.seen) {
    const bool new_key = answer.seen.error().kind == failure_kind::certificate;
    if (!new_key || visit_->contacted || visit_->origins.size() > 1)
      return fail(std::move(answer.seen.error()));
    // A leased address may have passed to another controller, whose key we would take for a move.
    const bool vouched_for =
        outcome.origin == planned_.origin || outcome.origin == planned_.computed_origin ||
        outcome.origin == announced_origin_ || visit_->find(kind::rescan) != nullptr;
    if (!vouched_for)
      return fail(
          {failure_kind::unreachable,
           "another device answers at its last address, and has not announced itself here"});
    return request(ask_contact{target()});
  }
  if (!outcome.walked && needs_walk_after(*answer.seen)) {
    outcome.walked = true;
    return request(ask_observation{.to = target()});
  }
  if (outcome.walked) {
    keep_node_numbers(*answer.seen, node_ids_);
    outcome.node_ids = node_ids_;
    poll_sources_ = answer.seen->poll_sources;
    glances_.clear();
    for (const auto& node : answer.seen->nodes)
      glances_.push_back({node.ordinal, node.power, node.serial});
  }
  for (const auto& node : answer.seen->nodes)
    std::ranges::find(glances_, node.ordinal, &node_glance::ordinal)->power = node.power;
  outcome.seen = std::move(answer.seen);
  request(ask_record{visit_->outcome});
}

void controller_machine::fail(failure cause) {
  poll_sources_.clear();
  subscribed_ = false;
  visit_->outcome->seen = std::unexpected{std::move(cause)};
  if (visit_->find(kind::adopt) != nullptr && !visit_->telling_failure &&
      visit_->outcome->seen.error().kind != failure_kind::unreachable)
    visit_->telling_failure = std::make_shared<visit_outcome>(*visit_->outcome);
  if (visit_->origins.size() > 1) {
    visit_->origins.erase(visit_->origins.begin());
    visit_->outcome->walked = true;
    return try_origin();
  }
  if (visit_->telling_failure)
    visit_->outcome = visit_->telling_failure;
  request(ask_record{visit_->outcome});
}

void controller_machine::on(visit_recorded answer) {
  if (!answer.stored) {
    visit_->result.fault = answer.stored.error().message;
    return report();
  }
  auto& record = answer.stored->record;
  status_ = record.status;
  known_origin_ = record.origin;
  placed_origin_ = std::move(answer.stored->placed_origin);
  visit_->others = std::move(answer.stored->others);
  visit_->result = {status_, std::move(record.reason), std::move(record.problems)};
  for (const auto& node : planned_.nodes) {
    if (auto news = news_for(*visit_->outcome, node)) {
      news->cause = answer.cause;
      add_in_band(news->seen, answer.stored->in_band, is_ipmi(known_origin_));
      visit_->unanswered_nodes.insert(node);
      notify(tell_node{node, std::move(*news)});
    }
  }
  if (visit_->unanswered_nodes.empty())
    after_storing();
}

void controller_machine::on(const node_answer& answer) {
  if (!visit_ || visit_->unanswered_nodes.erase(answer.node) == 0)
    return;
  if (answer.stored)
    std::ranges::copy(*answer.stored, std::back_inserter(visit_->others));
  else
    visit_->result.fault = answer.node + ": " + answer.stored.error().message;
  if (visit_->unanswered_nodes.empty())
    after_storing();
}

void controller_machine::after_storing() {
  const auto& outcome = *visit_->outcome;
  const auto* rotation = visit_->find(kind::rotate);
  if (rotation == nullptr || !outcome.seen)
    return report();
  if (outcome.seen->login)
    return request(
        ask_rotation{target(), outcome.used.logins.at(*outcome.seen->login).user, rotation->by});
  visit_->rotation_fault = "it is read without a login, so there is no password to change";
  report();
}

void controller_machine::on(const rotation_ended& answer) {
  if (!answer.outcome)
    visit_->rotation_fault = answer.outcome.error().message;
  report();
}

void controller_machine::report() {
  const auto& outcome = *visit_->outcome;
  visit_report told;
  for (const auto& asked : visit_->errands) {
    if (asked.id == 0)
      continue;
    auto& result = told.done.emplace_back(asked.id, visit_->result).second;
    if (asked.what == kind::rotate && result.fault.empty())
      result.fault = visit_->rotation_fault;
  }
  for (const auto& other : std::set(visit_->others.begin(), visit_->others.end()))
    told.follow_ups.emplace_back(other, kind::recheck);
  if (outcome.seen) {
    for (const auto& slot : outcome.seen->slots)
      told.follow_ups.emplace_back(std::string{parent_of(xname_)} + slot.location,
                                   slot.present ? kind::slot_present : kind::slot_absent);
  } else if (status_ == reach::unreachable && !planned_.chassis.empty() && !outcome.slot_absent &&
             (visit_->status_before != status_ || visit_->find(kind::rescan) != nullptr)) {
    told.follow_ups.emplace_back(planned_.chassis, kind::read_slots);
  }
  if (!told.done.empty() || !told.follow_ups.empty())
    notify(std::move(told));

  // Controllers drop subscriptions when they restart, so each periodic walk renews ours.
  if (outcome.seen && !outcome.seen->event_service.empty() && (!subscribed_ || now_ >= walk_due_) &&
      visit_->find(kind::rotate) == nullptr)
    return request(ask_subscription{target(), outcome.seen->event_service});
  end_visit();
}

void controller_machine::on(subscribed /*answer*/) {
  subscribed_ = true;
  end_visit();
}

void controller_machine::end_visit() {
  if (!visit_->only_if_new_key)
    schedule_after_visit();
  visit_.reset();
  for (auto& asked : std::exchange(errands_, {})) {
    if (!is_pointless(asked))
      errands_.push_back(std::move(asked));
    else if (asked.id != 0)
      notify(visit_report{.done = {{asked.id, {.status = status_}}}});
  }
  make_wish(true);
}

void controller_machine::schedule_after_visit() {
  const auto& outcome = *visit_->outcome;
  if (outcome.seen && visit_->result.fault.empty()) {
    failures_ = 0;
    if (outcome.walked)
      walk_due_ = after(intervals_.walk_interval);
    visit_due_ = std::min(after(intervals_.poll_interval), walk_due_);
    return;
  }
  poll_sources_.clear();
  const auto backed_off = first_retry * (1U << std::min(failures_++, 16U));
  refusing_pin_ = outcome.used.pin;
  visit_due_ = after(login_has_failed() ? login_retry
                                        : std::min<std::chrono::microseconds>(
                                              backed_off, intervals_.poll_interval));
}

void controller_machine::make_wish(bool ends_turn) {
  if (visit_)
    return;
  wish wanted{.level = failures_ > 0 ? urgency::failing : urgency::routine, .ends_turn = ends_turn};
  if (!errands_.empty())
    wanted = {now_, urgency::asked, ends_turn};
  else if (origins_to_try().empty())
    wanted.when = std::nullopt;
  else if (hinted_)
    wanted = {std::max(now_, last_hinted_visit_ + min_hint_gap), urgency::asked, ends_turn};
  else
    wanted.when = walk_wanted_ ? now_ : visit_due_;
  notify(wanted);
}

/// Within a fifth either way, so that controllers that were found together drift apart.
instant controller_machine::after(std::chrono::microseconds interval) {
  random_ = random_ * 6364136223846793005U + 1442695040888963407U;
  const auto permille = 800 + static_cast<std::int64_t>((random_ >> 33U) % 401);
  return now_ + interval / 1000 * permille;
}

}  // namespace muster::hardware
