// A transition is one of Muster's power operations, whose number ends its ID.
#include <algorithm>

#include "actors/cray/rules/component.hpp"
#include "actors/cray/rules/routes.hpp"
#include "runtime/crypto/keyring.hpp"

namespace muster::cray {
namespace {

constexpr std::string_view id_prefix = "00000000-0000-4000-8000-";
/// How long a finished transition is listed. It can be asked for by its ID for good.
constexpr std::chrono::hours listed_for{24};
constexpr std::uint64_t max_listed = 1000;
constexpr std::int64_t max_deadline_minutes = std::int64_t{24} * 60;

enum class operation { on, off, soft_off, force_off, soft_restart, hard_restart, init };
constexpr auto names_of(operation /*tag*/) {
  return name_list("On", "Off", "Soft-Off", "Force-Off", "Soft-Restart", "Hard-Restart", "Init");
}

/// Under the ID of a transition that came through PCS.
struct transition_record {
  static constexpr std::string_view table = "transition";

  operation asked = operation::on;
  timestamp created;
  /// The xnames that are not in the power operation, of which there is none if they are all.
  texts unknown;
  texts unsupported;

  static void fields(auto& self, auto&& field) {
    field("operation", self.asked);
    field("created", self.created);
    field("unknown", self.unknown);
    field("unsupported", self.unsupported);
  }
};

std::string id_of(std::uint64_t number) {
  return fmt::format("{}{:012}", id_prefix, number);
}

std::uint64_t number_in(std::string_view id) {
  return id.starts_with(id_prefix) ? parse_unsigned(id.substr(id_prefix.size())).value_or(0) : 0;
}

power_order order_for(operation asked, power_order order) {
  using enum operation;
  order.action = asked == on          ? power_action::on
                 : asked <= force_off ? power_action::off
                                      : power_action::cycle;
  order.force = asked == force_off;
  order.never_forces = asked == soft_off || asked == soft_restart;
  return order;
}

std::optional<operation> operation_of(const power_order& order) {
  if (order.action == power_action::nmi || order.action == power_action::next_boot)
    return std::nullopt;
  if (order.action == power_action::off)
    return order.force ? operation::force_off : operation::off;
  return order.action == power_action::on ? operation::on : operation::hard_restart;
}

reply post(transaction& change, const call& asked) {
  form given{asked.body};
  const auto word =
      given.take(word_among(names_of(operation{}), given.text("operation"), "operation"));
  const auto minutes = given.number("taskDeadlineMinutes").value_or(0);
  if (word.empty())
    given.refuse("operation", "an operation such as on or off");
  if (given.list("location").empty())
    given.refuse("location", "a list of objects with an xname");
  if (!given.check())
    return pass(given.check());
  transition_record noted{*parse_enum<operation>(word), asked.now};
  power_operation head{order_for(noted.asked, asked.hub.usual_order), "", asked.who, asked.now};
  if (minutes != 0)
    head.order.grace_ms =
        60'000 * std::min(minutes < 0 ? max_deadline_minutes : minutes, max_deadline_minutes);
  const auto plan = change.plan();
  std::set<std::string> seen;
  texts nodes;
  for (const auto& entry : given.list("location")) {
    form place{entry};
    const auto xname = place.xname("xname");
    if (const auto& key = place.text("deputyKey"); !key.empty())
      head.deputies[xname] = crypto::digest(key);
    if (!place.check())
      return pass(place.check());
    if (const auto* known = plan->at(xname); seen.insert(xname).second)
      (known == nullptr           ? noted.unknown
       : storage::is_node(*known) ? nodes
                                  : noted.unsupported)
          .push_back(xname);
  }
  head.set = join(nodes, ",");
  const auto begun =
      nodes.empty() ? storage::stored_operation{} : asked.hub.lent.request_power(change, head);
  if (!begun)
    return pass(begun);
  const auto id = nodes.empty() ? random_uuid() : id_of(begun->number);
  change.put(id, noted);
  change.emit("power.transition", "s0", value::object{{"id", id}, {"action", word}});
  return json(value::object{{"transitionID", id}, {"operation", word}});
}

class task_list {
 public:
  void add(const std::string& xname, std::string_view status, std::string_view description,
           const std::string& fault = "") {
    ++counts_[status == "unsupported" ? "un-supported" : status];
    value task = value::object{
        {"xname", xname}, {"taskStatus", status}, {"taskStatusDescription", description}};
    tasks_.push_back(fault.empty() ? task : task.set("error", fault));
  }

