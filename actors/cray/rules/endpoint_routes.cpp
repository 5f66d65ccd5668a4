// Redfish endpoints, and asking for their discovery.
#include <algorithm>

#include "actors/cray/rules/component_filter.hpp"
#include "actors/cray/rules/endpoints.hpp"
#include "actors/cray/rules/hardware_items.hpp"
#include "actors/cray/rules/interfaces.hpp"
#include "actors/cray/rules/routes.hpp"
#include "config/plan_fields.hpp"
#include "messages/plan_rules.hpp"
#include "storage/node_health.hpp"

namespace muster::cray {
namespace {

std::string_view discovery_status(const endpoint_view& one) {
  const auto& record = one.record;
  if (record.disabled || record.is_pending())
    return record.disabled ? "EndpointNotEnabled" : "DiscoveryStarted";
  if (!storage::is_controller(*one.place))
    return "EndpointTypeNotSupported";
  if (record.pushed && record.asked == 0)
    return "DiscoverOK";
  switch (one.seen.status) {
    case reach::unseen:
      return "NotYetQueried";
    case reach::reachable:
      return record.adopts ? "DiscoveryStarted" : "DiscoverOK";
    case reach::faulty:
      return "EPResponseFailedDecode";
    default:
      return "HTTPsGetFailed";
  }
}

value describe(const endpoint_view& one, auto& source, const call& asked) {
  const auto& xname = one.place->xname;
  value shown = value::object{{"ID", xname}, {"Type", name_of(*type_of(xname))}};
  for (const auto& [key, content] : one.record.given.members())
    shown.set(key, content);
  const auto login = source.template get<credential_record>("site/" + xname);
  const auto user = login ? login->user : shown["User"].text();
  shown.set("Enabled", !one.record.disabled).set("User", asked.rights > role::viewer ? user : "");
  shown.set("Password", "").set("RediscoverOnUpdate", shown["RediscoverOnUpdate"].boolean());
  if (!one.place->mac.empty())
    shown.set("MACAddr", one.place->mac);
  if (const auto peer = endpoint_of(one.fqdn); shown["IPAddress"].is_null()) {
    if (peer && normalize_ip(peer->host) && !one.fqdn.contains('/'))
      shown.set("IPAddress", one.fqdn);
    else if (!one.place->ip.empty())
      shown.set("IPAddress", one.place->ip);
  }
  value info;
  if (one.record.attempted)
    info.set("LastDiscoveryAttempt", to_string(*one.record.attempted));
  info.set("LastDiscoveryStatus", discovery_status(one));
  if (!one.record.redfish_version.empty())
    info.set("RedfishVersion", one.record.redfish_version);
  return std::move(shown.set("DiscoveryInfo", std::move(info)));
}

reply list(const snapshot& view, const call& asked) {
  form given{asked.query};
  const std::array filters{std::pair{"ID", choice{given, "id", normalize_xname}},
                           std::pair{"Type", choice{given, "type", type_named}},
                           std::pair{"FQDN", choice{given, "fqdn", any_word}},
                           std::pair{"UUID", choice{given, "uuid", any_word}},
                           std::pair{"MACAddr", choice{given, "macaddr", mac_named}},
                           std::pair{"IPAddress", choice{given, "ipaddress", any_word}}};
  const choice status{given, given.has("laststatus") ? "laststatus" : "lastdiscoverystatus",
                      any_word};
  if (!given.check())
    return pass(given.check());
  const auto plan = view.plan();
  value::array listed;
  for (const auto& place : plan->content().locations) {
    const auto one =
        filters[0].second.admits(place.xname) ? endpoint_at(view, place) : std::nullopt;
    if (!one || !status.admits(discovery_status(*one)))
      continue;
    auto shown = describe(*one, view, asked);
    if (std::ranges::all_of(filters,
                            [&](auto& by) { return by.second.admits(shown[by.first].text()); }))
      listed.push_back(std::move(shown));
  }
  return json(value::object{{"RedfishEndpoints", std::move(listed)}});
}

result<endpoint_view> endpoint_named(auto& source, const storage::plan_index& plan,
                                     std::string_view name) {
  const auto* place = plan.at(normalize_xname(name).value_or(""));
  if (auto one = place == nullptr ? std::nullopt : endpoint_at(source, *place))
    return std::move(*one);
  return fail(error_kind::not_found, "there is no endpoint {}", printable(name));
}

reply show(const snapshot& view, const call& asked) {
  const auto plan = view.plan();
  const auto one = endpoint_named(view, *plan, asked.ids[0]);
  return one ? reply{json(describe(*one, view, asked))} : pass(one);
}

/// The plan keeps the addresses of enabled endpoints apart, and does not have the others'.
result<> check_addresses(transaction& change, const storage::plan_index& plan,
                         const std::map<std::string, posted_endpoint>& posted) {
  const auto origin_at = [](const std::string& address) {
    return origin_of(normalize_address(address).value_or("")).value_or("");
  };
  std::map<std::string, std::string> wanted;
  for (const auto& [xname, one] : posted) {
    const auto* place = plan.at(xname);
    const auto was = place == nullptr ? std::nullopt : endpoint_at(change, *place);
    const auto origin = origin_at(one.address);
    if (was && origin_at(was->fqdn) == origin)
      continue;
    if (const auto [other, fresh] = wanted.emplace(origin, xname); !fresh)
      return fail(error_kind::conflict, "{} and {} have one address", other->second, xname);
  }
  if (wanted.empty())
    return {};
  result<> checked;
  const auto compare = [&](std::string_view xname, const std::string& address) {
    if (const auto found = wanted.find(origin_at(address));
        found != wanted.end() && found->second != xname)
      checked =
          fail(error_kind::conflict, "{} has the address of {} already", xname, found->second);
  };
  change.whole<endpoint_record>().each<endpoint_record>([&](auto xname, const auto& one) {
    if (const auto* place = plan.at(xname);
        one.disabled && place != nullptr && address_of(*place).empty())
      compare(xname, one.given["FQDN"].text());
  });
  if (std::ranges::any_of(posted, [](const auto& one) { return one.second.record.disabled; }))
    for (const auto& place : plan.content().locations)
      if (const auto& address = address_of(place); !address.empty() && !storage::is_node(place))
        compare(place.xname, address);
  return checked;
}

reply post(transaction& change, const call& asked) {
  form given{asked.body};
  const auto entries = given.has("RedfishEndpoints") ? std::span{given.list("RedfishEndpoints")}
                                                     : std::span{&asked.body, 1};
  if (entries.empty())
    given.refuse("RedfishEndpoints", "a list of endpoints");
  if (!given.check())
    return pass(given.check());
  plan_edit edit{change, asked.hub};
  std::map<std::string, posted_endpoint> posted;
  texts paths;
  for (const auto& entry : entries) {
    auto one = read_endpoint(entry);
    if (!one)
      return fail("endpoint {}: {}", paths.size() + 1, one.error().message);
    const auto xname = one->xname;
    if (const auto* known = edit.find(xname);
        known != nullptr &&
        (!known->address.empty() || change.has<endpoint_record>(xname) || posted.contains(xname)))
      return fail(error_kind::conflict, "there is an endpoint {} already", xname);
    plan_endpoint(edit, *one);
    posted.emplace(xname, std::move(*one));
    paths.push_back("Inventory/RedfishEndpoints/" + xname);
  }
  if (const auto checked = check_addresses(change, edit.before(), posted); !checked)
    return pass(checked);
  if (const auto planned = edit.commit(); !planned)
    return pass(planned);
  for (const auto& [xname, one] : posted)
    store_endpoint(change, asked, one);
  return created(paths);
}

reply replace(transaction& change, const call& asked, const value& entry) {
  const auto posted = read_endpoint(entry, asked.ids[0]);
  if (!posted)
    return pass(posted);
  plan_edit edit{change, asked.hub};
  if (const auto checked = check_addresses(change, edit.before(), {{posted->xname, *posted}});
      !checked)
    return pass(checked);
  plan_endpoint(edit, *posted);
  if (const auto planned = edit.commit(); !planned)
    return pass(planned);
  store_endpoint(change, asked, *posted);
  const auto place = *change.get<location>(posted->xname);
  return json(describe(*endpoint_at(change, place), change, asked));
}

reply put(transaction& change, const call& asked) {
  return replace(change, asked, asked.body);
}

reply patch(transaction& change, const call& asked) {
  const auto plan = change.plan();
  const auto was = endpoint_named(change, *plan, asked.ids[0]);
  const form given{asked.body};
  if (!was || !given.check())
    return was ? pass(given.check()) : pass(was);
  // Of two members with one name, the first counts.
  value::object entry;
  std::ranges::copy_if(asked.body.members(), std::back_inserter(entry),
                       [](const auto& member) { return !member.content.is_null(); });
  entry.push_back({"Enabled", !was->record.disabled});
  if (const auto login = change.get<credential_record>("site/" + was->place->xname))
    entry.push_back({"User", login->user});
  const bool renames = given.has("Hostname") || given.has("Domain");
  for (const auto& member : was->record.given.members()) {
    const bool is_name = member.key == "Hostname" || member.key == "Domain";
    if ((member.key != "FQDN" || !renames) && (!is_name || !given.has("FQDN")))
      entry.push_back(member);
  }
  return replace(change, asked, entry);
}

/// The components stay, and are Empty.
void empty_behind(transaction& change, const call& asked, const storage::plan_index& plan,
                  const std::string& controller, std::set<std::string>& emptied) {
  std::vector<const location*> places;
  for (const auto& place : plan.within(controller))
    places.push_back(&place);
  if (const auto* enclosure = plan.at(enclosure_of(controller)))
    places.push_back(enclosure);
  const bool was_listed = read_component(change, controller).is_listed();
  asked.hub.lent.forget_controller(change, controller);
  for (const auto* place : places) {
    const auto& xname = place->xname;
    if (storage::is_node(*place) || storage::is_controller(*place))
      asked.hub.lent.vacate(change, xname, "its endpoint was deleted");
    change.follow({});
    change.erase<redfish_note>(xname);
    if (type_of(xname) != xname_type::chassis)
      erase_notes_within(change, xname);
    emptied.insert(xname);
    if (const auto was = read_component(change, xname);
        was.is_listed() ? was.now() != condition{} : xname == controller && was_listed)
      store_component(change, xname, was, {}, was.details());
  }
}

reply remove(transaction& change, const call& asked, const std::vector<endpoint_view>& going) {
  plan_edit edit{change, asked.hub};
  for (const auto& one : going) {
    for (const auto& inside : edit.before().within(one.place->xname))
      if (const auto jobs = storage::jobs_on(change, inside.xname); !jobs.empty())
        return fail(error_kind::conflict, "{} {}, so nothing was done", inside.xname, jobs);
    auto place = *one.place;
    place.address = place.ip = "";
    if (one.record.given["MACAddr"] == place.mac)
      place.mac.clear();
    edit.put(std::move(place));
  }
  if (const auto planned = edit.commit(); !planned)
    return pass(planned);
  std::set<std::string> emptied;
  for (const auto& one : going) {
    const auto& xname = one.place->xname;
    change.erase<endpoint_record>(xname);
    change.emit("endpoint.removed", xname, value::object{{"address", one.fqdn}});
    if (change.has<credential_record>("site/" + xname)) {
      change.erase<credential_record>("site/" + xname);
      change.emit("credentials.removed", xname, value::object{{"kind", "site"}});
    }
    empty_behind(change, asked, edit.before(), xname, emptied);
  }
  change.whole<interface_record>().each<interface_record>([&](auto mac, const auto& one) {
    if (emptied.contains(one.owner))
      store_interface(change, std::string{mac}, std::nullopt);
  });
  return deleted(going.size());
}

std::vector<endpoint_view> all_endpoints(transaction& change, const storage::plan_index& plan) {
  std::vector<endpoint_view> all;
  for (const auto& place : plan.content().locations)
    if (auto one = endpoint_at(change, place))
      all.push_back(std::move(*one));
  return all;
}

reply remove_one(transaction& change, const call& asked) {
  const auto plan = change.plan();
  const auto one = endpoint_named(change, *plan, asked.ids[0]);
  return one ? remove(change, asked, {*one}) : pass(one);
}

reply remove_all(transaction& change, const call& asked) {
  const auto plan = change.plan();
  return remove(change, asked, all_endpoints(change, *plan));
}

reply discover(transaction& change, const call& asked) {
  form given{asked.body};
  const auto xnames = given.xnames("xnames");
  const auto plan = change.plan();
  auto chosen = xnames.empty() ? all_endpoints(change, *plan) : std::vector<endpoint_view>{};
  for (const auto& xname : xnames)
    chosen.push_back(given.take(endpoint_named(change, *plan, xname)));
  if (!given.check())
    return pass(given.check());
  for (auto& [place, record, seen, fqdn] : chosen) {
    if (record.disabled || !storage::is_controller(*place))
      continue;
    ++record.asked;
    record.adopts = true;
    record.attempted = asked.now;
    change.put(place->xname, record);
    change.emit("endpoint.queued", place->xname, {});
  }
  return json(value::array{value::object{{"URI", "/hsm/v2/Inventory/DiscoveryStatus/0"}}});
}

reply show_discovery(const snapshot& view, const call& asked) {
  if (!asked.ids.empty() && asked.ids[0] != "0")
    return fail(error_kind::not_found, "the only discovery status is 0");
  std::string_view status = "NotStarted";
  auto latest = commit_times{view}.of(std::min<sequence>(view.seq(), 1));
  const auto plan = view.plan();
  view.each<endpoint_record>([&](std::string_view xname, const endpoint_record& one) {
    if (one.asked == 0 || plan->at(xname) == nullptr)
      return;
    status = one.is_pending() || status == "InProgress" ? "InProgress" : "Complete";
    latest = std::max(latest, one.attempted.value_or(latest));
  });
  const value shown = value::object{{"ID", 0},
                                    {"Status", status},
                                    {"LastUpdateTime", to_string(latest)},
                                    {"Details", value::object{}}};
  return json(asked.ids.empty() ? value{value::array(1, shown)} : shown);
}

}  // namespace

route_list endpoint_routes() {
  using enum role;
  return {{"GET", "Inventory/RedfishEndpoints", viewer, list},
          {"POST", "Inventory/RedfishEndpoints", admin, post},
          {"DELETE", "Inventory/RedfishEndpoints", admin, remove_all},
          {"GET", "Inventory/RedfishEndpoints/*", viewer, show},
          {"PUT", "Inventory/RedfishEndpoints/*", admin, put},
          {"PATCH", "Inventory/RedfishEndpoints/*", admin, patch},
          {"DELETE", "Inventory/RedfishEndpoints/*", admin, remove_one},
          {"POST", "Inventory/Discover", admin, discover},
          {"GET", "Inventory/DiscoveryStatus", viewer, show_discovery},
          {"GET", "Inventory/DiscoveryStatus/*", viewer, show_discovery}};
}

}  // namespace muster::cray
