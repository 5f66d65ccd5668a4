// Nodes, controllers, groups and the plan, as they stand in one snapshot.
#include <algorithm>
#include <set>

#include "messages/xname.hpp"
#include "storage/node_health.hpp"
#include "storage/queries/cabling_views.hpp"

namespace muster::storage {
namespace {

controller_record controller_at(const snapshot& view, std::string_view xname) {
  return view.get<controller_record>(xname).value_or(controller_record{});
}

reply list(const snapshot& view, const api_call& call,
           std::vector<const location*> (selection::*which)() const,
           value (*row)(const snapshot&, const location&)) {
  const auto chosen = select(view, call["set"]);
  if (!chosen)
    return pass(chosen);
  json_rows rows;
  for (const auto* place : ((*chosen).*which)())
    rows.add(row(view, *place));
  return rows.finish();
}

value pending_row(const plan_index& plan, std::string_view xname, const pending_change& change) {
  return value::object{{"xname", xname},
                       {"name", plan.label_of(xname)},
                       {"change", name_of(change.kind)},
                       {"summary", change.summary}};
}

std::vector<std::string> groups_of(const snapshot& view, const location& place) {
  std::set<std::string> names{place.groups.begin(), place.groups.end()};
  view.each<group_record>([&](std::string_view name, const group_record& group) {
    if (std::ranges::binary_search(group.members, place.xname))
      names.emplace(name);
  });
  return {names.begin(), names.end()};
}

/// For a controller that is out of reach, an announcement that was turned down may be the reason.
value management_of(const snapshot& view, const location& controller) {
  auto row = controller_row(view, controller);
  if (row["status"] != name_of(reach::reachable))
    view.each<unexpected_record>([&](auto, const unexpected_record& heard) {
      if (heard.claims == controller.xname)
        row.set("reason", fmt::format("{} was not adopted: {}", heard.source, heard.reason));
    });
  return row;
}

void add_contents(value& shown, const snapshot& view, const location& holder) {
  const auto held = view.get<inventory>(holder.xname).value_or(inventory{});
  value::array parts;
  for (const auto& found : held.parts)
    parts.push_back(part_row(found, holder));
  shown.set("parts", std::move(parts));
  shown.set("interfaces", to_value(held.interfaces));
  shown.set("firmware", to_value(held.firmware));
}

/// For a location that the plan has no entry for: a part's place, or a slot or a chassis.
reply show_implied(const snapshot& view, const plan_index& plan, const std::string& name) {
  const auto xname = normalize_xname(name).value_or("");
  const auto* holder = plan.at(holder_of(xname));
  const auto inside = xname.empty() ? std::span<const location>{} : plan.within(xname);
  value::array parts;
  if (holder != nullptr)
    for (const auto& found : view.get<inventory>(holder->xname).value_or(inventory{}).parts)
      if (is_within(found.location, xname))
        parts.push_back(part_row(found, *holder));
  if (inside.empty() && parts.empty() && (holder == nullptr || !is_within(xname, holder->xname)))
    return fail(error_kind::not_found, "not in the plan: {}{}", printable(name),
                view.get<serial_record>(serial_key(name))
                    ? "; for a serial, use `muster parts --serial` or `muster history`"
                    : "");
  return to_json(
      value::object{{"xname", xname},
                    {"type", name_of(*type_of(xname))},
                    {"nodes", fold_labels(select(view, xname).value_or(selection{}).nodes())},
                    {"parts", std::move(parts)}});
}

}  // namespace

value node_row(const snapshot& view, const location& node) {
  const auto record = view.get<node_record>(node.xname).value_or(node_record{});
  const auto controller = parent_of(node.xname);
  const auto status = controller_at(view, controller).status;
  // The state is the last that we knew, and may be stale.
  const bool doubtful = record.power != state::empty && status != reach::reachable;
  return value::object{
      {"xname", node.xname},
      {"name", or_null(node.name)},
      {"nid", node.nid},
      {"state", name_of(record.power == state::empty ? state_of(view, node.xname) : record.power)},
      {"flag", name_of(std::max(record.health, doubtful ? flag::warning : flag::ok))},
      {"health", name_of(view.get<health_record>(node.xname).value_or(health_record{}).health())},
      {"role", or_null(node.role)},
      {"serial", or_null(record.serial)},
      {"model", or_null(record.model)},
      {"controller", controller},
      {"controller_status", name_of(status)}};
}

value controller_row(const snapshot& view, const location& controller) {
  const auto record = controller_at(view, controller.xname);
  const bool has_no_address = record.status == reach::unseen && controller.address.empty();
  return value::object{
      {"xname", controller.xname},
      {"name", or_null(controller.name)},
      {"status", name_of(record.status)},
      {"reason", has_no_address ? "it has not announced itself, and the plan gives no address"
                                : or_null(record.reason)},
      {"address", or_null(record.origin.empty() ? controller.address : record.origin)},
      {"login", name_of(record.login)},
      {"pin", or_null(record.pin)},
      {"offered_pin", or_null(record.offered_pin)},
      {"problems", record.problems}};
}

reply list_nodes(const snapshot& view, const api_call& call) {
  return list(view, call, &selection::nodes, node_row);
}

reply list_controllers(const snapshot& view, const api_call& call) {
  return list(view, call, &selection::controllers, controller_row);
}

reply show_location(const snapshot& view, const api_call& call) {
  const auto plan = view.plan();
  const auto* place = plan->find(call["name"]);
  if (place == nullptr)
    return show_implied(view, *plan, call["name"]);
  const auto* controller = is_node(*place)         ? plan->at(parent_of(place->xname))
                           : is_controller(*place) ? place
                                                   : nullptr;
  auto shown = is_node(*place)
                   ? node_row(view, *place)
                   : value::object{{"xname", place->xname}, {"name", or_null(place->name)}};
  shown.set("type", name_of(*type_of(place->xname)));
  shown.set("plan", to_value(*place));
  shown.set("groups", groups_of(view, *place));
  if (!is_node(*place))
    shown.set("nodes", fold_labels(select(view, place->xname)->nodes()));
  value::array cables;
  for (const auto& wire : plan->content().cables)
    if (wire.device == place->xname || wire.switch_xname == place->xname ||
        (controller != nullptr && wire.device == controller->xname))
      cables.push_back(to_value(wire));
  shown.set("cables", std::move(cables));
  if (controller != nullptr) {
    shown.set("management", management_of(view, *controller));
    add_contents(shown, view, *place);
  }
  if (const auto change = view.get<pending_change>(place->xname))
    shown.set("pending", pending_row(*plan, place->xname, *change));
  return to_json(shown);
}

reply show_discovery(const snapshot& view, const api_call& /*call*/) {
  const auto plan = view.plan();
  std::map<std::string, std::int64_t> nodes;
  std::map<std::string, std::int64_t> controllers;
  value::array unexpected;
  value::array pending;
  const auto unlisted = [&](auto kind) {
    return std::ranges::count_if(plan->content().locations, kind);
  };
  auto empty = unlisted(is_node);
  auto unseen = unlisted([](const location& place) { return is_controller(place); });
  view.each<node_record>([&](auto, const node_record& node) {
    ++nodes[std::string{name_of(node.power)}];
    --empty;
  });
  view.each<controller_record>([&](std::string_view xname, const controller_record& controller) {
    if (plan->at(xname) == nullptr)
      return;
    ++controllers[std::string{name_of(controller.status)}];
    --unseen;
    for (const auto& node : controller.unplanned)
      unexpected.emplace_back(
          value::object{{"address", controller.origin},
                        {"host", node},
                        {"reason", fmt::format("{} has this node, and the plan does not", xname)}});
  });
  nodes["Empty"] += empty;
  controllers["unseen"] += unseen;
  view.each<unexpected_record>([&](std::string_view address, const unexpected_record& found) {
    unexpected.push_back(to_value(found).set("address", address));
  });
  view.each<pending_change>([&](std::string_view xname, const pending_change& change) {
    pending.push_back(pending_row(*plan, xname, change));
  });
  return to_json(value::object{{"nodes", to_value(nodes)},
                               {"controllers", to_value(controllers)},
                               {"unexpected", std::move(unexpected)},
                               {"pending", std::move(pending)},
                               {"arrivals", list_arrivals(view, *plan)}});
}

reply list_groups(const snapshot& view, const api_call& /*call*/) {
  std::set<std::string> names;
  const auto plan = view.plan();
  for (const auto& place : plan->content().locations)
    for (const auto& group : place.groups)
      names.insert(to_lower(group));
  view.each<group_record>([&](std::string_view name, const auto&) { names.emplace(name); });
  json_rows rows;
  for (const auto& name : names) {
    const auto members = select(view, "@group:" + name).value_or(selection{}).places;
    rows.add(value::object{
        {"name", name}, {"count", members.size()}, {"members", fold_labels(members)}});
  }
  return rows.finish();
}

reply show_plan(const snapshot& view, const api_call& /*call*/) {
  const auto plan = view.plan();
  const auto rows_of = [](const auto& records) {
    json_rows rows;
    for (const auto& record : records)
      rows.add(to_value(record));
    return rows.finish();
  };
  return fmt::format(R"({{"revision":{},"locations":{},"cables":{},"networks":{}}})",
                     plan->revision(), rows_of(plan->content().locations),
                     rows_of(plan->content().cables), rows_of(plan->content().networks));
}

}  // namespace muster::storage