  void add(const std::string& xname, const power_task& task) {
    if (!task.outcome)
      add(xname, "in-progress", "The controller has been asked");
    else if (task.outcome == power_outcome::done || task.outcome == power_outcome::unchanged)
      add(xname, "succeeded", task.detail.empty() ? name_of(*task.outcome) : task.detail);
    else
      add(xname, "failed", name_of(*task.outcome), task.detail);
  }

  void describe(value& into, bool with_tasks) {
    value counts = value::object{{"total", tasks_.size()}};
    for (const auto* status : {"new", "in-progress", "failed", "succeeded", "un-supported"})
      counts.set(status, counts_[status]);
    into.set("taskCounts", std::move(counts));
    if (with_tasks)
      into.set("tasks", std::move(tasks_));
  }

 private:
  std::map<std::string_view, std::size_t> counts_;
  value::array tasks_;
};

/// Null if there is no such transition.
value describe(const snapshot& view, const std::string& id, bool with_tasks) {
  auto noted = view.get<transition_record>(id);
  const auto stored = load_operation(view, number_in(id))
                          .value_or(storage::stored_operation{.head = {.finished = true}});
  const auto& head = stored.head;
  if (!noted && stored.number != 0 && operation_of(head.order))
    noted = {*operation_of(head.order), head.requested};
  if (!noted)
    return {};
  task_list tasks;
  for (const auto& chunk : stored.schedule.chunks)
    for (const auto& xname : chunk)
      stored.tasks.contains(xname) ? tasks.add(xname, stored.tasks.at(xname))
                                   : tasks.add(xname, "new", "Waiting for its turn");
  for (const auto& [xname, why] : stored.schedule.refused)
    tasks.add(xname, "failed", "refused", why);
  for (const auto& xname : noted->unknown)
    tasks.add(xname, "failed", "refused", "it is not in the plan");
  for (const auto& xname : noted->unsupported)
    tasks.add(xname, "unsupported", "refused", "only nodes can be switched");
  const auto* status = head.cancelled.empty() ? (head.finished ? "completed" : "in-progress")
                                              : (head.finished ? "aborted" : "abort-signaled");
  value shown = value::object{{"transitionID", id},
                              {"operation", name_of(noted->asked)},
                              {"createTime", to_string(noted->created)},
                              {"automaticExpirationTime", to_string(noted->created + listed_for)},
                              {"transitionStatus", status}};
  tasks.describe(shown, with_tasks);
  return shown;
}

reply list(const snapshot& view, const call& asked) {
  std::set<std::pair<timestamp, std::string>> recent;
  const auto last = storage::ledger_in(view).last;
  for (auto number = last; number > 0 && number + max_listed > last; --number)
    if (const auto head = view.get<power_operation>(std::to_string(number));
        head && (!head->finished || head->requested + listed_for > asked.now))
      recent.emplace(head->requested, id_of(number));
  view.each<transition_record>([&](std::string_view id, const transition_record& one) {
    if (number_in(id) == 0 && one.created + listed_for > asked.now)
      recent.emplace(one.created, id);
  });
  value::array listed;
  for (const auto& [created, id] : recent)
    if (auto shown = describe(view, id, false); !shown.is_null())
      listed.push_back(std::move(shown));
  return json(value::object{{"transitions", std::move(listed)}});
}

result<value> named_in(const snapshot& view, const call& asked) {
  if (auto shown = describe(view, to_lower(asked.ids[0]), true); !shown.is_null())
    return shown;
  return fail(error_kind::not_found, "there is no transition {}", printable(asked.ids[0]));
}

reply show(const snapshot& view, const call& asked) {
  const auto shown = named_in(view, asked);
  return shown ? reply{json(*shown)} : pass(shown);
}

reply abort(transaction& change, const call& asked) {
  if (const auto shown = named_in(change.unchecked(), asked); !shown)
    return pass(shown);
  const auto number = number_in(asked.ids[0]);
  if (const auto head = change.get<power_operation>(std::to_string(number));
      !head || head->finished)
    return fail("the transition has ended already");
  asked.hub.lent.cancel_power(change, number, "by " + asked.who);
  return json(value::object{{"abortStatus", "Accepted - abort initiated"}}, 202);
}

value status_of(const snapshot& view, const location& place, const component& one,
                commit_times& times) {
  const bool is_node = storage::is_node(place);
  const auto controller = storage::holder_of(is_node ? parent_of(place.xname) : place.xname);
  const auto seen = view.get<controller_record>(controller).value_or(controller_record{});
  const auto is = one.now().state;
  const bool answers = seen.status == reach::reachable && is != hsm_state::empty;
  // What a silent controller last said may no longer be so.
  const bool is_stale = seen.status != reach::reachable && seen.status != reach::unseen;
  const auto* power = is_stale || is < hsm_state::off || is > hsm_state::ready ? "undefined"
                      : is == hsm_state::off                                   ? "off"
                                                                               : "on";
  const auto all = names_of(operation{});
  const auto updated =
      std::max(times.of(is_node ? node_record::table : component_record::table, place.xname),
               times.of(controller_record::table, controller));
  return value::object{
      {"xname", place.xname},
      {"powerState", power},
      {"managementState", answers ? "available" : "unavailable"},
      {"error", seen.reason},
      {"supportedPowerTransitions", is_node ? texts{all.begin(), all.end()} : texts{}},
      {"lastUpdated", to_string(updated)}};
}

reply power_status(const snapshot& view, const call& asked) {
  form given{asked.body.is_null() ? asked.query : asked.body};
  const auto xnames = given.xnames("xname");
  const auto power = given.take(word_among(name_list("on", "off", "undefined"),
                                           given.text("powerStateFilter"), "power state"));
  const auto management =
      given.take(word_among(name_list("available", "unavailable"),
                            given.text("managementStateFilter"), "management state"));
  if (!given.check())
    return pass(given.check());
  const auto plan = view.plan();
  commit_times times{view};
  value::array listed;
  const auto add = [&](const location& place) {
    const auto one = read_component(view, place.xname);
    if (!one.is_listed())
      return false;
    auto row = status_of(view, place, one, times);
    if ((power.empty() || row["powerState"] == power) &&
        (management.empty() || row["managementState"] == management))
      listed.push_back(std::move(row));
    return true;
  };
  if (xnames.empty())
    std::ranges::for_each(plan->content().locations, add);
  for (const auto& xname : xnames)
    if (const auto* place = plan->at(xname);
        (place == nullptr || !add(*place)) && power.empty() && management.empty())
      listed.emplace_back(value::object{{"xname", xname},
                                        {"powerState", "undefined"},
                                        {"managementState", "unavailable"},
                                        {"error", "there is no such component"},
                                        {"supportedPowerTransitions", texts{}},
                                        {"lastUpdated", to_string(asked.now)}});
  return json(value::object{{"status", std::move(listed)}});
}

}  // namespace

route_list pcs_routes() {
  using enum role;
  return {
      {"GET", "transitions", viewer, list},          {"POST", "transitions", operator_, post},
      {"GET", "transitions/*", viewer, show},        {"DELETE", "transitions/*", operator_, abort},
      {"GET", "power-status", viewer, power_status}, {"POST", "power-status", viewer, power_status},
      {"GET", "liveness", viewer, is_alive},         {"GET", "readiness", viewer, is_ready}};
}

}  // namespace muster::cray
