// Where each component is in its controller's Redfish tree. For hardware that no client of HSM has
// had discovered, that is what the inventory tells.
#include <algorithm>

#include "actors/cray/rules/component_filter.hpp"
#include "actors/cray/rules/endpoints.hpp"
#include "actors/cray/rules/routes.hpp"

namespace muster::cray {
namespace {

value facts_from_inventory(const snapshot& view, const std::string& xname, xname_type type) {
  const auto held = view.get<inventory>(xname).value_or(inventory{});
  if (held.parts.empty() && held.interfaces.empty())
    return {};
  value facts = value::object{{"RedfishSubtype", type == xname_type::node ? "Physical" : "BMC"},
                              {"OdataID", ""}};
  for (const auto& board : held.parts)
    if (board.location == xname && !board.details["uuid"].is_null())
      facts.set("UUID", board.details["uuid"]);
  value nics = value::array{};
  for (const auto& port : held.interfaces) {
    if (!port.host_link && facts["MACAddr"].is_null())
      facts.set("MACAddr", port.mac);
    nics.push(value::object{{"RedfishId", port.name}, {"MACAddress", port.mac}});
  }
  return std::move(
      facts.set(info_key_of(type), value::object{{"EthernetNICInfo", std::move(nics)}}));
}

/// Null if it has none.
value endpoint_of_component(const snapshot& view, const storage::plan_index& plan,
                            const location& place) {
  const auto type = *type_of(place.xname);
  const auto* controller = plan.at(type == xname_type::node ? std::string{parent_of(place.xname)}
                                                            : storage::holder_of(place.xname));
  const auto above = controller == nullptr ? std::nullopt : endpoint_at(view, *controller);
  if (!above)
    return {};
  const auto note = view.get<redfish_note>(place.xname);
  const auto facts = note ? note->facts : facts_from_inventory(view, place.xname, type);
  if (facts.is_null())
    return {};
  value::object shown{
      {"ID", place.xname}, {"Type", name_of(type)}, {"RedfishType", redfish_type_of(type)}};
  if (const auto& domain = above->record.given["Domain"].text(); !domain.empty()) {
    shown.push_back({"Domain", domain});
    shown.push_back({"FQDN", place.xname + "." + domain});
  }
  shown.insert(shown.end(), facts.members().begin(), facts.members().end());
  const auto scheme = above->fqdn.find("://");
  shown.insert(
      shown.end(),
      {{"RedfishEndpointID", controller->xname},
       {"Enabled", !above->record.disabled},
       {"RedfishEndpointFQDN", above->fqdn},
       {"RedfishURL",
        above->fqdn.substr(scheme == std::string::npos ? 0 : scheme + 3) + facts["OdataID"].text()},
       {"ComponentEndpointType", fmt::format("ComponentEndpoint{}", redfish_type_of(type))}});
  return shown;
}

result<value::array> chosen_by(const snapshot& view, const call& asked) {
  const auto plan = view.plan();
  if (!asked.ids.empty()) {
    const auto* place = plan->at(normalize_xname(asked.ids[0]).value_or(""));
    if (auto one = place == nullptr ? value{} : endpoint_of_component(view, *plan, *place);
        !one.is_null())
      return value::array(1, one);
    return fail(error_kind::not_found, "there is no component endpoint {}",
                printable(asked.ids[0]));
  }
  form given{asked.query};
  const choice id{given, "id", normalize_xname};
  const choice type{given, "type", type_named};
  const choice controller{given, "redfish_ep", normalize_xname};
  const choice redfish_type{given, "redfish_type", any_word};
  if (!given.check())
    return pass(given.check());
  value::array found;
  for (const auto& place : plan->content().locations) {
    const auto kind = *type_of(place.xname);
    if (!id.admits(place.xname) || !type.admits(name_of(kind)) ||
        !redfish_type.admits(redfish_type_of(kind)))
      continue;
    if (auto one = endpoint_of_component(view, *plan, place);
        !one.is_null() && controller.admits(one["RedfishEndpointID"].text()))
      found.push_back(std::move(one));
  }
  return found;
}

reply show(const snapshot& view, const call& asked) {
  auto found = chosen_by(view, asked);
  if (!found)
    return pass(found);
  if (!asked.ids.empty())
    return json(found->front());
  value all;
  return json(all.set("ComponentEndpoints", value(std::move(*found))));
}

reply remove(transaction& change, const call& asked) {
  change.plan();
  const auto found = chosen_by(change.whole<redfish_note>(), asked);
  if (!found)
    return pass(found);
  for (const auto& one : *found) {
    const auto& xname = one["ID"].text();
    change.put(xname, redfish_note{});
    change.emit("endpoint.detached", xname,
                value::object{{"controller", one["RedfishEndpointID"]}});
  }
  return deleted(found->size());
}

}  // namespace

route_list component_endpoint_routes() {
  using enum role;
  return {{"GET", "Inventory/ComponentEndpoints", viewer, show},
          {"GET", "Inventory/ComponentEndpoints/*", viewer, show},
          {"DELETE", "Inventory/ComponentEndpoints", admin, remove},
          {"DELETE", "Inventory/ComponentEndpoints/*", admin, remove}};
}

}  // namespace muster::cray
