// Why a node is as it is: the events behind each thing that holds for it now, followed back along
// their causes; then what it waits for, and what a person can do.
#include <algorithm>
#include <set>

#include "messages/xname.hpp"
#include "storage/failures.hpp"
#include "storage/lock_table.hpp"
#include "storage/queries/incident_views.hpp"
#include "storage/queries/repair_views.hpp"

namespace muster::storage {
namespace {

constexpr std::size_t max_steps = 60;

class story {
 public:
  story(const snapshot& view, std::string node) : view_{view}, node_{std::move(node)} {
    recent_events(view, node_, [&](const value& event) {
      own_.emplace(event["seq"].integer(), event);
      return true;
    });
  }

  /// Adds the node's latest event for which `matches` holds, with its causes. Returns its number.
  sequence add_latest(const std::function<bool(const std::string&, const value&)>& matches,
                      sequence after = 0) {
    for (const auto& [seq, event] : own_)
      if (seq > after && matches(event["type"].text(), event["data"])) {
        add(seq);
        return seq;
      }
    return 0;
  }

  sequence add_latest(std::string_view type, sequence after = 0) {
    return add_latest([&](const std::string& own, const value&) { return own.starts_with(type); },
                      after);
  }

  /// A cause may name a commit that served many nodes by its first event, which is another node's.
  /// So each link leads to the node's own share of that commit.
  void add(sequence start) {
    for (std::set<sequence> due{start}; !due.empty() && told_.size() < max_steps;) {
      const auto linked = view_.event(due.extract(*due.rbegin()).value());
      if (linked.is_null())
        continue;
      std::vector<const value*> share;
      for (const auto& [seq, own] : own_)
        if (own["commit"] == linked["commit"])
          share.push_back(&own);
      const auto& subject = linked["subject"].text();
      if (subject != node_ && type_of(subject) != xname_type::node &&
          (share.empty() || subject == parent_of(node_)))
        share.push_back(&linked);
      for (const auto* event : share) {
        const bool is_new = told_.emplace((*event)["seq"].integer(), *event).second;
        // An incident's cause is some other node's failure.
        if (const sequence cause = (*event)["cause"].integer();
            is_new && cause != 0 && !(*event)["type"].text().starts_with("incident."))
          due.insert(cause);
      }
    }
  }

  sequence first() const { return told_.empty() ? 0 : told_.begin()->first; }

  value steps() const {
    value rows = value::array{};
    for (const auto& [seq, event] : told_)
      if (auto text = sentence_for(view_, node_, event); !text.empty())
        rows.push(value::object{{"seq", seq},
                                {"time", event["time"]},
                                {"type", event["type"]},
                                {"by", event["by"]},
                                {"text", std::move(text)}});
    return rows;
  }

 private:
  const snapshot& view_;
  std::string node_;
  std::map<sequence, value, std::greater<>> own_;
  std::map<sequence, value> told_;
};

class inquiry {
 public:
  inquiry(const snapshot& view, const location& node) : view_{view}, node_{node} {}

  value answer() {
    ask_about_holds();
    ask_about_requests();
    ask_about_failure();
    ask_about_state();
    ask_about_controller();
    ask_about_others();
    return value::object{{"node", name_},
                         {"xname", xname_},
                         {"state", row_["state"]},
                         {"health", row_["health"]},
                         {"failing", failure_ && !failure_->has_ended},
                         {"summary", summary()},
                         {"incident", incident_ == 0 ? value{} : incident_},
                         {"story", story_.steps()},
                         {"waits_for", waits_},
                         {"next", next_}};
  }

 private:
  void advise(std::string text, std::string command) {
    next_.push(
        value::object{{"text", std::move(text)}, {"command", "muster " + std::move(command)}});
  }

  std::string summary() const {
    const auto* hold = health_.gravest();
    auto text = fmt::format("{} is {} and {}{}.", name_, row_["state"].text(),
                            row_["health"].text(), hold == nullptr ? "" : ": " + hold->reason);
    if (hold == nullptr && failure_ && !failure_->has_ended)
      text = fmt::format("{} is {}, and has failed: {}. Nothing holds it out of service.", name_,
                         row_["state"].text(), failure_->detail);
    for (const auto& job : view_.get<node_jobs>(xname_).value_or(node_jobs{}).running)
      text += fmt::format(" It runs job {}.", job.id);
    return text;
  }

