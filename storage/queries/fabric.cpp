#include <algorithm>
#include <set>

#include "messages/host_adapters.hpp"
#include "messages/nodeset.hpp"
#include "storage/node_health.hpp"
#include "storage/queries/fabric_views.hpp"

namespace muster::storage {
namespace {

using fabric::picture;

result<> check_subnet_name(const snapshot& view, const std::string& name) {
  const auto names = subnet_names(view);
  if (name.empty() || std::ranges::count(names, name) > 0)
    return {};
  return fail(error_kind::not_found, "there is no subnet {}{}", printable(name),
              names.empty() ? "" : ", only " + join(names, ", "));
}

/// Of the subnet that the call names, or of all.
picture picture_of(const snapshot& view, const api_call& call) {
  picture whole{.open = read_findings(view)};
  const auto is_other = [&](const std::string& name) {
    return !call["subnet"].empty() && name != call["subnet"];
  };
  for (const auto& name : subnet_names(view))
    if (!is_other(name))
      whole.subnets.push_back(read_subnet(view, name));
  std::erase_if(whole.open, [&](const fabric::finding& one) { return is_other(one.subnet); });
  return whole;
}

reply answer(const snapshot& view, const api_call& call,
             const std::function<result<value>(picture&)>& make) {
  if (const auto known = check_subnet_name(view, call["subnet"]); !known)
    return pass(known);
  auto whole = picture_of(view, call);
  const auto made = make(whole);
  return made ? reply{to_json(*made)} : pass(made);
}

std::vector<fabric::planned_cable> planned_cables(const snapshot& view) {
  std::vector<fabric::planned_cable> all;
  view.each<fabric::cable_plan>([&](auto, const fabric::cable_plan& one) {
    all.insert(all.end(), one.cables.begin(), one.cables.end());
  });
  return all;
}

/// The hosts of the call's set, which without a plan are taken by their names.
result<fabric::host_filter> hosts_in(const snapshot& view, const api_call& call,
                                     const picture& whole) {
  if (call["set"].empty())
    return known_hosts(whole.subnets);
  if (view.plan()->content().locations.empty()) {
    const auto names = nodeset::parse(call["set"]);
    if (!names)
      return pass(names);
    return [names = *names](const fabric::device& one) { return names.contains(one.host); };
  }
  const auto chosen = select_nodes(view, call["set"]);
  if (!chosen)
    return pass(chosen);
  std::set<std::string> xnames;
  for (const auto* node : chosen->places)
    xnames.insert(node->xname);
  return [xnames](const fabric::device& one) { return xnames.contains(one.node); };
}

/// The plan also knows a node by its aliases and its nid.
std::string end_named(const snapshot& view, const std::string& name) {
  const auto plan = view.plan();
  const auto* place = parse_unsigned(name) ? nullptr : plan->find(name);
  return place != nullptr && is_node(*place) ? plan->label_of(place->xname) : name;
}

}  // namespace

std::string device_key(std::string_view subnet, fabric::guid id) {
  return fmt::format("{}/{}", subnet, fabric::guid_text(id));
}

std::vector<std::string> subnet_names(const snapshot& view) {
  std::vector<std::string> names;
  view.scan(fabric::subnet_head::table, "", [&](const stored_version& found) {
    names.emplace_back(found.key);
    return true;
  });
  return names;
}

fabric::subnet read_subnet(const snapshot& view, const std::string& name) {
  fabric::subnet net{name, view.get<fabric::subnet_head>(name).value_or(fabric::subnet_head{})};
  view.each<fabric::device>(
      [&](auto, fabric::device one) { net.devices.push_back(std::move(one)); }, name + "/");
  net.sort();
  for (auto& one : net.devices)
    if (auto table = one.is_switch() ? view.get<fabric::route_record>(device_key(name, one.id))
                                     : std::nullopt)
      one.routes = std::move(table->exits);
  return net;
}

fabric::findings read_findings(const snapshot& view) {
  fabric::findings open;
  view.each<fabric::finding>([&](auto, fabric::finding one) { open.push_back(std::move(one)); });
  sort_findings(open);
  return open;
}

std::vector<fabric::partition> read_partitions(const snapshot& view) {
  std::vector<fabric::partition> all;
  view.each<fabric::partition>([&](auto, fabric::partition one) { all.push_back(std::move(one)); });
  return all;
}

fabric::host_filter known_hosts(const std::vector<fabric::subnet>& subnets) {
  const auto is_tied = [](const fabric::device& one) { return !one.node.empty(); };
  const bool has_ties = std::ranges::any_of(
      subnets, [&](const auto& net) { return std::ranges::any_of(net.devices, is_tied); });
  return [=](const fabric::device& one) { return !has_ties || is_tied(one); };
}

bool is_switched_off(const snapshot& view, std::string_view node) {
  const auto power = state_of(view, node);
  return power == state::off || power == state::halt ||
         (power == state::empty && view.get<node_record>(node));
}

value partition_row(const fabric::partition& one, const plan_index& plan) {
  std::array<std::vector<std::string>, 2> names;
  for (const auto& [node, is_full] : one.members)
    names[is_full ? 1 : 0].push_back(plan.label_of(node));
  return value::object{{"name", one.name},       {"key", fmt::format("{:#06x}", one.key)},
                       {"ipoib", one.ipoib},     {"count", one.members.size()},
                       {"full", fold(names[1])}, {"limited", fold(names[0])}};
}

reply show_fabric(const snapshot& view, const api_call& call) {
  return answer(view, call, fabric::summary_of);
}

reply show_fabric_graph(const snapshot& view, const api_call& call) {
  return answer(view, call, [&](picture& whole) {
    whole.plan = planned_cables(view);
    return graph_of(whole);
  });
}

reply list_fabric_findings(const snapshot& view, const api_call& call) {
  if (const auto known = check_subnet_name(view, call["subnet"]); !known)
    return pass(known);
  json_rows rows;
  for (const auto& one : read_findings(view))
    if (call["subnet"].empty() || one.subnet == call["subnet"])
      rows.add(row_of(one));
  return rows.finish();
}

reply trace_fabric(const snapshot& view, const api_call& call) {
  return answer(view, call, [&](const picture& whole) {
    return trace(whole, end_named(view, call["a"]), end_named(view, call["b"]));
  });
}

reply export_fabric(const snapshot& view, const api_call& call) {
  return answer(view, call, [&](const picture& whole) -> result<value> {
    const bool takes_all = call["set"].empty() && equal_ignoring_case(call["format"], "dot");
    const auto wanted = takes_all ? known_hosts({}) : hosts_in(view, call, whole);
    const auto text = wanted ? export_as(whole, call["format"], *wanted) : pass(wanted);
    return text ? result<value>{value::object{{"text", *text}}} : pass(text);
  });
}

reply place_on_fabric(const snapshot& view, const api_call& call) {
  return answer(view, call, [&](const picture& whole) -> result<value> {
    const auto count = call.number("count", 0);
    const auto wanted = count ? hosts_in(view, call, whole) : pass(count);
    if (!wanted)
      return pass(wanted);
    return place(whole, *count, [&](const fabric::device& one) {
      const auto health = view.get<health_record>(one.node).value_or(health_record{}).health();
      return (*wanted)(one) && health == health_state::up && !is_switched_off(view, one.node);
    });
  });
}

reply show_fabric_plan(const snapshot& view, const api_call& /*call*/) {
  json_rows rows;
  for (const auto& cable : planned_cables(view))
    rows.add(row_of(cable));
  return rows.finish();
}

reply list_fabric_partitions(const snapshot& view, const api_call& /*call*/) {
  const auto open = read_findings(view);
  json_rows rows;
  for (const auto& one : read_partitions(view)) {
    const auto fault = std::ranges::find_if(open, [&](const fabric::finding& any) {
      return any.kind == fabric::problem::partition && any.subject == one.name;
    });
    rows.add(
        partition_row(one, *view.plan()).set("fault", fault == open.end() ? value{} : fault->text));
  }
  return rows.finish();
}

reply list_host_adapters(const snapshot& view, const api_call& call) {
  const auto chosen = select(view, call["set"]);
  if (!chosen)
    return pass(chosen);
  json_rows rows;
  for (const auto* node : chosen->nodes()) {
    const auto known = view.get<host_adapters>(node->xname).value_or(host_adapters{});
    for (const auto& one : known.ports) {
      value row = value::object{{"xname", node->xname}, {"name", or_null(node->name)}};
      host_adapter::fields(one, [&](std::string_view key, const std::string& text) {
        row.set(key == "name" ? "adapter" : key, or_null(text));
      });
      rows.add(row);
    }
  }
  return rows.finish();
}

reply show_fabric_difference(const snapshot& before, const snapshot& after, const api_call& call) {
  return answer(after, call, [&](const picture& whole) {
    return difference_of(picture_of(before, call), whole);
  });
}

}  // namespace muster::storage
