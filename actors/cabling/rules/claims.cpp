#include "actors/cabling/rules/claims.hpp"

#include <algorithm>

#include "actors/cabling/rules/objections.hpp"
#include "messages/part_rules.hpp"
#include "storage/plan_index.hpp"

namespace muster::cabling {
namespace {

using storage::transaction;
using step = arrival_step;
using action = progress::action;

/// One run of `advance`.
class decision {
 public:
  decision(transaction& change, const claim_policy& policy, const claim& asked,
           const findings& found)
      : change_{change},
        policy_{policy},
        asked_{asked},
        report_{asked.report.get()},
        found_{found},
        plan_{change.plan()},
        was_{change.get<arrival_record>(asked.mac)} {}

  result<progress> run() {
    if (found_.has_gone)
      return go_on_alone();
    // The findings of a claim that has been granted name no rivals, so the next ones are awaited.
    if (!restore())
      return finish(true);
    const auto entered = is_.step;
    if (report_ == nullptr && is_.step == step::locating && follows_lease())
      return finish(false);
    if (is_.step <= step::conflict && !judge())
      return finish(false);
    if (is_.step == step::configuring)
      if (const auto told = configure(); !told)
        return pass(told);
    if (is_.step == step::confirming)
      confirm(entered == step::confirming);
    if (is_.step == step::rotating)
      rotate(entered == step::rotating);
    return finish(true);
  }

 private:
  /// A password that a node has seen is changed once it works, even if that node has gone.
  progress go_on_alone() {
    if (!was_)
      return {};
    is_ = *was_;
    const auto& here = here_.emplace(change_, is_.controller);
    if (is_.step != step::done && here.placed && here.placed->mac == is_.controller_mac &&
        !here.placed->first_login && here.record.status == reach::reachable) {
      const bool was_rotating = std::exchange(is_.step, step::rotating) == step::rotating;
      if (!was_rotating)
        is_.reason.clear();
      rotate(was_rotating);
    }
    return finish(true);
  }

  /// Returns false if its location has just gone to another machine.
  bool restore() {
    const auto boot = report_ != nullptr ? report_->boot : "";
    const bool is_same =
        was_ && was_->boot == boot && (report_ != nullptr || was_->step != step::done);
    if (is_same)
      is_ = *was_;
    else if (was_ && was_->step != step::done)
      is_.sealed_password = was_->sealed_password;  // It still has to be rotated.
    bool is_displaced = false;
    if (is_.step > step::conflict) {
      here_.emplace(change_, is_.controller);
      // The location has left the plan, or an operator has given it to another machine.
      const auto& placed = here_->placed;
      const bool has_lost_it = !placed || placed->mac != is_.controller_mac ||
                               (report_ != nullptr && placed->first_login &&
                                placed->first_login->sealed_password != is_.sealed_password);
      if (has_lost_it && is_.step != step::done) {
        is_displaced = placed.has_value();
        is_ = {};
      }
    }
    is_.boot = boot;
    is_.ip = asked_.ip;
    is_.serial = report_ != nullptr ? own_serial(report_->found, "") : "";
    return !is_displaced;
  }

  /// A controller that is in its place needs no switch to be followed to a new address.
  bool follows_lease() {
    const auto controller = where_placed(change_, asked_.mac);
    if (controller.empty() || here_.emplace(change_, controller).record.status == reach::absent)
      return false;
    const auto origin = placed_origin();
    out_.next = action::rest;
    if (!addresses().allows(asked_.ip))
      return true;
    const auto host = endpoint_of(origin).value_or(endpoint{}).host;
    const auto leased = addresses().origin_at(asked_.ip, is_ipmi(origin));
    if (host != asked_.ip && host == addresses().planned_ip()) {
      // The lease may be from before it was given that address. It stays placed where it answers.
      out_.origins = {leased, origin};
      if (!found_.visit_fault || here_->record.status == reach::unreachable)
        out_.next = action::adopt;
      return true;
    }
    if (host != asked_.ip)
      move_to(leased);
    out_.origins = {placed_origin()};
    if (here_->record.origin != out_.origins[0])
      out_.next = action::adopt;
    return true;
  }

