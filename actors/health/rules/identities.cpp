#include "actors/health/rules/identities.hpp"

#include "actors/health/rules/node_rows.hpp"

namespace muster::health {
namespace {

using storage::transaction;

/// An identity that was fetched and never used stands in the way of another for so long.
constexpr std::chrono::minutes unused_identity_life{5};

void store(transaction& change, const std::string& node, const identity_record& record) {
  change.put(node, record);
  change.emit("agent.enrolled", node, value::object{{"at_boot", record.generation == 0}});
}

}  // namespace

result<value> enrol_nodes(transaction& change, const api_call& call, const identity_maker& make,
                          timestamp now) {
  const bool acts = !call.is_true("dry_run");
  return for_nodes(change, call, [&](const location& node, value& row) -> result<> {
    const auto known = change.get<identity_record>(node.xname);
    const bool has_key = known && !known->public_key.empty();
    if (call.is_true("at_boot")) {
      row.set("result", known && !has_key ? "allowed" : "unchanged");
      if (known && !has_key && acts) {
        change.erase<identity_record>(node.xname);
        change.emit("agent.allowed", node.xname, {});
      }
      return {};
    }
    // No earlier identity can have had this generation, not even one whose record is gone.
    const auto generation =
        has_key && known->generation != 0 ? known->generation : change.unchecked().seq();
    const auto identity = make(node, generation);
    const bool is_same = has_key && known->public_key == identity.public_key;
    row.set("result", is_same ? "unchanged" : has_key ? "replaced" : "new");
    if (acts)
      row.set("identity", to_value(identity));
    if (acts && !is_same)
      store(change, node.xname, {identity.public_key, generation, now});
    return {};
  });
}

result<value> revoke_nodes(transaction& change, const api_call& call, timestamp now) {
  return for_nodes(change, call, [&](const location& node, value& row) -> result<> {
    const auto known = change.get<identity_record>(node.xname);
    const bool is_revoked = known && known->public_key.empty();
    row.set("result", is_revoked ? "unchanged" : "revoked");
    if (is_revoked || call.is_true("dry_run"))
      return {};
    change.put(node.xname, identity_record{.issued = now});
    change.emit("agent.revoked", node.xname, {});
    return {};
  });
}

result<> enrol_at_boot(transaction& change, const std::string& node, const std::string& public_key,
                       timestamp now) {
  const auto known = change.get<identity_record>(node);
  if (change.plan()->at(node) == nullptr || (known && known->public_key.empty()))
    return fail(error_kind::forbidden, "the identity of {} is revoked", node);
  if (known && known->public_key == public_key)
    return {};
  if (const auto agent = change.get<agent_record>(node); agent && agent->presence == state::ready)
    return fail(error_kind::conflict, "the agent of {} still seems to be running", node);
  const auto& view = change.unchecked();
  if (known && known->generation == 0 && now < known->issued + unused_identity_life &&
      view.find(agent_record::table, node).version <
          view.find(identity_record::table, node).version)
    return fail(error_kind::conflict, "{} has been given an identity in this boot already", node);
  store(change, node, {public_key, 0, now});
  return {};
}

}  // namespace muster::health
