#include "actors/health/rules/holds.hpp"

#include "actors/health/rules/node_rows.hpp"
#include "storage/repair_queue.hpp"

namespace muster::health {
namespace {

using storage::transaction;

constexpr std::size_t max_owner_bytes = 64;
constexpr std::size_t max_holds = 64;

/// Applies `edit` to the record of each node of the call's set.
result<value> change_holds(transaction& change, const api_call& call,
                           const std::function<void(const std::string&, health_record&)>& edit) {
  if (const auto reason = call.reason(); !reason)
    return pass(reason);
  if (const auto& owner = call["owner"];
      !owner.empty() && (!is_host_name(owner) || owner.size() > max_owner_bytes))
    return fail("an owner has up to {} letters, digits, '-', '_' and '.'", max_owner_bytes);
  return for_nodes(change, call, [&](const location& node, value& row) -> result<> {
    const auto before = storage::health_of(change, node.xname);
    auto record = before;
    edit(node.xname, record);
    if (record.holds.size() > max_holds)
      return fail(error_kind::conflict, "{} has {} holds already", node.xname, max_holds);
    if (!call.is_true("dry_run"))
      storage::store_health(change, node.xname, record);
    std::vector<std::string> owners;
    owners.reserve(record.holds.size());
    for (const auto& hold : record.holds)
      owners.push_back(hold.owner);
    row.set("health", name_of(record.health())).set("held_by", owners);
    row.set("changed", record.holds != before.holds);
    return {};
  });
}

}  // namespace

result<value> hold_nodes(transaction& change, const api_call& call, timestamp now) {
  const node_hold hold{call["owner"].empty() ? call.who : call["owner"], health_state::admindown,
                       std::string{trim(call["reason"])}, now};
  if (hold.is_automatic())
    return fail("the owner '{}' is the hub's own; name another with --owner", hold.owner);
  if (hold.reason.empty())
    return fail("give a reason");
  return change_holds(change, call,
                      [&](const auto&, health_record& record) { record.place(hold); });
}

result<value> release_nodes(transaction& change, const api_call& call) {
  const auto& owner = call["owner"];
  if (call.is_true("all") && !owner.empty())
    return fail("name an owner or all, not both");
  const auto is_meant = [&](const node_hold& hold) {
    return call.is_true("all") ||
           (owner.empty() ? hold.is_automatic() || hold.owner == call.who : hold.owner == owner);
  };
  return change_holds(change, call, [&](const std::string& node, health_record& record) {
    const auto before = record.holds;
    bool overrules_hub = false;
    for (const auto& hold : before) {
      if (!is_meant(hold))
        continue;
      record.release(hold.owner);
      overrules_hub |= hold.is_automatic();
    }
    if (overrules_hub)
      record.failures.clear();
    if (record.holds == before || call.is_true("dry_run"))
      return;
    change.follow({});
    change.emit("node.released", node, value::object{{"reason", call["reason"]}});
    change.lead();
    if (overrules_hub || record.holds.empty())
      storage::drop_requests(change, node, fmt::format("{} has released the node", call.who),
                             [](const auto&) { return true; });
  });
}

}  // namespace muster::health
