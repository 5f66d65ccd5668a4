// Maps single SLS entries to records and back.
#include "config/sls_entries.hpp"

#include <algorithm>

#include "config/plan_fields.hpp"
#include "messages/address.hpp"
#include "messages/codec.hpp"
#include "messages/xname.hpp"

namespace muster {
namespace {

constexpr std::string_view extra_key = "ExtraProperties";
/// SLS demands a class and a network type.
constexpr std::string_view default_class = "River";
constexpr std::string_view default_network_type = "ethernet";

/// Removes the member with this key in any case, and returns it.
value take(value& object, std::string_view key) {
  for (const auto& member : object.members()) {
    if (equal_ignoring_case(member.key, key)) {
      auto found = member;
      object.erase(found.key);
      return std::move(found.content);
    }
  }
  return {};
}

value with_sorted_keys(const value& content) {
  auto items = content.items();
  auto members = content.members();
  for (auto& item : items)
    item = with_sorted_keys(item);
  for (auto& member : members)
    member.content = with_sorted_keys(member.content);
  std::ranges::stable_sort(members, {}, &value::member::key);
  if (content.is_array())
    return items;
  return content.is_object() ? value{std::move(members)} : content;
}

std::string text_of(const value& content) {
  return content.is_text() || content.is_null() ? content.text() : to_json(content);
}

/// A list, or one item in its place.
std::vector<std::string> texts_in(const value& content) {
  std::vector<std::string> texts;
  for (const auto& item : content.is_array() ? content.items() : value::array{content})
    if (const auto text = text_of(item); !trim(text).empty())
      texts.emplace_back(trim(text));
  return texts;
}

void set_unless_empty(value& object, std::string_view key, const std::string& text) {
  if (!text.empty())
    object.set(key, text);
}

template <class T>
void apply_own(sls_reading<T>& reading, const value& own) {
  if (own.members().empty())
    return;
  auto fields = to_value(reading.record);
  for (const auto& [key, content] : own.members()) {
    if (content.is_null())
      fields.erase(key);
    else
      fields.set(key, content);
  }
  if (auto record = from_value<T>(fields))
    reading.record = std::move(*record);
  else
    reading.faults.push_back(
        fmt::format("the property '{}' has a field of the wrong type", own_property));
}

/// Adds to the entry whatever `record` has that its plain reading has not.
template <class T>
value with_own(value entry, const T& record, const T& plain) {
  if (record == plain)
    return entry;
  const auto wanted = to_value(record);
  const auto found = to_value(plain);
  value own;
  T::fields(record, [&](std::string_view key, const auto&) {
    if (wanted[key] != found[key])
      own.set(key, wanted[key]);
  });
  auto properties = entry[extra_key];
  properties.set(own_property, std::move(own));
  entry.set(extra_key, std::move(properties));
  return entry;
}

value hardware_entry(const std::string& xname, const std::string& hardware_class,
                     value properties) {
  const auto type = *type_of(xname);
  value entry;
  entry.set("Parent", parent_of(xname)).set("Xname", xname);
  set_unless_empty(entry, "Type", std::string{sls_type_of(type)});
  entry.set("Class", hardware_class.empty() ? default_class : hardware_class);
  entry.set("TypeString", name_of(type));
  if (!properties.members().empty())
    entry.set(extra_key, std::move(properties));
  return entry;
}

/// Not the load balancers' HMNLB, where no controller lives.
bool is_management_name(std::string_view name) {
  const auto lowered = to_lower(name);
  return lowered == "hmn" || lowered.starts_with("hmn_") || lowered.starts_with("hmn-");
}

/// The management networks among a cabinet's Networks.cn and Networks.ncn.
value::array cabinet_subnets(const value& properties) {
  value::array subnets;
  for (const auto& kind : property(properties, "Networks").members())
    for (const auto& [name, subnet] : kind.content.members())
      if (is_management_name(name))
        subnets.push_back(subnet);
  return subnets;
}

}  // namespace

const value& property(const value& object, std::string_view key) {
  for (const auto& member : object.members())
    if (equal_ignoring_case(member.key, key))
      return member.content;
  return object[key];
}

value normalize_properties(const value& properties) {
  return properties.members().empty() ? value{} : with_sorted_keys(properties);
}

sls_reading<location> location_from_sls(const std::string& xname, const value& entry) {
  sls_reading<location> reading{.record = {.xname = xname}};
  auto& place = reading.record;
  auto rest = property(entry, extra_key);
  const auto own = take(rest, own_property);
  const auto set = [&](plan_field field, const value& content) {
    if (const auto done = set_field(place, field, text_of(content)); !done)
      reading.faults.push_back(done.error().message);
  };
  set(plan_field::hardware_class, property(entry, "Class"));
  set(plan_field::nid, take(rest, "NID"));
  set(plan_field::role, take(rest, "Role"));
  set(plan_field::subrole, take(rest, "SubRole"));
  for (auto& alias : texts_in(take(rest, "Aliases"))) {
    if (place.name.empty() && !is_cname(alias))
      place.name = std::move(alias);
    else
      place.aliases.push_back(std::move(alias));
  }
  // Either may also be a word such as DHCPv4, which stays a property.
  for (const auto* key : {"IP4addr", "IP6addr"}) {
    const auto text = to_lower(property(rest, key).text());
    if (place.ip.empty() && !text.empty() && !text.starts_with("dhcp"))
      set(plan_field::ip, take(rest, key));
  }
  if (type_of(xname) == xname_type::cabinet) {
    set(plan_field::controller_base, take(rest, "IP4Base"));
    for (const auto& subnet : cabinet_subnets(rest))
      set(plan_field::mac_prefix, property(subnet, "MACPrefix"));
    set(plan_field::mac_prefix, take(rest, "MACprefix"));
  }
  place.extra = normalize_properties(rest);
  apply_own(reading, own);
  place.xname = xname;
  return reading;
}

value to_sls(const location& place) {
  value properties = place.extra;
  if (place.nid)
    properties.set("NID", *place.nid);
  set_unless_empty(properties, "Role", place.role);
  set_unless_empty(properties, "SubRole", place.subrole);
  auto names = place.aliases;
  if (is_host_name(place.name))
    names.insert(names.begin(), place.name);
  if (!names.empty())
    properties.set("Aliases", names);
  set_unless_empty(properties, place.ip.contains(':') ? "IP6addr" : "IP4addr", place.ip);
  set_unless_empty(properties, "IP4Base", place.controller_base);
  set_unless_empty(properties, "MACprefix", place.mac_prefix);
  auto entry = hardware_entry(place.xname, place.hardware_class, std::move(properties));
  const auto plain = location_from_sls(place.xname, entry).record;
  return with_own(std::move(entry), place, plain);
}

bool is_cabled(const value& entry) {
  const auto& properties = property(entry, extra_key);
  return !texts_in(property(properties, "NodeNics")).empty() &&
         !texts_in(property(properties, "VendorName")).empty();
}

sls_reading<cable> cable_from_sls(const std::string& connector, const value& entry,
                                  std::string_view device) {
  sls_reading<cable> reading;
  auto rest = property(entry, extra_key);
  const auto own = take(rest, own_property);
  take(rest, "NodeNics");
  const auto port = text_of(take(rest, "VendorName"));
  reading.record = {.switch_xname = std::string{parent_of(connector)},
                    .port = std::string{trim(port)},
                    .device = std::string{device},
                    .connector = connector,
                    .extra = normalize_properties(rest)};
  apply_own(reading, own);
  return reading;
}

value to_sls(const cable& link, const std::string& connector, const std::string& hardware_class) {
  value properties = link.extra;
  properties.set("NodeNics", std::vector{link.device}).set("VendorName", link.port);
  auto entry = hardware_entry(connector, hardware_class, std::move(properties));
  const auto plain = cable_from_sls(connector, entry, link.device).record;
  return with_own(std::move(entry), link, plain);
}

sls_reading<network> network_from_sls(std::string_view key, const value& entry) {
  sls_reading<network> reading;
  auto& net = reading.record;
  auto rest = entry;
  auto properties = take(rest, extra_key);
  const auto own = take(properties, own_property);
  const auto number = [&](const value& content,
                          std::string_view what) -> std::optional<std::uint32_t> {
    const auto parsed = parse_whole_number(text_of(content), what);
    if (!parsed && !content.is_null())
      reading.faults.push_back(parsed.error().message);
    return parsed.value_or(0) == 0 ? std::nullopt : std::optional{*parsed};
  };
  const auto name = take(rest, "Name");
  net.name = name.text().empty() ? key : trim(name.text());
  net.ranges = texts_in(take(rest, "IPRanges"));
  net.management = is_management_name(net.name);
  net.mtu = number(take(properties, "MTU"), "MTU");
  if (const auto vlans = property(properties, "VlanRange").items(); !vlans.empty()) {
    net.vlan = number(vlans[0], "VLAN");
    if (vlans.size() == 1 && net.vlan)
      take(properties, "VlanRange");
  }
  take(rest, "LastUpdated");
  take(rest, "LastUpdatedTime");
  if (property(rest, "Type").text() == default_network_type)
    take(rest, "Type");
  if (!properties.members().empty())
    rest.set(extra_key, std::move(properties));
  net.extra = normalize_properties(rest);
  apply_own(reading, own);
  return reading;
}

value to_sls(const network& net) {
  value entry;
  entry.set("Name", net.name).set("IPRanges", net.ranges);
  if (net.extra["Type"].is_null())
    entry.set("Type", default_network_type);
  for (const auto& [key, content] : net.extra.members())
    if (key != "Name" && key != "IPRanges")
      entry.set(key, content);
  auto properties = entry[extra_key];
  if (net.mtu)
    properties.set("MTU", *net.mtu);
  if (net.vlan && properties["VlanRange"].is_null())
    properties.set("VlanRange", value::array{*net.vlan});
  if (!properties.is_null())
    entry.set(extra_key, std::move(properties));
  const auto plain = network_from_sls(net.name, entry).record;
  return with_own(std::move(entry), net, plain);
}

std::vector<network> cabinet_networks(const std::vector<const location*>& cabinets,
                                      const std::vector<network>& networks) {
  std::vector<ip_range> managed;
  for (const auto& net : networks)
    for (const auto& text : net.ranges)
      if (const auto range = ip_range::parse(text); range && net.management)
        managed.push_back(*range);
  std::vector<network> added;
  for (const auto* cabinet : cabinets) {
    std::vector<std::string> written;
    for (const auto& subnet : cabinet_subnets(cabinet->extra))
      written.push_back(property(subnet, "CIDR").text());
    if (is_management_name(property(cabinet->extra, "Network").text()))
      written.push_back(cabinet->controller_base);
    network net{.name = "HMN_" + cabinet->xname, .management = true};
    for (const auto& text : written) {
      const auto range = ip_range::parse(text);
      const auto covers = [&](const ip_range& wide) {
        return wide.prefix_length() <= range->prefix_length() &&
               wide.contains(*range->address_at(0));
      };
      if (range && std::ranges::none_of(managed, covers) &&
          std::ranges::count(net.ranges, text) == 0)
        net.ranges.push_back(text);
    }
    if (!net.ranges.empty())
      added.push_back(std::move(net));
  }
  return added;
}

}  // namespace muster
