// Changing the locks: by a person, and by the hub, which never lifts one.
#include "actors/power/rules/locks.hpp"
#include "messages/nodeset.hpp"
#include "messages/xname.hpp"
#include "storage/selection.hpp"

namespace muster::power {
namespace {

using storage::transaction;

value row_of(const location& node, bool changed) {
  return value::object{{"xname", node.xname},
                       {"name", node.name.empty() ? value{} : value{node.name}},
                       {"changed", changed}};
}

/// Locations that have left the plan can be named by their xnames only.
std::optional<value> unlock_unplanned(transaction& change, const lock_table& locks,
                                      const api_call& call) {
  const auto names = nodeset::parse(call["set"]);
  if (!names || names->empty() || names->size() > locks.stored().size())
    return std::nullopt;
  std::vector<std::string> xnames;
  names->for_each([&](auto name) { xnames.push_back(normalize_xname(name).value_or("")); });
  for (const auto& xname : xnames)
    if (!locks.stored().contains(xname) || locks.plan().at(xname) != nullptr)
      return std::nullopt;
  value::array rows;
  for (const auto& xname : xnames) {
    rows.push_back(row_of({.xname = xname}, true));
    if (call.is_true("dry_run"))
      continue;
    change.erase<lock_record>(xname);
    change.emit("node.unlocked", xname, value::object{{"reason", locks.stored().at(xname).reason}});
  }
  return rows;
}

void settle_record(transaction& change, const lock_table& locks, const std::string& xname,
                   lock_record lock) {
  const auto* node = locks.plan().at(xname);
  if (!lock.locked && (node == nullptr || !locks.is_waived(*node))) {
    change.erase<lock_record>(xname);
    change.emit("lock.lapsed", xname, value::object{{"waived", lock.reason}});
  } else if (node != nullptr && (lock.name != node->name || lock.nid != node->nid)) {
    lock.name = node->name;
    lock.nid = node->nid;
    change.put(xname, lock);
    change.emit("lock.renamed", xname, value::object{{"name", lock.name}, {"nid", lock.nid}});
  }
}

void settle_node(transaction& change, const lock_table& locks, const location& node,
                 timestamp now) {
  const auto from = locks.former_place(node);
  const auto found = locks.stored().find(node.xname);
  const bool has_lock = found != locks.stored().end() && found->second.locked;
  if (auto due = has_lock ? std::nullopt : locks.lock_of(node)) {
    due->since = due->since == timestamp{} ? now : due->since;
    change.put(node.xname, *due);
    change.emit("node.locked", node.xname, value::object{{"reason", due->reason}});
  }
  // A place that is still planned keeps its lock too, since nobody knows which of the two was
  // meant.
  if (!from.empty() && locks.plan().at(from) == nullptr) {
    change.erase<lock_record>(from);
    change.emit("lock.moved", node.xname, value::object{{"from", from}}, {from, node.xname});
  }
}

}  // namespace

result<value> lock_nodes(transaction& change, const api_call& call, const own_host& host,
                         timestamp now) {
  const auto& reason = call["reason"];
  if (const auto checked = call.reason(); !checked)
    return pass(checked);
  const auto locks = lock_table::guarding(change, host);
  const auto chosen = storage::select_nodes(change.unchecked(), call["set"]);
  if (!chosen)
    return pass(chosen);
  value::array rows;
  for (const auto* node : chosen->nodes()) {
    const auto before = locks.lock_of(*node);
    const bool changes = !before || (!reason.empty() && reason != before->reason);
    rows.push_back(row_of(*node, changes));
    if (!changes || call.is_true("dry_run"))
      continue;
    change.put(node->xname, lock_record{true, reason, call.who, now, node->name, node->nid});
    change.emit("node.locked", node->xname, value::object{{"reason", reason}});
  }
  return rows;
}

result<value> unlock_nodes(transaction& change, const api_call& call, const own_host& host,
                           timestamp now) {
  const auto note = call.reason();
  if (!note)
    return pass(note);
  const auto locks = lock_table::guarding(change, host);
  const auto chosen = storage::select_nodes(change.unchecked(), call["set"]);
  if (!chosen) {
    auto rows = unlock_unplanned(change, locks, call);
    return rows ? result<value>{std::move(*rows)} : pass(chosen);
  }
  value::array rows;
  for (const auto* node : chosen->nodes()) {
    const auto before = locks.lock_of(*node);
    rows.push_back(row_of(*node, before.has_value()));
    if (!before || call.is_true("dry_run"))
      continue;
    if (const auto due = locks.due_to(*node))
      change.put(node->xname,
                 lock_record{false, due->reason, call.who, now, node->name, node->nid});
    else
      change.erase<lock_record>(node->xname);
    change.emit("node.unlocked", node->xname,
                value::object{{"reason", before->reason}, {"note", *note}});
  }
  return rows;
}

void settle_locks(transaction& change, const own_host& host, timestamp now,
                  const std::optional<std::set<std::string>>& only) {
  const auto locks = lock_table::guarding(change, host);
  if (only) {
    for (const auto& xname : *only)
      if (const auto* node = locks.plan().at(xname); node != nullptr && storage::is_node(*node))
        settle_node(change, locks, *node, now);
    return;
  }
  for (const auto& [xname, lock] : locks.stored())
    settle_record(change, locks, xname, lock);
  for (const auto& place : locks.plan().content().locations)
    if (storage::is_node(place))
      settle_node(change, locks, place, now);
}

}  // namespace muster::power