  /// Returns false for a lease that is no arrival, or none yet.
  bool judge() {
    is_ = {.ip = is_.ip,
           .serial = is_.serial,
           .boot = is_.boot,
           .accepted = is_.accepted,
           .sealed_password = is_.sealed_password};
    here_.reset();
    if (report_ != nullptr && (report_->controller_ports.empty() || report_->user.empty())) {
      is_.reason = report_->fault.empty() ? "it reports no controller" : report_->fault;
      return true;
    }
    if (!found_.where || !change_.has<location>(found_.where->controller)) {
      is_.reason = found_.where ? "the plan has changed" : found_.where.error();
      return report_ != nullptr || (was_ && was_->step != step::done);
    }
    const auto& here = here_.emplace(change_, found_.where->controller);
    is_.accepted = is_.accepted && was_->controller == here.place.xname;
    is_.controller = here.place.xname;
    is_.controller_mac = found_.where->controller_mac;
    is_.port = found_.where->port;
    const bool is_known = is_own(here, asked_, *found_.where);
    if (report_ == nullptr) {
      const bool is_settled = is_known && here.record.status == reach::reachable;
      if (is_settled || here.node_macs.contains(asked_.mac) || !addresses().allows(asked_.ip))
        out_.next = action::rest;
      else if (!found_.speaks_redfish)
        out_ = {.next = action::probe, .origins = {addresses().origin_at(asked_.ip, false)}};
      if (out_.next != action::wait)
        return false;
    }
    if (!here.is_empty && !found_.checked) {
      is_.step = was_ && was_->step == step::conflict ? step::conflict : step::locating;
      is_.reason = is_.step == step::conflict ? was_->reason
                                              : "the controller that was there is being asked";
      out_.next = action::check;
    } else if (auto cause = is_.accepted ? "" : objection_to(change_, asked_, found_, here);
               !cause.empty()) {
      is_.step = step::conflict;
      is_.reason = std::move(cause);
    } else if (here.nodes.size() > 1 &&
               std::ranges::any_of(found_.siblings, [&](auto& mac) { return is_at_work(mac); })) {
      is_.reason = "another node is setting up the same controller";
    } else {
      grant(is_known);
    }
    return true;
  }

  bool is_at_work(const std::string& mac) {
    const auto other = change_.get<arrival_record>(mac);
    return other && other->step > step::conflict && other->step != step::done &&
           !other->boot.empty();
  }

  void grant(bool is_known) {
    auto& here = *here_;
    const bool answers = is_known && here.record.status == reach::reachable;
    placement_record placed{.mac = is_.controller_mac};
    if (here.placed && here.placed->mac == placed.mac)
      placed = *here.placed;
    is_.is_new = !is_known || report_ != nullptr;
    is_.step = step::confirming;
    if (report_ == nullptr) {
      placed.origin = addresses().origin_at(asked_.ip, false);
    } else if (answers) {
      placed.origin = here.record.origin;
    } else {
      placed.first_login = {report_->user, policy_.secrets.seal(policy_.make_password())};
      is_.sealed_password = placed.first_login->sealed_password;
      is_.step = step::configuring;
      if (is_.controller_mac != asked_.mac)
        drop_arrival(change_, is_.controller_mac, "the discovery image sets it up");
    }
    if (report_ != nullptr && here.nodes.size() == 1) {
      placed.in_band = report_->found;
      placed.serial.clear();
      if (std::ranges::count(placed.in_band.interfaces, asked_.mac, &network_interface::mac) == 0)
        placed.in_band.interfaces.push_back({.mac = asked_.mac});
    }
    announce();
    place(change_, is_.controller, *(here.placed = placed));
  }

  result<> configure() {
    const auto id = fmt::format("{:x}", std::hash<std::string>{}(is_.sealed_password));
    if (report_->configured == id || !here_->placed->first_login) {
      is_.step = step::confirming;
      return {};
    }
    is_.reason =
        report_->fault.empty() ? "the machine is setting up its controller" : report_->fault;
    const auto password = policy_.secrets.open(is_.sealed_password);
    if (!password)
      return pass(password);
    addresses().fill_in(out_.answer.setup.emplace(id, is_.controller_mac, *password));
    return {};
  }

  void confirm(bool was_confirming) {
    const auto& here = *here_;
    const bool has_logged_in = here.record.status == reach::reachable && !here.placed->first_login;
    if (has_logged_in && was_confirming && found_.visit_fault == "") {
      const bool rotates = !is_.sealed_password.empty() ||
                           (is_.is_new && here.record.login == login_source::factory);
      is_.step = rotates ? step::rotating : step::done;
      is_.reason.clear();
      return;
    }
    is_.reason = was_confirming && !found_.visit_fault ? was_->reason : "";
    if (was_confirming && found_.visit_fault)
      is_.reason = found_.visit_fault->empty() ? "the old controller answers in its place"
                                               : "the hub cannot log in: " + *found_.visit_fault;
    out_.origins = {placed_origin()};
    if ((report_ == nullptr || here.placed->first_login) && !find_controller())
      return;
    out_.next = action::adopt;
  }

