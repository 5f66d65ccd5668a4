// The room in columns for a map, in counts for one screen, and in totals along a layout.
#include <algorithm>
#include <set>

#include "messages/xname.hpp"
#include "storage/queries/incident_views.hpp"
#include "storage/queries/layout_views.hpp"
#include "storage/queries/repair_views.hpp"
#include "storage/queries/room_views.hpp"

namespace muster::storage {
namespace {

constexpr std::uint32_t no_node = UINT32_MAX;
constexpr std::size_t max_children = 2000;

template <named_enum E>
value legend() {
  const auto names = names_of(E{});
  return std::vector<std::string>{names.begin(), names.end()};
}

/// One digit for each node.
std::string digits(const room_glance& room, const auto& field) {
  std::string text;
  text.reserve(room.nodes().size());
  for (const auto& node : room.nodes())
    text += static_cast<char>('0' + static_cast<int>(std::invoke(field, node)));
  return text;
}

template <named_enum E>
value counts_of(const room_glance& room, E node_glance::* field) {
  std::array<std::size_t, names_of(E{}).size()> counts{};
  for (const auto& node : room.nodes())
    ++counts.at(static_cast<std::size_t>(node.*field));
  value shown;
  for (std::size_t index = 0; index < counts.size(); ++index)
    shown.set(names_of(E{}).at(index), counts.at(index));
  return shown;
}

/// Calls `visit(xname, nodes)` for each cabinet that has nodes.
void each_cabinet(const room_glance& room, const auto& visit) {
  for (std::span rest{room.nodes()}; !rest.empty();) {
    const auto cabinet = cabinet_of(rest.front().place->xname);
    const auto end = std::ranges::find_if(
        rest, [&](const node_glance& node) { return !is_within(node.place->xname, cabinet); });
    visit(cabinet, std::span{rest.begin(), end});
    rest = {end, rest.end()};
  }
}

/// The first layout of power, and its key for what a node draws.
std::optional<std::pair<layout_view, layouts::key_id>> meters_in(const snapshot& view, as_of when) {
  for (const auto& name : power_layout_names(view))
    if (const auto layout = read_layout(view, name, when))
      if (const auto key = layout->state->keys().find("CurrentPower"))
        return std::pair{*layout, *key};
  return std::nullopt;
}

value watts_of(const snapshot& view, const room_glance& room, as_of when) {
  const auto meters = meters_in(view, when);
  if (!meters)
    return {};
  const auto& [layout, key] = *meters;
  value::array watts;
  watts.reserve(room.nodes().size());
  for (const auto& node : room.nodes()) {
    const auto id = layout.find(*node.place);
    watts.push_back(id ? json_of(layout.state->keys()[key].type, layout.state->get({*id, key}))
                       : value{});
  }
  return watts;
}

std::map<std::string, value::array> nodes_by_job(const snapshot& view, const room_glance& room) {
  std::map<std::string, value::array> jobs;
  view.each<node_jobs>([&](std::string_view xname, const node_jobs& own) {
    if (const auto* node = room.find(room.plan().at(xname)))
      for (const auto& job : own.running)
        jobs[job.id].emplace_back(node - room.nodes().data());
  });
  return jobs;
}

std::size_t count_of(const snapshot& view, std::string_view table) {
  std::size_t count = 0;
  view.scan(table, "", [&](const stored_version&) { return ++count > 0; });
  return count;
}

value queue_of(const snapshot& view) {
  std::size_t waiting = 0;
  std::size_t running = 0;
  view.each<node_queue>([&](auto, const node_queue& queue) {
    const auto first = view.get<repair_request>(number_key(queue.requests.front())).value();
    const std::size_t runs = first.status == request_status::running ? 1 : 0;
    running += runs;
    waiting += queue.requests.size() - runs;
  });
  return parse_json(show_guards(view, {}).value())->set("waiting", waiting).set("running", running);
}

value troubles_of(const snapshot& view, const room_glance& room) {
  std::map<std::pair<std::string, std::string>, std::vector<const location*>> by_reason;
  for (const auto& node : room.nodes()) {
    if (!node.is_unwell())
      continue;
    const auto& xname = node.place->xname;
    const auto health = view.get<health_record>(xname).value_or(health_record{});
    const auto failure = view.get<failure_record>(xname).value_or(failure_record{});
    const auto* hold = health.gravest();
    by_reason[{hold == nullptr ? "failing" : std::string{name_of(node.health)},
               hold == nullptr ? failure.detail : hold->reason}]
        .push_back(node.place);
  }
  value::array rows;
  for (const auto& [why, nodes] : by_reason)
    rows.emplace_back(value::object{{"nodes", fold_labels(nodes)},
                                    {"count", nodes.size()},
                                    {"health", why.first},
                                    {"reason", why.second}});
  std::ranges::stable_sort(rows, std::greater{}, [](auto& row) { return row["count"].integer(); });
  return rows;
}

}  // namespace

room_glance::room_glance(const snapshot& view) : plan_{view.plan()} {
  const auto& places = plan_->content().locations;
  numbers_.resize(places.size(), no_node);
  for (std::size_t index = 0; index < places.size(); ++index) {
    if (!is_node(places[index]))
      continue;
    numbers_[index] = static_cast<std::uint32_t>(nodes_.size());
    nodes_.push_back({&places[index]});
  }
  const auto fill = [&]<class T>(const T& /*kind*/, const auto& put) {
    view.each<T>([&](std::string_view xname, const T& record) {
      if (const auto* node = find(plan_->at(xname)))
        put(nodes_[node - nodes_.data()], record);
    });
  };
  fill(agent_record{}, [](auto& node, auto& agent) { node.power = agent.presence; });
  fill(node_record{}, [](auto& node, auto& record) { node.power = record.power; });
  fill(health_record{}, [](auto& node, auto& record) { node.health = record.health(); });
  fill(failure_record{}, [](auto& node, auto& failure) { node.is_failing = !failure.has_ended; });
}

const node_glance* room_glance::find(const location* place) const {
  const auto number =
      place == nullptr ? no_node : numbers_[place - plan_->content().locations.data()];
  return number == no_node ? nullptr : &nodes_[number];
}

reply show_room(const snapshot& view, const api_call& call) {
  const room_glance room{view};
  const auto& plan = room.plan();
  value jobs = value::array{};
  for (auto& [id, nodes] : nodes_by_job(view, room))
    jobs.push(value::object{{"id", id}, {"nodes", std::move(nodes)}});
  value shown = value::object{{"seq", view.seq()},
                              {"revision", plan.revision()},
                              {"states", legend<state>()},
                              {"healths", legend<health_state>()},
                              {"state", digits(room, &node_glance::power)},
                              {"health", digits(room, &node_glance::health)},
                              {"failing", digits(room, &node_glance::is_failing)}};
  shown.set("jobs", std::move(jobs));
  if (call.is_true("watts"))
    shown.set("watts",
              watts_of(view, room, call["at"].empty() ? as_of::or_newer : as_of::snapshot));
  if (call["revision"] == std::to_string(plan.revision()))
    return to_json(shown);
  value cabinets = value::array{};
  each_cabinet(room, [&](std::string_view xname, std::span<const node_glance> nodes) {
    cabinets.push(
        value::object{{"xname", xname}, {"name", plan.label_of(xname)}, {"nodes", nodes.size()}});
  });
  value::array xnames;
  value::array names;
  for (const auto& node : room.nodes()) {
    xnames.emplace_back(node.place->xname);
    names.push_back(or_null(node.place->name));
  }
  shown.set("cabinets", std::move(cabinets)).set("xnames", std::move(xnames));
  return to_json(shown.set("names", std::move(names)));
}

value status_of_room(const snapshot& view) {
  const room_glance room{view};
  std::map<std::string, std::int64_t> controllers;
  auto unseen = std::ranges::count_if(room.plan().content().locations,
                                      [](const location& place) { return is_controller(place); });
  view.each<controller_record>([&](std::string_view xname, const controller_record& one) {
    if (room.plan().at(xname) == nullptr)
      return;
    ++controllers[std::string{name_of(one.status)}];
    --unseen;
  });
  controllers["unseen"] += unseen;
  value cabinets = value::array{};
  each_cabinet(room, [&](std::string_view xname, std::span<const node_glance> nodes) {
    cabinets.push(value::object{
        {"xname", xname},
        {"name", room.plan().label_of(xname)},
        {"nodes", nodes.size()},
        {"on", std::ranges::count_if(nodes, [](auto& node) { return node.power >= state::on; })},
        {"unwell", std::ranges::count_if(nodes, &node_glance::is_unwell)}});
  });
  return value::object{
      {"seq", view.seq()},
      {"time", view.seq() == 0 ? value{} : view.event(view.seq())["time"]},
      {"nodes", room.nodes().size()},
      {"states", counts_of(room, &node_glance::power)},
      {"health", counts_of(room, &node_glance::health)},
      {"failing", std::ranges::count_if(room.nodes(), &node_glance::is_failing)},
      {"controllers", to_value(controllers)},
      {"jobs", nodes_by_job(view, room).size()},
      {"pending", count_of(view, pending_change::table)},
      {"unexpected", count_of(view, unexpected_record::table)},
      {"power_operations",
       view.get<power_ledger>(power_ledger::key).value_or(power_ledger{}).open.size()},
      {"queue", queue_of(view)},
      {"incidents", open_incidents(view)},
      {"troubles", troubles_of(view, room)},
      {"cabinets", std::move(cabinets)}};
}

reply show_status(const snapshot& view, const api_call& /*call*/) {
  return to_json(status_of_room(view));
}

reply show_branch(const snapshot& view, const api_call& call) {
  const auto layout = layout_in(view, call, call["name"]);
  if (!layout)
    return pass(layout);
  const auto top = call["entity"].empty() ? layouts::root_entity : layout->find(call["entity"]);
  if (!top)
    return fail(error_kind::not_found, "{} has no entity {}", layout->name,
                printable(call["entity"]));
  const auto& shape = layout->shape();
  const room_glance room{view};
  const auto row_of = [&](layouts::entity_id id) {
    std::size_t nodes = 0;
    std::size_t unwell = 0;
    shape.walk(id, [&](layouts::entity_id inner) {
      const auto* place = layout->location_of(inner);
      // A rack that the layout does not divide stands for all that is in it.
      const auto inside = shape.child_count(inner) > 0
                              ? std::span{place, place == nullptr ? 0U : 1U}
                          : place != nullptr            ? room.plan().within(place->xname)
                          : type_of(shape.names[inner]) ? room.plan().within(shape.names[inner])
                                                        : std::span<const location>{};
      for (const auto& one : inside)
        if (const auto* node = room.find(room.plan().at(one.xname))) {
          ++nodes;
          unwell += node->is_unwell() ? 1 : 0;
        }
    });
    return entity_row(*layout, id)
        .set("nodes", nodes)
        .set("unwell", unwell)
        .set("children", shape.child_count(id));
  };
  value::array below;
  for (auto id = shape.first_child(*top);
       id < shape.end_of_children(*top) && below.size() < max_children; ++id)
    below.push_back(row_of(id));
  return to_json(row_of(*top).set("below", std::move(below)));
}

}  // namespace muster::storage
