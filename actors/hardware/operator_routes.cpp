// The routes through which operators have controllers visited, and decide about hardware.
#include "actors/hardware/routes.hpp"
#include "actors/hardware/rules/operator_changes.hpp"
#include "storage/queries/views.hpp"

namespace muster::hardware {
namespace {

using handler = std::function<void(api_call, api_responder)>;

std::string to_json(const visit_results& results) {
  storage::json_rows rows;
  for (const auto& [controller, outcome] : results)
    rows.add(value::object{{"controller", controller},
                           {"status", name_of(outcome.status)},
                           {"fault", storage::or_null(outcome.fault)},
                           {"problems", outcome.problems}});
  return rows.finish();
}

/// Answers once every controller of the set has been visited, and the results are stored.
handler visiting(const hub_context& hub, const supervisor_handle& supervisor, errand::kind what) {
  return [&hub, &supervisor, what](const api_call& call, api_responder respond) {
    const auto chosen = storage::guarded([&] { return select(hub.store.latest(), call["set"]); });
    if (!chosen)
      return respond(pass(chosen));
    errand_request request{.plan_revision = chosen->plan->revision(),
                           .asked = {.what = what, .by = call.who}};
    visit_results planned;
    for (const auto* controller : chosen->controllers()) {
      request.controllers.push_back(controller->xname);
      planned[controller->xname] = {};
    }
    if (call.is_true("dry_run"))
      return respond(to_json(planned));
    request.answer = [respond = std::move(respond)](const visit_results& results) {
      respond(to_json(results));
    };
    supervisor.send(std::move(request));
  };
}

/// Commits a decision, and answers after the visits that it calls for.
handler committing_then(hub_context& hub, const supervisor_handle& supervisor, errand::kind what,
                        result<operator_reply> (*decide)(storage::transaction&, const api_call&)) {
  return [&hub, &supervisor, what, decide](const api_call& call, const api_responder& respond) {
    hub.journal.update<operator_reply>(
        call.who, [decide, call](storage::transaction& change) { return decide(change, call); },
        [&supervisor, what, respond](result<operator_reply> done, sequence) {
          if (!done)
            return respond(pass(done));
          supervisor.send(errand_request{
              std::move(done->visit),
              done->plan_revision,
              {what},
              [respond, reply = to_json(done->reply)](const visit_results&) { respond(reply); }});
        });
  };
}

}  // namespace

void add_operator_routes(hub_context& hub, const supervisor_handle& supervisor) {
  using enum role;
  using kind = errand::kind;
  const auto sealing = [&](auto decide) {
    return committing(hub.journal,
                      [decide, secrets = hub.keys.secrets()](auto& change, auto& call) {
                        return decide(change, call, secrets);
                      });
  };
  const auto status = [&supervisor](const api_call&, const api_responder& respond) {
    supervisor.send(status_request{[respond](const value& report) { respond(to_json(report)); }});
  };
  const std::vector<std::string_view> bulk{"set!", "dry_run?"};
  hub.routes.insert(
      hub.routes.end(),
      {{"GET", "/activity", viewer, {}, status},
       {"POST", "/rescan", operator_, bulk, visiting(hub, supervisor, kind::rescan)},
       {"POST", "/approve", operator_, bulk,
        committing_then(hub, supervisor, kind::recheck, approve_changes)},
       {"POST", "/empty", operator_, bulk, committing(hub.journal, mark_empty)},
       {"PUT",
        "/credentials",
        admin,
        {"kind", "scope", "user!", "password!"},
        sealing(set_credentials)},
       {"DELETE",
        "/credentials",
        admin,
        {"kind", "scope"},
        committing(hub.journal, remove_credentials)},
       {"POST", "/credentials/show", admin, {"set!"}, sealing(reveal_credentials)},
       {"POST", "/credentials/rotate", admin, bulk, visiting(hub, supervisor, kind::rotate)},
       {"POST", "/credentials/trust", operator_, bulk,
        committing_then(hub, supervisor, kind::rescan, trust_controllers)}});
}

}  // namespace muster::hardware
