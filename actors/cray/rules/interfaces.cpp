#include "actors/cray/rules/interfaces.hpp"

#include <algorithm>

#include "actors/cray/rules/component_filter.hpp"
#include "actors/cray/rules/endpoints.hpp"
#include "actors/cray/rules/routes.hpp"

namespace muster::cray {
namespace {

/// An inventory without its parts, which take most of the time to decode.
struct listed_ports {
  std::vector<network_interface> interfaces;

  static void fields(auto& self, auto&& field) { field("interfaces", self.interfaces); }
};

struct known_interface {
  interface_record record;
  sequence version = 0;
  /// The version of the inventory that lists it, if one does.
  sequence listed_in = 0;
};

using known_map = std::map<std::string, known_interface, std::less<>>;

std::string description_in(const value& facts, xname_type type, const network_interface& port) {
  for (const auto& nic : facts[info_key_of(type)]["EthernetNICInfo"].items())
    if (nic["RedfishId"] == port.name && !nic["Description"].text().empty())
      return nic["Description"].text();
  return port.name;
}

/// All of them, or only the one with this MAC.
known_map interfaces_in(const snapshot& view, const std::string& only = "") {
  known_map all;
  const auto plan = view.plan();
  view.scan(inventory::table, "", [&](const storage::stored_version& found) {
    if (!found.bytes.contains(only) || plan->at(found.key) == nullptr)
      return true;
    const auto facts = view.get<redfish_note>(found.key).value_or(redfish_note{}).facts;
    for (const auto& port : storage::decode_stored<listed_ports>(found.bytes).interfaces)
      if (only.empty() || port.mac == only)
        all.try_emplace(port.mac,
                        interface_record{std::string{found.key},
                                         description_in(facts, *type_of(found.key), port)},
                        found.version, found.version);
    return true;
  });
  for (const auto& place : plan->content().locations) {
    if (place.mac.empty() || (!only.empty() && place.mac != only))
      continue;
    auto& one = all[place.mac];
    one.record.owner = place.xname;
    one.version = std::max(one.version, view.find(location::table, place.xname).version);
    if (!place.ip.empty())
      one.record.addresses = {{place.ip}};
  }
  view.scan(interface_record::table, only, [&](const storage::stored_version& found) {
    auto stated = storage::decode_stored<interface_record>(found.bytes);
    const auto known = all.find(found.key);
    if (stated.hidden_in != 0) {
      if (known != all.end() && known->second.version <= found.version)
        all.erase(known);
      return true;
    }
    auto& one = all[std::string{found.key}];
    // What the plan says may have been changed there since.
    if (const auto& planned = one.record.addresses;
        one.version > found.version && !planned.empty() &&
        std::ranges::count(stated.addresses, planned[0].ip, &interface_address::ip) == 0) {
      stated.owner = one.record.owner;
      stated.addresses = planned;
    }
    one = {std::move(stated), std::max(one.version, found.version), one.listed_in};
    return true;
  });
  return all;
}

std::string id_of(std::string mac) {
  std::erase(mac, ':');
  return mac;
}

value addresses_of(const interface_record& one) {
  value listed = value::array{};
  for (const auto& [ip, network] : one.addresses) {
    value address = value::object{{"IPAddress", ip}};
    listed.push(network.empty() ? address : address.set("Network", network));
  }
  return listed;
}

std::string_view type_name(const interface_record& one) {
  return type_of(one.owner) ? name_of(*type_of(one.owner)) : "";
}

value describe(const std::string& mac, const interface_record& one, timestamp updated) {
  return value::object{{"ID", id_of(mac)},
                       {"Description", one.description},
                       {"MACAddress", mac},
                       {"LastUpdate", to_string(updated)},
                       {"ComponentID", one.owner},
                       {"Type", type_name(one)},
                       {"IPAddresses", addresses_of(one)}};
}

result<std::string> ip_named(std::string_view text) {
  if (auto ip = normalize_ip(text))
    return std::move(*ip);
  return fail("'{}' is no IP address", printable(text.substr(0, 60)));
}

result<interface_address> address_in(const value& entry) {
  form given{entry};
  interface_address one{given.take(ip_named(given.text("IPAddress"))),
                        short_text(given, "Network")};
  return given.check() ? result<interface_address>{std::move(one)} : pass(given.check());
}

/// Sets the fields that are given.
void read_fields(form& given, interface_record& into) {
  if (given.has("Description"))
    into.description = short_text(given, "Description");
  if (given.has("ComponentID"))
    into.owner = given.text("ComponentID").empty() ? "" : given.xname("ComponentID");
  if (!given.has("IPAddresses"))
    return;
  into.addresses.clear();
  for (const auto& entry : given.list("IPAddresses"))
    if (form{entry}["IPAddress"] != "")
      into.addresses.push_back(given.take(address_in(entry)));
}

reply list(const snapshot& view, const call& asked) {
  form given{asked.query};
  const choice mac{given, "MACAddress", mac_named};
  const choice ip{given, "IPAddress", ip_named};
  const choice network{given, "Network", any_word};
  const choice owner{given, "ComponentID", normalize_xname};
  const choice type{given, "Type", type_named};
  const bool wants_unplaced = std::ranges::count(given.words("ComponentID"), "") > 0;
  const auto older = given.time("OlderThan").value_or(timestamp::max());
  const auto newer = given.time("NewerThan").value_or(timestamp::min());
  if (!given.check())
    return pass(given.check());
  const auto is_wanted = [&](const interface_address& one) {
    return ip.admits(one.ip) && network.admits(one.network);
  };
  commit_times times{view};
  value listed = value::array{};
  for (const auto& [key, known] : interfaces_in(view)) {
    const auto& one = known.record;
    const bool fits_owner = wants_unplaced
                                ? one.owner.empty() || (owner.is_given() && owner.admits(one.owner))
                                : owner.admits(one.owner);
    if (!mac.admits(key) || !fits_owner || !type.admits(type_name(one)) ||
        ((ip.is_given() || network.is_given()) && std::ranges::none_of(one.addresses, is_wanted)))
      continue;
    if (const auto updated = times.of(known.version); updated < older && updated > newer)
      listed.push(describe(key, one, updated));
  }
  return json(listed);
}

result<known_map::value_type> named_in(const snapshot& view, const call& asked) {
  if (const auto mac = normalize_mac(asked.ids[0]))
    if (auto found = interfaces_in(view, *mac); !found.empty())
      return std::move(*found.begin());
  return fail(error_kind::not_found, "there is no interface {}", printable(asked.ids[0]));
}

template <bool AddressesOnly>
reply show(const snapshot& view, const call& asked) {
  const auto found = named_in(view, asked);
  if (!found)
    return pass(found);
  const auto& [mac, one] = *found;
  return json(AddressesOnly ? addresses_of(one.record)
                            : describe(mac, one.record, commit_times{view}.of(one.version)));
}

result<> commit(transaction& change, const call& asked, const std::string& mac,
                const interface_record& wanted) {
  plan_edit edit{change, asked.hub};
  interface_planner{edit}.follow(mac, &wanted);
  auto planned = edit.commit();
  if (planned)
    store_interface(change, mac, wanted);
  return planned;
}

answer created_at(const std::string& path) {
  const auto uri = "/hsm/v2/Inventory/EthernetInterfaces/" + path;
  return {201, to_json(value::object{{"URI", uri}}), uri};
}

reply post(transaction& change, const call& asked) {
  const auto posted = read_interface(asked.body);
  if (!posted)
    return pass(posted);
  const auto& [mac, one] = *posted;
  change.has<interface_record>(mac);
  if (!interfaces_in(change.unchecked(), mac).empty())
    return fail(error_kind::conflict, "there is an interface {} already", mac);
  const auto done = commit(change, asked, mac, one);
  return done ? reply{created_at(id_of(mac))} : pass(done);
}

using amendment = reply (*)(const call&, const std::string& mac, interface_record&);

template <amendment Amend>
reply amending(transaction& change, const call& asked) {
  auto found = named_in(change.unchecked(), asked);
  if (!found)
    return pass(found);
  auto& [mac, one] = *found;
  auto answered = Amend(asked, mac, one.record);
  const auto done = answered ? commit(change, asked, mac, one.record) : pass(answered);
  return done ? answered : pass(done);
}

reply patch(const call& asked, const std::string& mac, interface_record& one) {
  form given{asked.body};
  if (!given.has("Description") && !given.has("ComponentID") && !given.has("IPAddresses"))
    return fail("give Description, ComponentID or IPAddresses");
  read_fields(given, one);
  return given.check() ? reply{json(describe(mac, one, asked.now))} : pass(given.check());
}

reply add_address(const call& asked, const std::string& mac, interface_record& one) {
  const auto address = address_in(asked.body);
  if (!address)
    return pass(address);
  if (std::ranges::count(one.addresses, address->ip, &interface_address::ip) > 0)
    return fail(error_kind::conflict, "{} has the address {} already", mac, address->ip);
  one.addresses.push_back(*address);
  return created_at(id_of(mac) + "/IPAddresses/" + address->ip);
}

template <bool Removes>
reply change_address(const call& asked, const std::string& mac, interface_record& one) {
  const auto found = std::ranges::find(one.addresses, normalize_ip(asked.ids[1]).value_or(""),
                                       &interface_address::ip);
  if (found == one.addresses.end())
    return fail(error_kind::not_found, "{} has no address {}", mac, printable(asked.ids[1]));
  if (Removes) {
    one.addresses.erase(found);
    return deleted(1);
  }
  form given{asked.body};
  found->network = short_text(given, "Network");
  if (!given.has("Network"))
    given.refuse("Network", "a text");
  const auto index = static_cast<std::size_t>(found - one.addresses.begin());
  return given.check() ? reply{json(addresses_of(one).items()[index])} : pass(given.check());
}

reply remove(transaction& change, const call& asked) {
  const auto one =
      asked.ids.empty() ? std::nullopt : std::optional{named_in(change.unchecked(), asked)};
  if (one && !*one)
    return pass(*one);
  const auto going = one ? known_map{**one} : interfaces_in(change.whole<interface_record>());
  plan_edit edit{change, asked.hub};
  interface_planner planner{edit};
  for (const auto& [mac, known] : going)
    planner.follow(mac, nullptr);
  if (const auto planned = edit.commit(); !planned)
    return pass(planned);
  for (const auto& [mac, known] : going)
    store_interface(change, mac,
                    known.listed_in == 0
                        ? std::nullopt
                        : std::optional{interface_record{.hidden_in = known.listed_in}});
  return deleted(going.size());
}

}  // namespace

result<std::string> mac_named(std::string_view text) {
  if (auto mac = normalize_mac(text))
    return std::move(*mac);
  return fail("'{}' is no MAC address", printable(text.substr(0, 60)));
}

result<std::pair<std::string, interface_record>> read_interface(const value& entry) {
  form given{entry};
  std::pair one{given.take(mac_named(given.text("MACAddress"))), interface_record{}};
  read_fields(given, one.second);
  if (!given.check())
    return pass(given.check());
  return one;
}

void store_interface(transaction& change, const std::string& mac,
                     const std::optional<interface_record>& wanted) {
  const auto was = change.get<interface_record>(mac);
  if (was == wanted)
    return;
  wanted ? change.put(mac, *wanted) : change.erase<interface_record>(mac);
  const bool stays = wanted && wanted->hidden_in == 0;
  const auto& owner = stays ? wanted->owner : was.value_or(interface_record{}).owner;
  change.emit(stays ? "interface.set" : "interface.removed", owner.empty() ? "s0" : owner,
              (stays ? to_value(*wanted) : value{}).set("mac", mac));
}

std::string owner_of_mac(const snapshot& view, const std::string& mac) {
  if (const auto stated = view.get<interface_record>(mac); stated && stated->hidden_in == 0)
    return stated->owner;
  const auto found = interfaces_in(view, mac);
  return found.empty() ? "" : found.begin()->second.record.owner;
}

std::unordered_map<std::string, texts> macs_by_owner(const snapshot& view) {
  std::unordered_map<std::string, texts> macs;
  for (const auto& [mac, known] : interfaces_in(view))
    macs[known.record.owner].push_back(mac);
  return macs;
}

interface_planner::interface_planner(plan_edit& edit) : edit_{edit} {
  for (const auto& place : edit.content().locations) {
    if (!place.mac.empty())
      owners_.emplace(place.mac, place.xname);
    if (!place.ip.empty())
      ips_.insert(place.ip);
  }
}

void interface_planner::follow(const std::string& mac, const interface_record* is) {
  const auto held = owners_.find(mac);
  const bool stays = held != owners_.end() && is != nullptr && is->owner == held->second;
  if (held != owners_.end() && !stays) {
    auto place = *edit_.find(held->second);
    place.mac.clear();
    // A controller is reached at its address, whichever interface has that.
    if (storage::is_node(place))
      ips_.erase(std::exchange(place.ip, ""));
    edit_.put(std::move(place));
    owners_.erase(held);
  }
  const auto* owner = is == nullptr ? nullptr : edit_.find(is->owner);
  if (owner == nullptr || !storage::is_node(*owner) ||
      (!stays && (!owner->mac.empty() || is->addresses.empty())) ||
      (stays && std::ranges::count(is->addresses, owner->ip, &interface_address::ip) > 0))
    return;
  auto place = *owner;
  if (stays)
    ips_.erase(std::exchange(place.ip, ""));
  if (place.ip.empty() && !is->addresses.empty() && ips_.insert(is->addresses[0].ip).second)
    place.ip = is->addresses[0].ip;
  else if (!stays && std::ranges::count(is->addresses, place.ip, &interface_address::ip) == 0)
    return;
  place.mac = mac;
  owners_[mac] = place.xname;
  edit_.put(std::move(place));
}

route_list interface_routes() {
  using enum role;
  return {{"GET", "Inventory/EthernetInterfaces", viewer, list},
          {"POST", "Inventory/EthernetInterfaces", admin, post},
          {"DELETE", "Inventory/EthernetInterfaces", admin, remove},
          {"GET", "Inventory/EthernetInterfaces/*", viewer, show<false>},
          {"PATCH", "Inventory/EthernetInterfaces/*", admin, amending<patch>},
          {"DELETE", "Inventory/EthernetInterfaces/*", admin, remove},
          {"GET", "Inventory/EthernetInterfaces/*/IPAddresses", viewer, show<true>},
          {"POST", "Inventory/EthernetInterfaces/*/IPAddresses", admin, amending<add_address>},
          {"PATCH", "Inventory/EthernetInterfaces/*/IPAddresses/*", admin,
           amending<change_address<false>>},
          {"DELETE", "Inventory/EthernetInterfaces/*/IPAddresses/*", admin,
           amending<change_address<true>>}};
}

}  // namespace muster::cray