  void ask_about_holds() {
    for (const auto& hold : health_.holds) {
      story_.add_latest([&](const std::string& type, const value& data) {
        return type == "node.health" && data["owner"] == hold.owner;
      });
      if (hold.owner == "fabric") {
        waits_.emplace_back("It returns by itself once its link is well again.");
        advise("See what is wrong with the fabric", "fabric check");
      } else if (hold.owner == "scratch" && hold.health == health_state::unavail) {
        waits_.emplace_back("It returns by itself once its agent has cleaned up the scratch.");
        advise("See which scratch it owes", "scratch list");
      }
      if (hold.is_automatic() || hold.owner == "fabric" || hold.health == health_state::unavail)
        continue;
      waits_.push_back(fmt::format("It stays out of service until {} ends its hold.", hold.owner));
      advise(fmt::format("Release the hold of {}", hold.owner),
             fmt::format("health up {} --owner {}", name_, hold.owner));
    }
    if (health_.holds.empty())
      story_.add_latest("node.health");
    if (!health_.failures.empty())
      story_.add_latest("checks.failed");
    story_.add_latest("node.released", story_.first());
    if (health_.suspect_until)
      waits_.push_back(
          fmt::format("It is checked again and again until {} UTC, and returns as soon "
                      "as it passes.",
                      to_string(*health_.suspect_until).substr(11, 8)));
    if (health_.is_failing())
      advise("Check it again, once the fault is mended", "health run " + name_);
  }

  void ask_about_requests() {
    const auto open = parse_json(list_requests(view_, {{{"set", xname_}}}).value()).value();
    for (const auto& request : open.items()) {
      story_.add_latest([&](const std::string& type, const value& data) {
        return type.starts_with("request.") && data["request"] == request["id"];
      });
      const auto& detail = request["detail"].text();
      waits_.push_back(fmt::format("Request {}{} {}.", request["id"].integer(),
                                   detail.starts_with("waits") ? "" : ":", detail));
      if (detail.contains("paused"))
        advise("Let the queue go on", "queue resume");
    }
    if (story_.first() != 0) {
      story_.add_latest("request.", story_.first());
      story_.add_latest("batch.", story_.first());
      story_.add_latest("agent.booted", story_.first());
    }
    const bool is_tripped =
        !view_.get<breaker_record>(breaker_record::key).value_or(breaker_record{}).tripped.empty();
    if (is_tripped && health_.is_failing()) {
      waits_.emplace_back("The breaker has tripped, so nothing is done to it automatically.");
      advise("Reset the breaker, once you know why so many nodes fail", "queue reset");
    }
    if (!open.items().empty()) {
      advise("Call off its repair", "queue cancel " + name_);
    } else if (const auto* hold = health_.gravest();
               hold != nullptr && hold->is_automatic() && hold->health == health_state::admindown) {
      waits_.emplace_back("Muster will not reboot it, so it waits for a person.");
      advise("Reboot it", "request reboot " + name_);
      advise("Return it to service as it is", "health up " + name_);
    }
  }

  void ask_about_failure() {
    if (!failure_ || failure_->has_ended)
      return;
    story_.add_latest("failure.");
    const auto incident = view_.get<incident_record>(number_key(failure_->incident));
    if (!incident)
      return;
    story_.add_latest("incident.");
    if (!incident->is_open())
      return;
    incident_ = failure_->incident;
    const auto shown = incident_row(view_, incident_, *incident);
    waits_.push_back(fmt::format(
        "It is one of {} nodes that have failed, among the {} of {}: incident {}.{}",
        shown["failed"].integer(), incident->members, to_string(incident->cause), incident_,
        incident->suspends_reboots ? " Their automatic reboots are suspended." : ""));
    advise("See the incident", fmt::format("incidents show {}", incident_));
    if (incident->suspends_reboots)
      advise("Let the reboots go ahead, once the cause is mended",
             fmt::format("incidents close {}", incident_));
  }

