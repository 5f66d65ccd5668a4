#include "actors/cabling/rules/reception.hpp"

#include <algorithm>

namespace muster::cabling {
namespace {

using namespace std::chrono_literals;
using step = arrival_step;
using action = progress::action;

constexpr auto check_holds_for = 1min;
/// What a claim waits for may be in the store, which tells nobody.
constexpr auto decision_holds_for = 10s;
constexpr auto slowest_retry = 30s;
constexpr auto slowest_probe = 5min;
constexpr auto slowest_poll = 30s;
/// A new password may take a moment to reach Redfish, and then the account is not to be locked.
constexpr std::array<std::chrono::seconds, 3> after_refusal{5s, 20s, 10min};
/// After `done`, when the node's power is read again.
constexpr std::array farewell_times{1s, 4s, 15s, 45s};
constexpr auto done_kept_for = 1min;
constexpr double changes_per_second = 10;

std::chrono::seconds backed_off(unsigned failures, std::chrono::seconds slowest) {
  return std::min(1s * (1L << std::min(failures, 16U)), slowest);
}

}  // namespace

reception::entry& reception::begin(const std::string& mac, const std::string& ip,
                                   const std::string& boot) {
  auto& one = entries_[mac];
  if (one.found.where)
    claims_to_[one.found.where->controller].erase(mac);
  hold(one, nullptr);
  if (one.waiter)
    one.waiter(fail(error_kind::conflict, "this machine has reported again"));
  reports_ += static_cast<std::size_t>(!boot.empty()) - static_cast<std::size_t>(!one.boot.empty());
  return one = {.asked = {mac, ip},
                .boot = boot,
                .generation = ++generations_,
                .since = now_,
                .heard_at = now_,
                .busy = one.busy,
                .poll_at = now_};
}

void reception::close(const std::string& mac, const std::string& why) {
  const auto& one = entries_.at(mac);
  const auto controller = one.found.where ? one.found.where->controller : "";
  if (one.last && one.last->record)
    do_.drop(mac, why);
  begin(mac, "", "");
  entries_.erase(mac);
  consider_at(controller);
}

void reception::restore(const std::string& mac, const arrival_record& stored, instant now) {
  now_ = now;
  // It is decided on again once it reports, or once its lease is known.
  auto& one = begin(mac, stored.boot.empty() ? "" : stored.ip, stored.boot);
  one.last = {.record = stored, .controller = stored.controller};
  hold(one, &stored);
  if (stored.step == step::done)
    one.done_at = now;
}

void reception::hold(entry& one, const arrival_record* stored) {
  if (const auto was = std::exchange(one.held, std::nullopt))
    holders_of_[was->controller].erase(one.asked.mac);
  if (stored == nullptr || one.boot.empty() || stored->controller.empty() ||
      stored->step == step::done)
    return;
  one.held = {stored->port, stored->controller, stored->controller_mac};
  holders_of_[stored->controller].insert(one.asked.mac);
}

void reception::hear(report_heard heard, instant now) {
  now_ = now;
  auto& report = heard.report;
  const auto known = entries_.find(report.mac);
  const bool goes_on = known != entries_.end() && known->second.boot == report.boot &&
                       known->second.asked.ip == heard.ip;
  if (!goes_on && !heard.has_ticket)
    return heard.answer(fail(
        error_kind::forbidden,
        "the hub expects no such boot at {}; boot this machine from the network again", heard.ip));
  if (const auto holder = mac_of_lease_.find(heard.ip);
      holder != mac_of_lease_.end() && holder->second != report.mac && !goes_on)
    return heard.answer(fail(error_kind::forbidden, "{} is leased to another machine", heard.ip));

  const auto knows = std::exchange(report.knows, "");
  const bool is_news =
      !goes_on || !known->second.asked.report || *known->second.asked.report != report;
  allowance_ = std::min<double>(
      max_reports * 5,
      allowance_ + changes_per_second *
                       std::chrono::duration<double>(now - allowance_at_.value_or(now)).count());
  allowance_at_ = now;
  if (is_news && (allowance_ < 1 || (!goes_on && reports_ >= max_reports)))
    return heard.answer(fail(error_kind::unavailable, "too many machines are reporting"));

  auto& one = goes_on ? known->second : begin(report.mac, heard.ip, report.boot);
  if (is_news) {
    allowance_ -= 1;
    if (!one.asked.report)
      one.ports = report.controller_ports;
    if (one.ports != report.controller_ports && !one.readdressed_at)
      one.readdressed_at = now;
    one.asked.report = std::make_shared<const machine_report>(std::move(report));
    one.is_stale = true;
  }
  one.heard_at = now;
  if (one.waiter)
    one.waiter(fail(error_kind::conflict, "this machine has reported again"));
  one.waiter = std::move(heard.answer);
  one.knows = knows;
  locate(one);
  pass_time(one);
  if (!one.busy && !one.is_stale && one.last &&
      (one.last->answer.summary != knows || one.last->answer.done))
    answer(one);
}

void reception::take(const std::vector<lease>& leases, instant now) {
  now_ = now;
  ip_of_lease_.clear();
  mac_of_lease_.clear();
  for (const auto& [mac, ip] : leases)
    mac_of_lease_[ip_of_lease_[mac] = ip] = mac;
  for (auto& [mac, one] : entries_) {
    if (one.boot.empty() && !ip_of_lease_.contains(mac)) {
      one.asked.ip.clear();
      one.heard_at = now - listed_for;
    }
  }
  for (const auto& [mac, ip] : ip_of_lease_) {
    const auto known = entries_.find(mac);
    if (known != entries_.end() && (!known->second.boot.empty() || known->second.asked.ip == ip))
      continue;
    auto last = known == entries_.end() ? std::nullopt : known->second.last;
    auto& one = begin(mac, ip, "");
    if (last && last->record)
      one.last = {.record = last->record};
    locate(one);
  }
  for (auto& [mac, one] : entries_)
    pass_time(one);
}

bool reception::is_live(const entry& one) const {
  return one.boot.empty() ? !one.asked.ip.empty()
                          : one.asked.report && now_ - one.heard_at < gone_after;
}

bool reception::is_owed_rotation(const entry& one) const {
  return one.held && one.step() > step::conflict && !one.last->record->sealed_password.empty() &&
         now_ - one.heard_at >= gone_after;
}

void reception::locate(entry& one) {
  std::vector<std::string> macs;
  if (one.asked.report)
    std::ranges::transform(one.asked.report->controller_ports, std::back_inserter(macs),
                           &lan_port::mac);
  auto where = one.boot.empty() ? switches_.locate({one.asked.mac}, "", one.since)
                                : switches_.locate(macs, one.asked.mac, one.since);
  if (where == one.found.where)
    return;
  const auto was_at = one.found.where ? one.found.where->controller : "";
  const auto is_at = where ? where->controller : "";
  one.found.where = std::move(where);
  // A lease that is nowhere is of no interest, whatever the reason.
  one.is_stale = one.is_stale || !one.boot.empty() || !(was_at + is_at).empty();
  if (was_at == is_at)
    return;
  one.checked_at.reset();
  one.retry_at = now_;
  claims_to_[was_at].erase(one.asked.mac);
  if (!is_at.empty())
    claims_to_[is_at].insert(one.asked.mac);
}

void reception::relocate(const std::set<std::string>& macs, instant now) {
  now_ = now;
  // All are located before any is decided on, so that rivals meet.
  for (auto& [mac, one] : entries_)
    if (is_live(one) && (!one.boot.empty() || macs.contains(mac)))
      locate(one);
  for (auto& [mac, one] : entries_)
    if (one.is_stale || (one.last && one.last->record))
      consider(one);
}

/// Whether it is a lease of a machine that is reporting.
bool reception::is_spoken_for(const entry& lease) const {
  const auto& its = lease.asked.mac;
  return lease.boot.empty() &&
         std::ranges::any_of(claims_to_.at(lease.found.where->controller), [&](const auto& mac) {
           const auto& other = entries_.at(mac);
           const auto& report = other.asked.report;
           return report && is_live(other) &&
                  (std::ranges::count(report->controller_ports, its, &lan_port::mac) > 0 ||
                   std::ranges::count(report->found.interfaces, its, &network_interface::mac) > 0);
         });
}

std::optional<findings> reception::findings_for(const entry& one) const {
  auto found = one.found;
  found.rivals = found.siblings = {};
  found.has_gone = is_owed_rotation(one);
  found.checked = one.checked_at && now_ - *one.checked_at < check_holds_for;
  found.may_try_ipmi = !one.readdressed_at || now_ - *one.readdressed_at >= redfish_head_start;
  const auto controller_mac = one.step() > step::conflict ? one.last->record->controller_mac
                              : found.where               ? found.where->controller_mac
                                                          : "";
  const auto leased = ip_of_lease_.find(controller_mac);
  found.leased_ip = leased == ip_of_lease_.end() ? "" : leased->second;
  found.address_is_taken =
      one.asked.report && std::ranges::any_of(one.asked.report->controller_ports, [&](auto& port) {
        const auto holder = mac_of_lease_.find(port.ip);
        return port.mac == controller_mac && holder != mac_of_lease_.end() &&
               holder->second != port.mac;
      });
  if (!found.where)
    return found;
  if (is_spoken_for(one))
    return std::nullopt;
  if (one.step() > step::conflict)
    return found;
  for (const auto& mac : claims_to_.at(found.where->controller)) {
    const auto& other = entries_.at(mac);
    if (&other == &one || !is_live(other) || other.step() == step::done || is_spoken_for(other) ||
        (other.last && other.last->next == action::rest))
      continue;
    if (!other.boot.empty() || other.found.speaks_redfish || other.step() > step::conflict)
      (other.found.where->controller_mac == controller_mac ? found.siblings : found.rivals)
          .push_back(mac);
    else if (!other.was_probed && (!one.boot.empty() || one.was_probed))
      return std::nullopt;
  }
  if (const auto holders = holders_of_.find(found.where->controller);
      holders != holders_of_.end()) {
    for (const auto& mac : holders->second) {
      const auto& other = entries_.at(mac);
      if (now_ - other.heard_at < gone_after && !claims_to_.at(holders->first).contains(mac))
        (other.held->controller_mac == controller_mac ? found.siblings : found.rivals)
            .push_back(mac);
    }
  }
  return found;
}

void reception::consider(entry& one) {
  if (one.busy || !(is_live(one) || is_owed_rotation(one)))
    return;
  auto found = findings_for(one);
  if (!found)
    return;
  const bool is_open = one.last && one.last->record && one.step() != step::done;
  if (*found != one.found || one.is_stale ||
      (is_open && now_ - one.decided_at >= decision_holds_for)) {
    one.decided_at = now_;
    one.found = std::move(*found);
    one.is_stale = false;
    one.busy = action::wait;
    do_.advance({one.asked.mac, one.generation}, one.asked, one.found);
  } else if (one.last && now_ >= one.retry_at) {
    act(one);
  }
}

void reception::consider_at(const std::string& controller) {
  if (const auto claims = claims_to_.find(controller); claims != claims_to_.end())
    for (const auto& mac : claims->second)
      consider(entries_.at(mac));
}

void reception::act(entry& one) {
  const auto& last = *one.last;
  const claim_id id{one.asked.mac, one.generation};
  if (last.next == action::rest || last.next == action::wait ||
      (last.next == action::probe && probes_ >= probes_at_once))
    return;
  one.busy = last.next;
  if (last.next == action::probe) {
    ++probes_;
    return do_.probe(id, last.origins.at(0));
  }
  using kind = visit_request::kind;
  do_.visit(id, {.what = last.next == action::check   ? kind::poll
                         : last.next == action::adopt ? kind::adopt
                                                      : kind::rotate,
                 .controllers = {last.controller},
                 .origins = last.origins});
}

void reception::take(claim_advanced answer_to, instant now) {
  now_ = now;
  auto& one = entries_.at(answer_to.id.mac);
  one.busy.reset();
  if (one.generation != answer_to.id.generation)
    return consider(one);
  if (!answer_to.outcome) {
    if (one.waiter)
      std::exchange(one.waiter, nullptr)(pass(answer_to.outcome));
    one.last = {.record = one.last ? one.last->record : std::nullopt};
    return;
  }
  const auto was = one.step();
  const auto before = std::exchange(one.last, std::move(*answer_to.outcome));
  const auto& last = *one.last;
  if (one.step() > step::conflict)
    hold(one, &*last.record);
  else if (one.found.where || now - one.since >= gone_after)
    hold(one, nullptr);
  if (!before || was != one.step() || before->next != last.next ||
      before->origins != last.origins ||
      (last.status == reach::reachable && before->status != last.status)) {
    one.failures = 0;
    one.retry_at = now;
  }
  if (was != one.step()) {
    one.found.visit_fault.reset();
    one.refusals = 0;
  }
  if (one.step() != step::done)
    one.done_at.reset();
  else if (!one.done_at && !one.found.has_gone)  // It may yet come back, to be powered off.
    one.done_at = now;
  if (!one.is_stale &&
      (!before || one.knows != last.answer.summary || last.answer.done || was != one.step()))
    answer(one);
  consider(one);
  if (one.found.where)
    consider_at(one.found.where->controller);
}

void reception::take(const claim_visited& answer_to, instant now) {
  now_ = now;
  auto& one = entries_.at(answer_to.id.mac);
  const auto ended = std::exchange(one.busy, std::nullopt);
  const auto& [status, fault, problems] = answer_to.outcome;
  probes_ -= ended == action::probe ? 1 : 0;
  if (one.generation != answer_to.id.generation)
    return consider(one);
  const bool is_refused = status == reach::refused || status == reach::untrusted;
  one.retry_at =
      now + backed_off(one.failures++, ended == action::probe ? slowest_probe : slowest_retry);
  if (ended == action::probe) {
    one.was_probed = true;
    one.found.speaks_redfish = fault.empty();
  } else if (ended == action::check) {
    one.checked_at = now;
  } else {
    one.found.visit_fault = fault;
    if (is_refused)
      one.retry_at =
          now + after_refusal[std::min<std::size_t>(one.boot.empty() ? 2 : one.refusals++, 2)];
  }
  one.is_stale = true;
  consider(one);
}

void reception::answer(entry& one) {
  if (!one.waiter)
    return;
  auto told =
      one.last && !one.last->answer.summary.empty() ? one.last->answer : verdict{"locating"};
  if (told.setup && told.setup->id == one.asked.report->configured)
    told.setup.reset();
  std::exchange(one.waiter, nullptr)(std::move(told));
}

void reception::reconsider(const std::string& mac, instant now) {
  now_ = now;
  if (const auto known = entries_.find(mac); known != entries_.end()) {
    known->second.is_stale = true;
    consider(known->second);
  }
}

void reception::reconsider_all(instant now) {
  now_ = now;
  for (auto& [mac, one] : entries_) {
    one.is_stale = one.step() != step::done;
    // The ports of earlier readings were matched with the cables of the old plan.
    if (one.step() <= step::conflict) {
      one.since = now;
      locate(one);
    }
  }
}

void reception::pass_time(entry& one) {
  const bool waits = is_live(one) && one.step() <= step::conflict &&
                     (!one.boot.empty() || (one.last && one.last->next != action::rest));
  // Most leases are of hosts that no planned port has, so a lease asks only a few times.
  if (waits && now_ >= one.poll_at && (!one.boot.empty() || one.poll_gap < 8s)) {
    wants_poll_ = wants_poll_ || !one.found.where || one.step() == step::conflict;
    one.poll_gap = std::clamp<std::chrono::seconds>(one.poll_gap * 2, 2s, slowest_poll);
    one.poll_at = now_ + one.poll_gap;
  }
  if (one.waiter && now_ - one.heard_at >= longest_hold)
    answer(one);
  if (one.done_at && !one.boot.empty() && one.farewells < farewell_times.size() &&
      now_ >= *one.done_at + farewell_times[one.farewells]) {
    ++one.farewells;
    do_.visit(std::nullopt, {.controllers = {one.last->controller}});
  }
  if (one.is_stale || (one.last && (one.last->record || one.last->next == action::probe ||
                                    one.last->next == action::adopt)))
    consider(one);
}

void reception::tick(instant now) {
  now_ = now;
  std::vector<std::pair<std::string, std::string>> over;
  for (auto& [mac, one] : entries_) {
    pass_time(one);
    if (one.busy)
      continue;
    if (one.done_at && now - *one.done_at >= done_kept_for)
      over.emplace_back(mac, "it is done");
    else if (!is_live(one) && now - one.heard_at >= listed_for)
      over.emplace_back(mac, one.boot.empty() ? "its lease has ended" : "it has stopped reporting");
  }
  for (const auto& [mac, why] : over) {
    close(mac, why);
    if (const auto leased = ip_of_lease_.find(mac); leased != ip_of_lease_.end())
      begin(mac, leased->second, "").poll_gap = slowest_poll;
  }
}

}  // namespace muster::cabling
