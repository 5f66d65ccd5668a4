// Keeps one event subscription of ours on a controller, and touches nobody else's.
#include <algorithm>

#include "runtime/redfish/changes.hpp"
#include "runtime/redfish/links.hpp"

namespace muster::redfish {
namespace {

constexpr std::string_view our_context = "muster";

struct subscription_plan {
  std::string destination;
  std::string collection_path;
  /// The paths of ours that go elsewhere, are suspended or are duplicates.
  std::vector<std::string> stale;
  value event_types;
  bool in_place = false;
  /// Why nothing can be done.
  std::string obstacle;
};
using plan_ptr = std::shared_ptr<subscription_plan>;

subscription_plan make_plan(resources& from, const std::string& origin,
                            const std::string& event_service, const std::string& destination) {
  const auto& service = from.get(event_service);
  const auto link = link_of(service["Subscriptions"]);
  const auto& listed = from.list(link);
  subscription_plan plan{.destination = destination,
                         .collection_path = request_path(link, origin).value_or(""),
                         .event_types = service["EventTypesForSubscription"]};
  for (const auto* member : listed.members) {
    const auto& each = *member;
    const bool arrives = each["Destination"].text() == destination;
    const auto& status = each["Status"]["State"].text();
    if (arrives && !plan.in_place && status != "Disabled" && status != "StandbyOffline")
      plan.in_place = true;
    else if (arrives || each["Context"].text() == our_context)
      plan.stale.push_back(request_path(each.link, origin).value_or(""));
  }
  const bool unsure = listed.now != progress::read ||
                      std::ranges::count(listed.members, progress::failed, &resource::now) > 0;
  if (!service.is_read() || (unsure && !plan.in_place))
    plan.obstacle = from.problem_with(service.is_read() ? link : event_service);
  else if (link.empty() || !service["ServiceEnabled"].boolean(true))
    plan.obstacle = "the event service is off, or takes no subscriptions";
  return plan;
}

void give_up(conversation& talk, std::string_view cause) {
  talk.end(failure{failure_kind::bad_reply, fmt::format("cannot subscribe: {}", cause)});
}

/// Older firmware insists on EventTypes, and newer firmware refuses them.
void create(conversation& talk, const plan_ptr& plan, bool with_types) {
  value body = value::object{
      {"Destination", plan->destination}, {"Protocol", "Redfish"}, {"Context", our_context}};
  if (with_types)
    body.set("EventTypes",
             plan->event_types.items().empty() ? value::array{"Alert"} : plan->event_types);
  talk.ask({.method = "POST", .path = plan->collection_path, .body = std::move(body)},
           [&talk, plan, with_types](const reply& answer) {
             if (answer.succeeded())
               talk.end();
             else if (answer.status == 400 && !with_types)
               create(talk, plan, true);
             else
               give_up(talk, answer.cause());
           });
}

void carry_out(conversation& talk, const plan_ptr& plan) {
  if (!plan->obstacle.empty())
    return give_up(talk, plan->obstacle);
  if (plan->stale.empty())
    return plan->in_place ? talk.end() : create(talk, plan, false);
  talk.ask({.method = "DELETE", .path = plan->stale.back()}, [&talk, plan](const reply& answer) {
    if (!answer.succeeded() && !answer.is_missing())
      plan->obstacle = "an old subscription stays: " + answer.cause();
    plan->stale.pop_back();
    carry_out(talk, plan);
  });
}

}  // namespace

void ensure_subscription(conversation& talk, std::string event_service, std::string destination) {
  const auto plan = std::make_shared<subscription_plan>();
  talk.read([&talk, plan, service = std::move(event_service), to = std::move(destination)](
                resources& from) { *plan = make_plan(from, talk.line().origin(), service, to); },
            [&talk, plan] { carry_out(talk, plan); });
}

}  // namespace muster::redfish
