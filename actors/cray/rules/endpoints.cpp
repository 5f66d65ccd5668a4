// Reading and storing one endpoint.
#include "actors/cray/rules/endpoints.hpp"

#include <algorithm>

#include "actors/cray/rules/interfaces.hpp"
#include "config/plan_fields.hpp"
#include "messages/plan_rules.hpp"

namespace muster::cray {
namespace {

/// The ID, the host name and the FQDN each stand in for the others.
void read_names(form& given, std::string_view xname, posted_endpoint& one) {
  auto host = short_text(given, "Hostname");
  auto domain = short_text(given, "Domain");
  auto fqdn = short_text(given, "FQDN");
  const auto& id = given.text("ID");
  one.xname = given.take(normalize_xname(!xname.empty() ? xname : id.empty() ? host : id));
  if (!id.empty() && given.xname("ID") != one.xname)
    given.refuse("ID", "the xname in the path");
  const auto peer = endpoint_of(fqdn);
  const bool is_literal = fqdn.contains(':') || (peer && normalize_ip(peer->host));
  if (host.empty())
    host = fqdn.empty() ? one.xname : is_literal ? fqdn : fqdn.substr(0, fqdn.find('.'));
  if (domain.empty() && fqdn.size() > host.size() && !is_literal)
    domain = fqdn.substr(host.size() + 1);
  const auto joined = domain.empty() || is_literal ? host : host + "." + domain;
  if (!fqdn.empty() && !is_literal && !equal_ignoring_case(fqdn, joined))
    given.refuse("FQDN", "Hostname and Domain with a dot between them");
  fqdn = fqdn.empty() ? joined : fqdn;
  one.address = given.take(normalize_address(fqdn));
  one.record.given.set("Hostname", host).set("Domain", domain).set("FQDN", fqdn);
}

void store_login(transaction& change, const call& asked, const posted_endpoint& posted) {
  const auto key = "site/" + posted.xname;
  const auto& user = posted.record.given["User"].text();
  const auto was = change.get<credential_record>(key);
  if (user.empty() || (posted.password.empty() && (!was || was->user == user)))
    return;
  change.put(key, credential_record{user, posted.password.empty()
                                              ? was->sealed_password
                                              : asked.hub.secrets.seal(posted.password)});
  change.emit("credentials.set", posted.xname, value::object{{"kind", "site"}, {"user", user}});
}

void store_pushed(transaction& change, const pushed_hardware& pushed) {
  for (auto one : pushed.components) {
    // On is no news for what is known to be running, and silence is none at all.
    const auto was = read_component(change, one.xname).now().state;
    const bool runs = was >= hsm_state::on && was <= hsm_state::ready;
    if ((one.state == hsm_state::on && runs) ||
        (one.state == hsm_state::populated && (runs || was == hsm_state::off)))
      one.state.reset();
    store_posted(change, one);
  }
  for (const auto& [xname, note] : pushed.notes)
    change.put(xname, note);
  for (auto [mac, one] : pushed.interfaces) {
    if (one.addresses.empty())
      one.addresses = change.get<interface_record>(mac).value_or(one).addresses;
    store_interface(change, mac, one);
  }
}

}  // namespace

std::string_view redfish_type_of(xname_type type) {
  return type == xname_type::node ? "ComputerSystem" : is_controller(type) ? "Manager" : "Chassis";
}

std::string_view info_key_of(xname_type type) {
  return type == xname_type::node ? "RedfishSystemInfo"
         : is_controller(type)    ? "RedfishManagerInfo"
                                  : "RedfishChassisInfo";
}

std::string enclosure_of(std::string_view controller) {
  const auto type = type_of(controller);
  const auto parent = parent_of(controller);
  if (type == xname_type::node_bmc || type == xname_type::router_bmc)
    return fmt::format("{}e{}", parent, ordinal_of(controller));
  return std::string{type == xname_type::chassis_bmc ? parent : ""};
}

std::optional<endpoint_view> view_of_endpoint(const location& place,
                                              std::optional<endpoint_record> record,
                                              controller_record seen) {
  auto address = address_of(place);
  if (address.empty() && !seen.origin.empty())
    address = normalize_address(seen.origin).value_or(seen.origin);
  if (!record && (address.empty() || !storage::is_controller(place)))
    return std::nullopt;
  endpoint_view found{&place, std::move(record).value_or(endpoint_record{}), std::move(seen)};
  auto& given = found.record.given;
  // The plan has the last word.
  if (!address.empty() && normalize_address(given["FQDN"].text()).value_or("") != address)
    given.set("Hostname", address).set("Domain", "").set("FQDN", address);
  found.record.disabled = found.record.disabled && address_of(place).empty();
  found.fqdn = given["FQDN"].text();
  return found;
}

result<posted_endpoint> read_endpoint(const value& entry, std::string_view xname) {
  form given{entry};
  posted_endpoint one{.password = given.text("Password")};
  read_names(given, xname, one);
  const auto type = type_of(one.xname).value_or(xname_type::node_bmc);
  if (!is_controller(type) && !is_switch(type))
    return fail("{} is a {}, and only a controller or a switch is an endpoint", one.xname,
                name_of(type));
  auto& kept = one.record.given;
  for (const auto* key : {"Name", "UUID", "User", "IPAddress", "TemplateID"})
    if (auto text = short_text(given, key); !text.empty())
      kept.set(key, std::move(text));
  for (const auto* key : {"UseSSDP", "MACRequired", "RediscoverOnUpdate"})
    if (given.flag(key) == true)
      kept.set(key, true);
  if (const auto& text = given.text("MACAddr"); !text.empty())
    kept.set("MACAddr", given.take(mac_named(text)));
  one.record.disabled = given.flag("Enabled") == false;
  if (kept["User"].text().contains(':'))
    given.refuse("User", "a name without a colon");
  // The message must not quote it.
  if ((given.has("Password") && !given["Password"].is_text()) ||
      one.password.size() > max_text_bytes || printable(one.password) != one.password)
    return fail("Password must be one line of up to {} bytes", max_text_bytes);
  if (!given.check())
    return pass(given.check());
  if (given.has("Systems") || given.has("Managers")) {
    auto pushed = read_pushed(one.xname, entry);
    if (!pushed)
      return pass(pushed);
    one.pushed = std::move(*pushed);
  }
  return one;
}

void plan_endpoint(plan_edit& edit, const posted_endpoint& posted) {
  const auto* known = edit.find(posted.xname);
  auto place = known != nullptr ? *known : location{.xname = posted.xname};
  if (posted.record.disabled)
    place.address = place.ip = "";
  else if (address_of(place) != posted.address)
    place.address = posted.address;
  if (const auto& mac = posted.record.given["MACAddr"].text(); !mac.empty())
    place.mac = mac;
  edit.put(std::move(place));
  if (!posted.pushed)
    return;
  plan_components(edit, posted.pushed->components);
  interface_planner planner{edit};
  for (const auto& [mac, one] : posted.pushed->interfaces)
    if (!one.addresses.empty())
      planner.follow(mac, &one);
}

void store_endpoint(transaction& change, const call& asked, const posted_endpoint& posted) {
  const auto was = change.get<endpoint_record>(posted.xname);
  auto is = was.value_or(endpoint_record{});
  is.given = posted.record.given;
  is.disabled = posted.record.disabled;
  is.pushed = is.pushed || posted.pushed;
  const bool may_discover = !is.disabled && is_controller(*type_of(posted.xname));
  const bool rediscovers =
      may_discover && !posted.is_copy && is.given["RediscoverOnUpdate"].boolean();
  is.adopts = may_discover && (rediscovers || is.adopts || ((!was || was->disabled) && !is.pushed));
  is.asked = rediscovers ? is.asked + 1 : may_discover ? is.asked : is.answered;
  if (rediscovers || posted.pushed)
    is.attempted = asked.now;
  if (!posted.pushed && was && encode(*was) == encode(is))
    return store_login(change, asked, posted);
  change.put(posted.xname, is);
  change.emit(was ? "endpoint.changed" : "endpoint.added", posted.xname,
              value::object{{"address", posted.address}, {"enabled", !is.disabled}});
  if (is.disabled)
    asked.hub.lent.forget_controller(change, posted.xname);
  store_login(change, asked, posted);
  if (posted.pushed)
    store_pushed(change, *posted.pushed);
}

}  // namespace muster::cray
