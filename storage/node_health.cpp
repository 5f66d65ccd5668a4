#include "storage/node_health.hpp"

#include "messages/hardware.hpp"
#include "messages/scratch.hpp"
#include "storage/repair_queue.hpp"

namespace muster::storage {

state state_of(const snapshot& view, std::string_view node) {
  if (const auto record = view.get<node_record>(node))
    return record->power;
  const auto agent = view.get<agent_record>(node);
  return agent ? agent->presence : state::empty;
}

health_record health_of(transaction& change, std::string_view node) {
  return change.get<health_record>(node).value_or(health_record{});
}

void store_health(transaction& change, const std::string& node, const health_record& record) {
  const auto before = health_of(change, node);
  const auto emit = [&](const node_hold& hold, bool is_held) {
    change.emit("node.health", node,
                value::object{{"health", name_of(record.health())},
                              {"previous_health", name_of(before.health())},
                              {"owner", hold.owner},
                              {"hold", is_held ? name_of(hold.health) : "released"},
                              {"reason", hold.reason}});
  };
  for (const auto& hold : record.holds)
    if (const auto* was = before.hold_of(hold.owner); was == nullptr || *was != hold)
      emit(hold, true);
  for (const auto& hold : before.holds)
    if (record.hold_of(hold.owner) == nullptr)
      emit(hold, false);
  if (record.holds.empty() && record.failures.empty())
    change.erase<health_record>(node);
  else
    change.put(node, record);
}

std::string jobs_on(transaction& change, std::string_view node) {
  std::vector<std::string> ids;
  for (const auto& job : change.get<node_jobs>(node).value_or(node_jobs{}).running)
    ids.push_back(job.id);
  return ids.empty() ? ""
                     : fmt::format("runs job{} {}", ids.size() > 1 ? "s" : "", join(ids, ", "));
}

void retire_health(transaction& change, const std::string& node, const std::string& successor) {
  drop_requests(change, node, "it has left the plan", [](const auto&) { return true; });
  if (!successor.empty()) {
    auto moved = health_of(change, successor);
    for (auto hold : health_of(change, node).holds) {
      // No agent can pass its checks there yet, and no request is left that would end its hold.
      hold.owner = hold.is_automatic() ? checks_owner : hold.owner;
      hold.health = health_state::admindown;
      moved.place(std::move(hold));
    }
    store_health(change, successor, moved);
  }
  store_health(change, node, {});
  change.erase<identity_record>(node);
  change.erase<agent_record>(node);
  change.erase<node_jobs>(node);
  change.erase<scratch_debt>(node);
}

}  // namespace muster::storage