  void ask_about_state() {
    const auto& now = row_["state"].text();
    story_.add_latest("node.state");
    // A power action explains the state if nothing has undone its outcome since.
    const bool is_off = now == "Off";
    bool is_undone = false;
    story_.add_latest([&](const std::string& type, const value& data) {
      const bool is_outcome = type == "power.outcome" && data["outcome"] == "done";
      // The agent's goodbye, or its silence, may be stored after the outcome.
      const bool is_going_down = data["state"] == "Halt" || data["state"] == "Standby";
      is_undone |= (is_outcome || (type == "node.state" && !is_going_down)) &&
                   (data["state"] == "Off") != is_off;
      return is_outcome && !is_undone;
    });
    if (const auto claim = view_.get<power_claim>(xname_)) {
      story_.add_latest("power.");
      waits_.push_back(fmt::format("Power operation {} is at work on it.", claim->operation));
      advise("Follow the operation", fmt::format("power wait {}", claim->operation));
    } else if (is_off) {
      advise("Switch it on", "power on " + name_);
    } else if (now == "Standby") {
      advise("Look at its serial console", "sol " + name_);
    } else if (now == "Empty") {
      waits_.emplace_back("No hardware is known at this location.");
      advise("Look for it now", "rescan " + name_);
    }
  }

  void ask_about_controller() {
    const auto controller = std::string{parent_of(xname_)};
    const auto& status = row_["controller_status"].text();
    if (status == "reachable" || status == "unseen")
      return;
    recent_events(view_, controller, [&](const value& event) {
      const bool is_it = event["type"] == "controller." + status;
      if (is_it)
        story_.add(event["seq"].integer());
      return !is_it;
    });
    waits_.push_back(fmt::format("Its controller is {}, so its state may be out of date.", status));
    status == "untrusted"
        ? advise("Accept the controller's new certificate", "credentials trust " + controller)
        : advise("Try the controller again", "rescan " + controller);
  }

  void ask_about_others() {
    if (view_.get<pending_change>(xname_)) {
      story_.add_latest("approval.requested");
      waits_.emplace_back("A change of its hardware waits for approval.");
      advise("Accept the change", "approve " + name_);
    }
    const own_host unknown;
    if (const auto lock = lock_table{view_, unknown}.lock_of(node_)) {
      story_.add_latest("node.locked");
      waits_.emplace_back("It is locked, so no power action reaches it.");
      advise("Unlock it", "unlock " + name_);
    }
    if (const auto held = view_.get<reservation_record>(xname_)) {
      story_.add_latest("reservation.made");
      waits_.push_back(
          fmt::format("It is reserved by {}, so no other power action reaches it.", held->by));
    }
    if (const auto repairs = failure_ ? recent_repairs(view_)[xname_] : 0; repairs >= many_repairs)
      advise(fmt::format("It was repaired {} times in {} days; look for a bad part", repairs,
                         repair_memory.count()),
             "parts --suspects");
  }

  const snapshot& view_;
  const location& node_;
  const std::string& xname_ = node_.xname;
  const std::string name_ = node_.name.empty() ? xname_ : node_.name;
  const value row_ = node_row(view_, node_);
  const health_record health_ = view_.get<health_record>(xname_).value_or(health_record{});
  const std::optional<failure_record> failure_ = view_.get<failure_record>(xname_);
  story story_{view_, xname_};
  std::uint64_t incident_ = 0;
  std::vector<std::string> waits_;
  value next_ = value::array{};
};

}  // namespace

reply show_why(const snapshot& view, const api_call& call) {
  const auto plan = view.plan();
  const auto* node = plan->find(call["name"]);
  if (node == nullptr)
    return fail(error_kind::not_found, "not in the plan: {}", printable(call["name"]));
  if (!is_node(*node))
    return fail("{} is no node; `muster show` tells about it", printable(call["name"]));
  return to_json(inquiry{view, *node}.answer());
}

}  // namespace muster::storage
