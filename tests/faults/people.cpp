#include "tests/faults/people.hpp"

#include "actors/health/rules/holds.hpp"
#include "actors/incidents/rules/casebook.hpp"
#include "actors/power/rules/operations.hpp"
#include "actors/remediation/rules/orders.hpp"
#include "messages/hardware.hpp"
#include "messages/xname.hpp"

namespace muster::faults {
namespace {

std::string set_of(int node) {
  return fmt::format("n{}", node);
}

result<value> resume_queue(transaction& change, const api_call& call) {
  return remediation::pause_queue(change, call, false);
}

}  // namespace

void people::run(std::string_view name, text_map parameters, decision decide,
                 std::function<void(sequence)> then) {
  hub_.time.note(fmt::format("{} runs {} {}", operator_name, name, to_json(to_value(parameters))));
  ++hub_.time.tally["commands"];
  is_waiting_ = true;
  hub_.journal.update<value>(
      operator_name,
      [decide = std::move(decide), call = api_call{std::move(parameters), "", operator_name}](
          transaction& change) { return decide(change, call); },
      [this, then = std::move(then)](const result<value>& reply, sequence first) {
        is_waiting_ = false;
        if (reply && then)
          then(first == 0 ? hub_.journal.latest().seq() : first);
      });
}

void people::hold(int node, bool is_wanted) {
  const text_map call{{"set", set_of(node)}, {"reason", "a look"}};
  if (!is_wanted) {
    told_.holds.erase(node);
    return run("health up", call, health::release_nodes);
  }
  run(
      "health down", call,
      [this](auto& change, auto& asked) {
        return health::hold_nodes(change, asked, hub_.time.wall());
      },
      [this, node](sequence) { told_.holds.insert(node); });
}

void people::lock(int node, bool is_wanted) {
  if (!is_wanted)
    told_.locks.erase(node);
  run(
      is_wanted ? "lock" : "unlock", {{"set", set_of(node)}},
      [=, this](auto& change, auto& asked) {
        return (is_wanted ? power::lock_nodes : power::unlock_nodes)(change, asked, {},
                                                                     hub_.time.wall());
      },
      [=, this](sequence first) {
        if (is_wanted)
          told_.locks.emplace(node, first);
      });
}

void people::power(const std::string& set) {
  const power_order order{.action = static_cast<power_action>(hub_.time.between(0, 4)),
                          .force = hub_.time.chance(0.5),
                          .chunk = 2,
                          .stagger_ms = 3000,
                          .grace_ms = 30'000};
  run(fmt::format("power {}", name_of(order.action)), {{"set", set}},
      [=, this](transaction& change, const api_call& call) -> result<value> {
        const auto begun = hub_.rules.begin_power(change, {order, set, call.who, hub_.time.wall()});
        if (!begun)
          return pass(begun);
        power::overrule_repairs(change, *begun);
        return value{};
      });
}

void people::interfere() {
  if (is_waiting_)
    return;
  auto& dice = hub_.time;
  const int node = dice.between(1, node_count);
  const auto set =
      dice.chance(0.6) ? set_of(node) : fmt::format("n[{}-{}]", dice.between(1, node), node);
  constexpr auto actions = name_list("reboot", "halt,dump,reboot", "flash,reboot", "flash");
  switch (dice.between(0, 9)) {
    case 0:
    case 1:
      return hold(node, !told_.holds.contains(node) && dice.chance(0.7));
    case 2:
    case 3:
      return lock(node, !told_.locks.contains(node));
    case 4:
    case 5:
      return power(set);
    case 6:
      return run("request",
                 {{"set", set}, {"actions", std::string{actions.at(dice.between(0, 3))}}},
                 [this](auto& change, auto& call) {
                   return remediation::request_actions(change, call, hub_.rules, hub_.time.wall());
                 });
    case 7:
      return run("queue cancel", {{"set", set}}, remediation::cancel_requests);
    case 8:
      return run("queue pause or resume", {},
                 [pauses = dice.chance(0.3)](auto& change, auto& call) {
                   return remediation::pause_queue(change, call, pauses);
                 });
    default:
      return run("power cancel", {}, [](transaction& change, const api_call&) {
        for (const auto number : storage::ledger_in(change.unchecked()).open)
          std::ignore = power::cancel_operation(change, number, "by a person");
        return value{};
      });
  }
}

void people::tidy() {
  if (is_waiting_)
    return;
  const auto view = hub_.journal.latest();
  for (int node = 1; node <= node_count; ++node) {
    const auto xname = xname_of(node);
    if (view.get<lock_record>(xname).value_or(lock_record{}).locked)
      return lock(node, false);
    if (view.get<health_record>(xname).value_or(health_record{}).hold_of(operator_name) !=
        nullptr) {
      told_.holds.erase(node);
      return run("health up", {{"set", set_of(node)}, {"owner", operator_name}},
                 health::release_nodes);
    }
    if (!view.get<controller_record>(parent_of(xname))
             .value_or(controller_record{})
             .offered_pin.empty())
      return run("credentials trust", {{"set", set_of(node)}}, trust, [this, xname](sequence) {
        hub_.request_visit({visit_request::kind::rescan, {std::string{parent_of(xname)}}});
      });
  }
  if (view.get<pause_record>(pause_record::key))
    return run("queue resume", {}, resume_queue);
  if (!view.get<breaker_record>(breaker_record::key).value_or(breaker_record{}).tripped.empty())
    return run("queue reset", {}, remediation::reset_breaker);
  std::string open;
  view.each<open_incident>([&](std::string_view key, const open_incident& one) {
    open = one.suspends_reboots ? std::to_string(storage::number_of_key(key)) : open;
  });
  if (!open.empty())
    run("incidents close", {{"id", open}}, [this](transaction& change, const api_call& call) {
      return value{
          incidents::settle(change, call, incident_status::closed, hub_.time.wall()).value_or(0)};
    });
}

}  // namespace muster::faults
