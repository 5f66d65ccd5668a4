// Identities for an administrator to hand out, and for a booting node to fetch.
#include "actors/health/routes.hpp"
#include "actors/health/rules/identities.hpp"
#include "actors/support/boot_ticket.hpp"
#include "messages/event.hpp"
#include "storage/plan_index.hpp"

namespace muster::health {
namespace {

/// `reachable` is the agents' address, whose host serves unless the listener has one of its own.
dump_access dump_access_for(const hub_context& hub, const endpoint& reachable,
                            std::string_view key) {
  auto where = hub.report_address;
  if (where.host == "0.0.0.0" || where.host == "::" ||
      (is_loopback(where.host) && !is_loopback(reachable.host)))
    where.host = reachable.host;
  return {to_string(where), hub.report_pin, dump_token(hub.keys, key)};
}

std::vector<std::string> standbys_of(const hub_context& hub) {
  const auto all = hub.agent_addresses("");
  return {all.begin() + (all.empty() ? 0 : 1), all.end()};
}

result<value> enrol(storage::transaction& change, const api_call& call, const hub_context& hub,
                    const curve_keys& hub_keys, endpoint reachable) {
  if (const auto& given = call["hub"]; !given.empty()) {
    reachable = parse_endpoint(given).value_or(endpoint{given, reachable.port});
    if (!is_host_name(reachable.host) && !normalize_ip(reachable.host))
      return fail("'{}' is neither HOST nor HOST:PORT", printable(given));
  }
  if (reachable.host.empty() && !call.is_true("at_boot"))
    return fail("the hub listens on all its addresses; say with --hub which one nodes are to use");
  const auto make = [&](const location& node, std::uint64_t generation) {
    const auto keys =
        curve_keys_of(hub.keys.derive(fmt::format("agent of {} {}", node.xname, generation)));
    return agent_identity{node.xname,
                          node.name,
                          to_string(reachable),
                          hub_keys.public_key,
                          keys.public_key,
                          keys.secret_key,
                          dump_access_for(hub, reachable, keys.public_key),
                          standbys_of(hub)};
  };
  return enrol_nodes(change, call, make, storage::wall_clock());
}

void hear_booting_node(hub_context& hub, const curve_keys& hub_keys, endpoint reachable,
                       const http_request& request, const node_responder& respond) {
  const auto body = parse_json(request.body).value_or(value{});
  const auto& node = body["node"].text();
  const auto& key = body["public_key"].text();
  if (!is_valid_ticket(hub.keys, body["ticket"].text(), node, request.peer_address,
                       storage::wall_clock()))
    return respond(fail(error_kind::forbidden,
                        "the hub has not booted this node at this address within the last hour"));
  if (!is_curve_key(key))
    return respond(fail("public_key is not a CURVE key"));
  if (reachable.host.empty())
    reachable.host = request.local_address;
  hub.journal.update<value>(
      std::string{by_the_hub},
      [=, others = standbys_of(hub), hub_key = hub_keys.public_key,
       dumps =
           dump_access_for(hub, reachable, key)](storage::transaction& change) -> result<value> {
        if (const auto enrolled = enrol_at_boot(change, node, key, storage::wall_clock());
            !enrolled)
          return pass(enrolled);
        return to_value(agent_identity{node, change.plan()->at(node)->name, to_string(reachable),
                                       hub_key, key, "", dumps, others});
      },
      [respond](const result<value>& reply, sequence) { respond(reply); });
}

}  // namespace

void add_identity_routes(hub_context& hub, const curve_keys& hub_keys, const endpoint& reachable) {
  const auto enrolling = [=, &hub](storage::transaction& change, const api_call& call) {
    return enrol(change, call, hub, hub_keys, reachable);
  };
  const auto revoking = [](storage::transaction& change, const api_call& call) {
    return revoke_nodes(change, call, storage::wall_clock());
  };
  hub.routes.push_back({"POST",
                        "/agents/enroll",
                        role::admin,
                        {"set!", "hub", "at_boot?", "dry_run?"},
                        committing(hub.journal, enrolling)});
  hub.routes.push_back({"POST",
                        "/agents/revoke",
                        role::admin,
                        {"set!", "dry_run?"},
                        committing(hub.journal, revoking)});
  hub.node_routes[std::string{enrol_path}].handle =
      std::bind_front(hear_booting_node, std::ref(hub), hub_keys, reachable);
}

}  // namespace muster::health
