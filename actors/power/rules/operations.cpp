#include "actors/power/rules/operations.hpp"

#include "actors/power/rules/budgets.hpp"
#include "messages/hardware.hpp"
#include "messages/nodeset.hpp"
#include "storage/node_health.hpp"
#include "storage/repair_queue.hpp"
#include "storage/selection.hpp"

namespace muster::power {
namespace {

using storage::task_key;
using storage::transaction;

constexpr std::uint64_t max_chunk = 1'000'000;
constexpr std::chrono::hours longest_wait{24};
constexpr std::size_t max_shown_set_bytes = 4096;
/// The subject of the events that are about many nodes.
constexpr std::string_view whole_system = "s0";

/// Makes the event with which a record was last written the cause of those that follow.
template <class T>
bool follow_record(transaction& change, const std::string& key) {
  const auto version = change.unchecked().find(T::table, key).version;
  change.follow({version});
  return version != 0;
}

void follow_request(transaction& change, std::uint64_t number) {
  follow_record<power_schedule>(change, std::to_string(number));
}

result<> check(const power_order& order) {
  using enum power_action;
  if (order.chunk == 0 || order.chunk > max_chunk)
    return fail("a chunk has from 1 to {} nodes", max_chunk);
  if (order.stagger() > longest_wait || order.grace() > longest_wait)
    return fail("the stagger and the grace time are at most {} hours", longest_wait.count());
  if (order.action == next_boot && !order.next_boot)
    return fail("next-boot needs a device");
  if (order.next_boot && (order.action == off || order.action == nmi))
    return fail("a next boot device goes with on, cycle or reset");
  return {};
}

std::string refusal_for(const lock_record& lock) {
  return lock.reason.empty() ? "locked" : "locked: " + lock.reason;
}

/// Empty if the order would end no job, or may.
std::string job_in_the_way(transaction& change, const power_order& order, const std::string& node) {
  if (order.force || order.action == power_action::on || order.action == power_action::next_boot)
    return {};
  const auto jobs = storage::jobs_on(change, node);
  return jobs.empty() ? "" : "it " + jobs + "; --force goes ahead anyway";
}

bool has_signal(transaction& change, std::uint64_t number, const std::string& node) {
  return change.get<power_task>(task_key(number, node)).value_or(power_task{}).signal.has_value();
}

std::optional<lock_record> barrier_to(const lock_table& locks, const power_operation& head,
                                      const location& node) {
  const auto deputy = head.deputies.find(node.xname);
  return locks.barrier_to(node, deputy == head.deputies.end() ? "" : deputy->second);
}

/// Empty if the node may take part.
std::string obstacle_to(transaction& change, const lock_table& locks, const power_operation& head,
                        const location& node) {
  if (const auto lock = barrier_to(locks, head, node))
    return refusal_for(*lock);
  if (const auto claim = change.get<power_claim>(node.xname))
    return fmt::format("busy with operation {}", claim->operation);
  if (auto job = job_in_the_way(change, head.order, node.xname); !job.empty())
    return job;
  if (change.unchecked().get<node_record>(node.xname).value_or(node_record{}).power == state::empty)
    return "the location is empty";
  return {};
}

}  // namespace

result<stored_operation> plan_operation(transaction& change, power_operation head,
                                        const own_host& host) {
  if (const auto checked = check(head.order); !checked)
    return pass(checked);
  const auto locks = lock_table::guarding(change, host);
  const auto chosen = storage::select_nodes(change.unchecked(), head.set);
  if (!chosen)
    return pass(chosen);
  if (head.set.size() > max_shown_set_bytes)
    head.set = storage::fold_labels(chosen->places);
  stored_operation planned{.head = std::move(head)};
  auto& chunks = planned.schedule.chunks;
  budgets watts{change, planned.head.order.action};
  for (const auto* node : chosen->places) {
    auto obstacle = obstacle_to(change, locks, planned.head, *node);
    if (obstacle.empty())
      obstacle = watts.admit(*node);
    if (!obstacle.empty()) {
      planned.schedule.refused.emplace(node->xname, std::move(obstacle));
      continue;
    }
    if (chunks.empty() || chunks.back().size() == planned.head.order.chunk)
      chunks.emplace_back();
    chunks.back().push_back(node->xname);
  }
  return planned;
}

result<> begin_operation(transaction& change, stored_operation& planned,
                         const std::string& reason) {
  auto ledger = change.get<power_ledger>(power_ledger::key).value_or(power_ledger{});
  if (ledger.open.size() >= max_open_operations)
    return fail(error_kind::unavailable, "{} power operations are running already",
                max_open_operations);
  planned.number = ledger.open.emplace_back(++ledger.last);
  change.put(power_ledger::key, ledger);
  change.put(std::to_string(planned.number), planned.head);
  change.put(std::to_string(planned.number), planned.schedule);
  std::vector<std::string> nodes;
  for (const auto& chunk : planned.schedule.chunks)
    nodes.insert(nodes.end(), chunk.begin(), chunk.end());
  for (const auto& node : nodes)
    change.put(node, power_claim{planned.number});
  std::vector<std::string> refused;
  refused.reserve(planned.schedule.refused.size());
  for (const auto& [node, why] : planned.schedule.refused)
    refused.push_back(node);
  auto data = to_value(planned.head.order);
  data.set("operation", planned.number).set("nodes", fold(nodes)).set("refused", fold(refused));
  if (!reason.empty())
    data.set("reason", reason);
  nodes.insert(nodes.end(), refused.begin(), refused.end());
  change.emit("power.requested", whole_system, data, std::move(nodes));
  return {};
}

void overrule_repairs(transaction& change, const stored_operation& begun) {
  const auto action = begun.head.order.action;
  if (action == power_action::next_boot || action == power_action::nmi)
    return;
  change.lead();
  const auto reason = fmt::format("{} has run power {}", begun.head.by, name_of(action));
  // No boot would follow, and the node would stay unavail with nothing to reboot it.
  const auto is_left_as_it_is = [&](const std::string& node) {
    return action == power_action::on && storage::state_of(change.unchecked(), node) != state::off;
  };
  for (const auto& chunk : begun.schedule.chunks)
    for (const auto& node : chunk)
      if (change.get<node_repair>(node).value_or(node_repair{}).batch == 0 &&
          !is_left_as_it_is(node))
        storage::drop_requests(change, node, reason, [](const auto&) { return true; });
}

objections record_intents(transaction& change, std::uint64_t number, const task_map& tasks,
                          const own_host& host, timestamp now) {
  const auto locks = lock_table::guarding(change, host);
  const auto head = change.get<power_operation>(std::to_string(number)).value_or(power_operation{});
  objections refused;
  std::map<std::string_view, std::vector<std::string>> by_step;
  std::vector<std::string> nodes;
  for (const auto& [xname, task] : tasks) {
    const auto* node = locks.plan().at(xname);
    if (!head.cancelled.empty()) {
      refused[xname] = {power_outcome::cancelled, head.cancelled};
    } else if (node == nullptr) {
      refused[xname] = {power_outcome::refused, "it has left the plan"};
    } else if (const auto lock = barrier_to(locks, head, *node)) {
      refused[xname] = {power_outcome::refused, refusal_for(*lock)};
    } else if (auto job = has_signal(change, number, xname)
                              ? ""
                              : job_in_the_way(change, head.order, xname);
               !job.empty()) {
      refused[xname] = {power_outcome::refused, std::move(job)};
    } else {
      auto intent = task;
      intent.time = now;
      change.put(task_key(number, xname), intent);
      by_step[task.signal ? name_of(*task.signal) : "next_boot"].push_back(xname);
      nodes.push_back(xname);
    }
  }
  if (nodes.empty())
    return refused;
  value data = value::object{{"operation", number}};
  for (const auto& [step, those] : by_step)
    data.set(step, fold(those));
  follow_request(change, number);
  change.emit("power.intent", whole_system, data, std::move(nodes));
  return refused;
}

void record_outcomes(transaction& change, std::uint64_t number, const task_map& tasks,
                     timestamp now) {
  const auto head = change.unchecked().get<power_operation>(std::to_string(number));
  for (const auto& [node, task] : tasks) {
    if (!follow_record<power_task>(change, task_key(number, node)))
      follow_request(change, number);
    auto ended = task;
    ended.time = now;
    change.put(task_key(number, node), ended);
    change.erase<power_claim>(node);
    value data = value::object{{"operation", number},
                               {"action", name_of(head.value_or(power_operation{}).order.action)},
                               {"outcome", name_of(*task.outcome)}};
    if (task.power)
      data.set("state", name_of(*task.power));
    if (!task.detail.empty())
      data.set("detail", task.detail);
    change.emit("power.outcome", node, data);
  }
}

void record_end(transaction& change, std::uint64_t number) {
  const auto key = std::to_string(number);
  auto ledger = change.get<power_ledger>(power_ledger::key).value_or(power_ledger{});
  auto head = change.get<power_operation>(key).value_or(power_operation{});
  std::erase(ledger.open, number);
  head.finished = true;
  change.put(power_ledger::key, ledger);
  change.put(key, head);
  follow_request(change, number);
  change.emit("power.finished", whole_system, value::object{{"operation", number}});
}

result<> cancel_operation(transaction& change, std::uint64_t number, const std::string& why) {
  auto head = change.get<power_operation>(std::to_string(number));
  if (!head)
    return fail(error_kind::not_found, "there is no power operation {}", number);
  if (head->finished)
    return fail(error_kind::conflict, "power operation {} has finished already", number);
  if (!head->cancelled.empty())
    return {};
  head->cancelled = why;
  change.put(std::to_string(number), *head);
  follow_request(change, number);
  change.emit("power.cancelled", whole_system,
              value::object{{"operation", number}, {"reason", why}});
  return {};
}

void cancel_stale_operations(transaction& change, timestamp now) {
  for (const auto number : ledger_in(change.unchecked()).open) {
    const auto stored = load_operation(change.unchecked(), number).value_or(stored_operation{});
    auto latest = stored.head.requested;
    for (const auto& [node, task] : stored.tasks)
      latest = std::max(latest, task.time);
    if (now > latest + stored.head.order.grace() + stored.head.order.stagger() + stale_after)
      std::ignore = cancel_operation(change, number, "the hub was down for too long");
  }
}

}  // namespace muster::power
