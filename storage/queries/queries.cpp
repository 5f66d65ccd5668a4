#include "storage/queries/queries.hpp"

#include "messages/cabling.hpp"
#include "storage/queries/boot_views.hpp"
#include "storage/queries/cabling_views.hpp"
#include "storage/queries/fabric_views.hpp"
#include "storage/queries/health_views.hpp"
#include "storage/queries/incident_views.hpp"
#include "storage/queries/layout_views.hpp"
#include "storage/queries/power_views.hpp"
#include "storage/queries/repair_views.hpp"
#include "storage/queries/room_views.hpp"
#include "storage/queries/scratch_views.hpp"
#include "storage/queries/store_views.hpp"

namespace muster::storage {
namespace {

using query = std::function<reply(const snapshot&, const api_call&)>;

reply list_tokens(const snapshot& view, const api_call& /*call*/) {
  std::map<std::string, role> by_name;
  view.each<token_record>([&](auto, const auto& token) { by_name[token.name] = token.rights; });
  json_rows rows;
  for (const auto& [name, rights] : by_name)
    rows.add(value::object{{"name", name}, {"role", name_of(rights)}});
  return rows.finish();
}

reply list_credentials(const snapshot& view, const api_call& /*call*/) {
  json_rows rows;
  view.each<credential_record>([&](std::string_view key, const credential_record& credential) {
    const auto pieces = split(key, '/');
    rows.add(value::object{{"kind", pieces[0]},
                           {"scope", pieces[1] == "s0" ? "default" : pieces[1]},
                           {"user", credential.user}});
  });
  view.each<snmp_login_record>([&](std::string_view scope, const snmp_login_record& login) {
    rows.add(value::object{
        {"kind", "snmp"}, {"scope", scope == "s0" ? "default" : scope}, {"user", login.user}});
  });
  return rows.finish();
}

}  // namespace

std::vector<route> query_routes(const store& source) {
  std::vector<route> routes;
  const auto add = [&](std::string_view path, std::vector<std::string_view> parameters,
                       query answer, role needs = role::viewer) {
    const std::string_view moment = path.ends_with("/diff") ? "to" : "at";
    parameters.push_back(moment);
    const auto handle = [&source, moment, answer = std::move(answer)](
                            const api_call& call, const api_responder& respond) {
      respond(guarded([&]() -> reply {
        const auto view = source.at(call[moment]);
        auto answered = view ? answer(*view, call) : pass(view);
        if (!answered && answered.error().kind == error_kind::not_found &&
            view->seq() < source.latest().seq() && !call[moment].empty())
          answered.error().message += " (as of that moment)";
        return answered;
      }));
    };
    routes.push_back({"GET", path, needs, std::move(parameters), handle});
  };
  add("/nodes", {"set"}, list_nodes);
  add("/nodes/facts", {"set"}, list_facts);
  add("/room", {"revision", "watts?"}, show_room);
  add("/status", {}, show_status);
  add("/search", {"text!"}, search);
  add("/why", {"name!"}, show_why);
  add("/incidents", {"id", "all?", "limit"}, list_incidents);
  add("/controllers", {"set"}, list_controllers);
  add("/location", {"name!"}, show_location);
  add("/parts", {"set", "serial", "kind", "after", "limit"}, list_parts);
  add("/parts/outliers", {"set"}, list_outliers);
  add("/parts/suspects", {"set"}, list_suspects);
  add("/discovery", {}, show_discovery);
  add("/groups", {}, list_groups);
  add("/layouts", {}, list_layouts);
  add("/layouts/entities", {"name", "entity", "type", "nolayout?", "ancestors?", "format"},
      show_layouts);
  add("/layouts/values", {"name!", "entity!", "keys"}, show_layout_values);
  add("/layouts/branch", {"name!", "entity"}, show_branch);
  add("/layouts/keys", {"name!"}, show_layout_keys);
  add("/layouts/export", {"name!"}, export_layout);
  add("/plan", {}, show_plan);
  add("/history", {"name!"}, show_history);
  add("/events", {"since", "limit"}, list_events);
  add("/plan/verify", {}, verify_plan);
  add("/switches", {"set"}, list_switches);
  add("/switches/ports", {"set"}, list_ports);
  add("/boot", {"set"}, list_boot_choices);
  add("/boot/entries", {}, list_boot_entries);
  add("/images", {}, list_images);
  add("/locks", {"set"}, list_locks);
  add("/power/operation", {"id!", "brief?"}, show_operation);
  add("/power/operations", {}, list_operations);
  add("/health", {"set"}, list_health);
  add("/health/checks", {}, show_checks);
  add("/agents", {"set"}, list_agents);
  add("/jobs", {"set", "id", "running?", "limit"}, list_jobs);
  add("/scratch", {"job", "all?", "limit"}, list_scratch);
  add("/queue", {"set", "all?", "limit"}, list_requests);
  add("/queue/request", {"id!"}, show_request, role::operator_);
  add("/queue/guards", {}, show_guards);
  add("/dumps", {"set"}, list_dumps);
  add("/tokens", {}, list_tokens, role::admin);
  add("/credentials", {}, list_credentials, role::operator_);
  add("/diff", {"from!", "set"}, [&source](const snapshot& after, const api_call& call) -> reply {
    const auto before = source.at(call["from"]);
    return before ? show_difference(*before, after, call) : pass(before);
  });
  add("/fabric", {"subnet"}, show_fabric);
  add("/fabric/graph", {"subnet"}, show_fabric_graph);
  add("/fabric/findings", {"subnet"}, list_fabric_findings);
  add("/fabric/trace", {"a!", "b!", "subnet"}, trace_fabric);
  add("/fabric/export", {"format!", "set", "subnet"}, export_fabric);
  add("/fabric/place", {"count!", "set", "subnet"}, place_on_fabric);
  add("/fabric/plan", {}, show_fabric_plan);
  add("/fabric/partitions", {}, list_fabric_partitions);
  add("/fabric/adapters", {"set"}, list_host_adapters);
  add("/fabric/diff", {"from!", "subnet"}, [&source](const snapshot& after, const api_call& call) {
    const auto before = source.at(call["from"]);
    return before ? show_fabric_difference(*before, after, call) : pass(before);
  });
  add("/journal", {}, [&source](const snapshot& view, const api_call&) {
    return to_json(
        value::object{{"epoch", source.epoch()},
                      {"seq", view.seq()},
                      {"time", view.seq() == 0 ? value{} : view.event(view.seq())["time"]}});
  });
  const auto of_store = [&source](reply (*answer)(const store&)) {
    return [&source, answer](const api_call&, const api_responder& respond) {
      respond(guarded([&] { return answer(source); }));
    };
  };
  routes.push_back({"GET", "/store", role::viewer, {}, of_store(show_store)});
  routes.push_back({"GET", "/store/verify", role::admin, {}, of_store(verify_store)});
  return routes;
}

}  // namespace muster::storage
