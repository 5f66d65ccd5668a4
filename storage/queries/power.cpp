#include "storage/queries/power_views.hpp"

#include "messages/nodeset.hpp"
#include "storage/lock_table.hpp"

namespace muster::storage {
namespace {

constexpr std::uint64_t listed_operations = 20;

value head_of(const stored_operation& stored) {
  const auto& [order, set, by, requested, cancelled, finished, deputies] = stored.head;
  const auto seconds = [](std::uint64_t ms) { return static_cast<double>(ms) / 1000; };
  return value::object{{"id", stored.number == 0 ? value{} : value{stored.number}},
                       {"action", name_of(order.action)},
                       {"set", set},
                       {"force", order.force},
                       {"next_boot", order.next_boot ? name_of(*order.next_boot) : value{}},
                       {"chunk", order.chunk},
                       {"stagger_seconds", seconds(order.stagger_ms)},
                       {"grace_seconds", seconds(order.grace_ms)},
                       {"by", by},
                       {"requested", to_string(requested)},
                       {"cancelled", or_null(cancelled)},
                       {"finished", finished}};
}

}  // namespace

value describe(const stored_operation& stored, const plan_index& plan, bool brief) {
  std::map<std::string_view, std::size_t> counts;
  value::array nodes;
  const auto add = [&](const std::string& xname, const power_task* task, const value& chunk) {
    const std::string_view outcome = task == nullptr ? "waiting"
                                     : task->outcome ? name_of(*task->outcome)
                                                     : "working";
    ++counts[outcome];
    if (brief)
      return;
    const auto* place = plan.at(xname);
    const bool has_state = task != nullptr && task->power;
    nodes.emplace_back(
        value::object{{"xname", xname},
                      {"name", place == nullptr ? value{} : or_null(place->name)},
                      {"chunk", chunk},
                      {"outcome", outcome},
                      {"state", has_state ? name_of(*task->power) : value{}},
                      {"detail", task == nullptr ? value{} : or_null(task->detail)}});
  };
  value::array chunks;
  for (const auto& chunk : stored.schedule.chunks) {
    std::vector<std::string> labels;
    for (const auto& xname : chunk) {
      const auto found = stored.tasks.find(xname);
      add(xname, found == stored.tasks.end() ? nullptr : &found->second, chunks.size() + 1);
      if (!brief)
        labels.push_back(plan.label_of(xname));
    }
    chunks.emplace_back(fold(labels));
  }
  for (const auto& [xname, why] : stored.schedule.refused) {
    const power_task refused{.outcome = power_outcome::refused, .detail = why};
    add(xname, &refused, {});
  }
  value counted = value::object{};
  for (const auto& [outcome, count] : counts)
    counted.set(outcome, count);
  auto described = head_of(stored);
  described.set("counts", std::move(counted));
  if (!brief)
    described.set("chunks", std::move(chunks)).set("nodes", std::move(nodes));
  return described;
}

reply show_operation(const snapshot& view, const api_call& call) {
  const auto number = call.number("id", 0);
  const auto stored = number ? load_operation(view, *number) : pass(number);
  if (!stored)
    return pass(stored);
  return to_json(describe(*stored, *view.plan(), call.is_true("brief")));
}

reply list_operations(const snapshot& view, const api_call& /*call*/) {
  const auto ledger = ledger_in(view);
  std::set<std::uint64_t, std::greater<>> numbers{ledger.open.begin(), ledger.open.end()};
  for (auto number = ledger.last; number > 0 && number + listed_operations > ledger.last; --number)
    numbers.insert(number);
  value::array rows;
  for (const auto number : numbers)
    if (const auto stored = load_operation(view, number))
      rows.push_back(describe(*stored, *view.plan(), true));
  return to_json(rows);
}

reply list_locks(const snapshot& view, const api_call& call) {
  const auto chosen = select(view, call["set"]);
  if (!chosen)
    return pass(chosen);
  const own_host unknown;
  const lock_table locks{view, unknown};
  value::array rows;
  const auto add = [&](const std::string& xname, const lock_record& lock, bool planned) {
    rows.emplace_back(
        value::object{{"xname", xname},
                      {"name", or_null(lock.name)},
                      {"reason", or_null(lock.reason)},
                      {"by", lock.by},
                      {"since", lock.since == timestamp{} ? value{} : value{to_string(lock.since)}},
                      {"planned", planned}});
  };
  for (const auto* node : chosen->nodes()) {
    // A waiver may be about the hub's own host, which a store cannot know.
    const auto found = locks.stored().find(node->xname);
    const auto lock = found == locks.stored().end() ? locks.due_to(*node) : found->second;
    if (lock && lock->locked)
      add(node->xname, *lock, true);
  }
  for (const auto& [xname, lock] : locks.stored())
    if (call["set"].empty() && lock.locked && locks.plan().at(xname) == nullptr)
      add(xname, lock, false);
  return to_json(rows);
}

}  // namespace muster::storage