  bool find_controller() {
    const auto where = addresses();
    auto ip = report_ == nullptr ? asked_.ip : found_.leased_ip;
    if (report_ != nullptr) {
      const auto port =
          std::ranges::find(report_->controller_ports, is_.controller_mac, &lan_port::mac);
      if (port != report_->controller_ports.end() &&
          (ip.empty() || (!port->ip.empty() && port->ip == where.planned_ip())))
        ip = port->ip;
    }
    if (ip.empty() || !where.allows(ip) ||
        (found_.address_is_taken && ip != found_.leased_ip && ip != where.planned_ip())) {
      is_.reason = ip.empty()
                       ? "its controller has no address yet"
                       : fmt::format("its controller is at {}, which is {}", ip,
                                     where.allows(ip) ? "leased to another"
                                                      : "outside the plan's management networks");
      return false;
    }
    out_.origins = {where.origin_at(ip, report_ != nullptr && is_ipmi(where.planned_origin()))};
    move_to(out_.origins[0]);
    if (report_ != nullptr && found_.may_try_ipmi && !is_ipmi(out_.origins[0]))
      out_.origins.push_back(where.origin_at(ip, true));
    return true;
  }

  void rotate(bool was_rotating) {
    if (was_rotating && found_.visit_fault == "") {
      is_.step = step::done;
      is_.reason.clear();
      return;
    }
    if (was_rotating && found_.visit_fault)
      is_.reason = "the password cannot be changed: " + *found_.visit_fault;
    out_.next = action::rotate;
  }

  addressing addresses() const { return {*plan_, policy_.addresses, here_->place}; }
  std::string placed_origin() const {
    return here_->placed->origin.empty() ? addresses().planned_origin() : here_->placed->origin;
  }

  void move_to(const std::string& origin) {
    here_->placed->origin = origin == addresses().planned_origin() ? "" : origin;
    place(change_, here_->place.xname, *here_->placed);
  }

  /// Stores the record, whose event is the cause of what follows.
  void announce() {
    if (was_ == is_ || announced_ == is_)
      return;
    change_.put(asked_.mac, *(announced_ = is_));
    auto data = to_value(is_).set("mac", asked_.mac);
    for (const auto* own : {"boot", "is_new", "password", "step"})
      data.erase(own);
    std::vector about{asked_.mac};
    if (!is_.controller.empty())
      about.push_back(is_.controller);
    change_.emit(fmt::format("arrival.{}", name_of(is_.step)),
                 is_.controller.empty() ? "s0" : is_.controller, data, about);
    change_.lead();
  }

  progress finish(bool is_arrival) {
    if (here_) {
      out_.controller = here_->place.xname;
      out_.status = here_->record.status;
    }
    if (!is_arrival) {
      if (was_ && was_->step != step::done && out_.next == action::rest)
        drop_arrival(change_, asked_.mac, "there is nothing to discover");
      return std::move(out_);
    }
    out_.answer.done = is_.step == step::done;
    if (out_.answer.done && report_ != nullptr) {
      out_.answer.power_off = std::ranges::none_of(
          here_->nodes, [&](auto& node) { return policy_.is_locked(change_, node); });
      is_.reason = out_.answer.power_off ? "" : "it is locked, and so stays on";
    }
    announce();
    out_.answer.summary =
        fmt::format("{}{}{}", here_ ? here_->label() + ": " : "", name_of(is_.step),
                    is_.reason.empty() ? "" : ": " + is_.reason);
    out_.record = std::move(is_);
    return std::move(out_);
  }

  transaction& change_;
  const claim_policy& policy_;
  const claim& asked_;
  const machine_report* report_;
  const findings& found_;
  std::shared_ptr<const storage::plan_index> plan_;
  std::optional<arrival_record> was_;
  std::optional<arrival_record> announced_;
  arrival_record is_;
  std::optional<occupant> here_;
  progress out_;
};

}  // namespace

result<progress> advance(transaction& change, const claim_policy& policy, const claim& asked,
                         const findings& found) {
  return decision{change, policy, asked, found}.run();
}

result<value> accept_arrival(transaction& change, const api_call& call) {
  const auto mac = normalize_mac(call["mac"]);
  if (!mac)
    return fail("'{}' is not a MAC", printable(call["mac"]));
  auto record = change.get<arrival_record>(*mac);
  if (!record)
    return fail(error_kind::not_found,
                "no machine with the MAC {} is being discovered; see `muster discovery`", *mac);
  if (record->step != step::conflict)
    return fail(error_kind::conflict, "{} is in no conflict; its step is {}", *mac,
                name_of(record->step));
  value reply =
      value::object{{"mac", *mac}, {"controller", record->controller}, {"reason", record->reason}};
  if (!call.is_true("dry_run") && !std::exchange(record->accepted, true)) {
    change.put(*mac, *record);
    change.emit("arrival.accepted", record->controller, reply, {*mac, record->controller});
  }
  return reply;
}

void drop_arrival(transaction& change, const std::string& mac, const std::string& why) {
  const auto record = change.get<arrival_record>(mac);
  if (!record)
    return;
  change.erase<arrival_record>(mac);
  change.emit("arrival.closed", record->controller.empty() ? "s0" : record->controller,
              value::object{{"mac", mac}, {"reason", why}}, {mac});
}

}  // namespace muster::cabling
