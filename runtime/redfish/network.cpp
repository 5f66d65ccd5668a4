// A node's interfaces and NICs. Each adapter is a NIC, and so is each physical interface that
// belongs to no adapter.
#include <charconv>

#include "messages/address.hpp"
#include "messages/text.hpp"
#include "runtime/redfish/contents.hpp"
#include "runtime/redfish/fields.hpp"
#include "runtime/redfish/links.hpp"

namespace muster::redfish {
namespace {

using mac_set = std::set<std::string>;

/// Every iLO gives its link to the host this MAC.
constexpr std::string_view ilo_host_link = "0a:ca:fe:f0:0d:04";

struct adapter {
  const resource* source = nullptr;
  std::string slot;
  const collection* ports = nullptr;
};

struct adapter_list {
  std::vector<adapter> adapters;
  bool whole = true;
};

/// The MAC in use is the one that a switch sees.
std::string mac_in_use(const value& interface) {
  auto mac = mac_of(interface["MACAddress"]);
  return mac.empty() ? mac_of(interface["PermanentMACAddress"]) : mac;
}

bool is_host_link(const resource& interface) {
  return mentions(interface.id(), {"tomanager", "tohost", "usb"}) ||
         mentions(interface["Name"].text(), {"usb", "manager virtual"}) ||
         !link_of(interface["Links"]["HostInterface"]).empty() ||
         mac_in_use(interface.body()) == ilo_host_link;
}

void add_interface(observed_contents& into, network_interface added) {
  auto& known = into.found.interfaces;
  const auto place = std::ranges::lower_bound(known, added.mac, {}, &network_interface::mac);
  if (!added.mac.empty() && (place == known.end() || place->mac != added.mac))
    known.insert(place, std::move(added));
}

void add_adapters(resources& from, const collection& listed, const std::string& prefix,
                  adapter_list& into) {
  into.whole = into.whole && listed.is_whole();
  for (const auto* each : listed.members) {
    const value* link = &(*each)["Ports"];
    for (const auto* older : {"NetworkPorts", "NetworkDeviceFunctions"})
      if (link_of(*link).empty())
        link = &(*each)[older];
    const auto& ports = from.list(*link, resources::need::optional);
    into.adapters.push_back({each, prefix + each->id(), &ports});
  }
}

adapter_list list_adapters(resources& from, const node_layout& node) {
  adapter_list found{.whole = node.chassis_known};
  const auto has_adapters = [](const resource* chassis) {
    return !link_of((*chassis)["NetworkAdapters"]).empty();
  };
  const bool several = std::ranges::count_if(node.chassis, has_adapters) > 1;
  for (const auto* chassis : node.chassis)
    add_adapters(from, from.list((*chassis)["NetworkAdapters"]), several ? chassis->id() + "/" : "",
                 found);
  if (found.whole && found.adapters.empty())
    add_adapters(from, from.list((*node.system)["Oem"]["Hpe"]["Links"]["NetworkAdapters"]), "",
                 found);
  return found;
}

/// The ports are as well known as they ever will be.
bool has_settled(const adapter& card) {
  const auto failed = [](const resource* port) { return port->now == progress::failed; };
  return card.source->is_read() && card.ports->now != progress::failed &&
         std::ranges::none_of(card.ports->members, failed);
}

mac_set macs_of(const adapter& card, const collection& interfaces) {
  mac_set macs;
  for (const auto* each : card.ports->members) {
    const auto& port = *each;
    macs.insert(mac_in_use(port["Ethernet"]));
    for (const auto& mac : port["Ethernet"]["AssociatedMACAddresses"].items())
      macs.insert(mac_of(mac));
    for (const auto& mac : port["AssociatedNetworkAddresses"].items())
      macs.insert(mac_of(mac));
  }
  for (const auto& port : (*card.source)["PhysicalPorts"].items())
    macs.insert(mac_of(port["MacAddress"]));
  // Ids that are bare numbers repeat from one collection to the next, and join nothing.
  const auto id = card.source->id();
  for (const auto* each : interfaces.members)
    if (!parse_unsigned(id) && (each->id() == id || each->id().starts_with(id + "-")))
      macs.insert(mac_in_use(each->body()));
  macs.erase("");
  return macs;
}

part nic_part(const adapter& card, std::string location, const mac_set& macs) {
  const auto& source = *card.source;
  auto made = part_from(source.body(), part_kind::nic, std::move(location), card.slot);
  if (made.model.empty() && source["PhysicalPorts"].is_array())
    made.model = text_of(source["Name"]);
  const auto& chips = source["Controllers"].items();
  note(made, "firmware",
       text_of(chips.empty() ? source["Firmware"]["Current"]["VersionString"]
                             : chips.front()["FirmwarePackageVersion"]));
  if (!macs.empty())
    made.details.set("macs", value::array(macs.begin(), macs.end()));
  value guids;
  for (const auto* port : card.ports->members)
    for (const auto* key : {"AssociatedNodeGUIDs", "AssociatedPortGUIDs"})
      for (const auto& id : (*port)["InfiniBand"][key].items())
        if (!text_of(id).empty())
          guids.push(to_lower(text_of(id)));
  if (!guids.is_null())
    made.details.set("guids", std::move(guids));
  return made;
}

void add_nics(const adapter_list& cards, const collection& interfaces, observed_contents& into) {
  bool whole = cards.whole;
  std::size_t ordinary = 0;
  std::size_t fabric = 0;
  mac_set taken;
  for (const auto& card : cards.adapters) {
    auto location = mentions(card.source->id(), {"hpcnet", "hsn", "infiniband"})
                        ? fmt::format("h{}", fabric++)
                        : fmt::format("i{}", ordinary++);
    whole = whole && has_settled(card);
    auto macs = macs_of(card, interfaces);
    if (has_settled(card) && !is_absent(card.source->body()))
      into.found.parts.push_back(nic_part(card, std::move(location), macs));
    taken.merge(macs);
  }
  if (!whole || !interfaces.is_whole())
    mark_incomplete(into, part_kind::nic);
  // An interface may belong to an adapter that could not be read.
  if (!whole)
    return;
  for (const auto* each : interfaces.members) {
    const auto mac = mac_in_use(each->body());
    ordinary += each->is_read() ? 0 : 1;
    if (mac.empty() || is_absent(each->body()) || is_host_link(*each) ||
        (*each)["EthernetInterfaceType"].text() == "Virtual" || !taken.insert(mac).second)
      continue;
    into.found.parts.push_back({.kind = part_kind::nic,
                                .location = fmt::format("i{}", ordinary++),
                                .slot = "interface/" + each->id(),
                                .details = value::object{{"macs", value::array{mac}}}});
  }
}

/// Foxconn's firmware knows the host's MACs only through NC-SI.
void read_ncsi(resources& from, const resource& system, observed_contents& into) {
  const auto& devices = from.list(system["Oem"]["Insyde"]["Ncsi"]);
  into.interfaces_incomplete |= !devices.is_whole();
  for (const auto* device : devices.members) {
    const auto packages = from.gather((*device)["Package"].items());
    into.interfaces_incomplete |= !packages.is_whole();
    for (const auto* package : packages.members)
      for (const auto& channel : (*package)["PackageInfo"].items())
        add_interface(into, {.mac = mac_in_use(channel), .name = "Ncsi/" + device->id()});
  }
}

/// Intel's S2600 boards give their two ports the MACs just below the controller's.
void guess_interfaces(const observed_contents& controller, observed_contents& into) {
  const auto& known = controller.found.interfaces;
  const auto lowest = std::ranges::find(known, false, &network_interface::host_link);
  if (controller.interfaces_incomplete || lowest == known.end())
    return;
  auto digits = lowest->mac;
  std::erase(digits, ':');
  std::uint64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
  for (const unsigned port : {1U, 2U})
    add_interface(into, {.mac = mac_of(fmt::format("{:012x}", number + port - 3)),
                         .name = fmt::format("NIC{}", port),
                         .guessed = true});
}

}  // namespace

void read_interfaces(const collection& listed, observed_contents& into) {
  into.interfaces_incomplete |= !listed.is_whole();
  for (const auto* each : listed.members)
    if (!is_absent(each->body()))
      add_interface(
          into,
          {.mac = mac_in_use(each->body()), .name = each->id(), .host_link = is_host_link(*each)});
}

void read_network(resources& from, const node_layout& node, const observed_contents& controller,
                  observed_contents& into) {
  const auto& system = *node.system;
  const auto& interfaces = from.list(system["EthernetInterfaces"]);
  const auto cards = list_adapters(from, node);
  read_ncsi(from, system, into);
  if (from.is_waiting())
    return;
  read_interfaces(interfaces, into);
  add_nics(cards, interfaces, into);
  if (!into.found.interfaces.empty() || into.interfaces_incomplete)
    return;
  for (const auto& card : cards.adapters) {
    into.interfaces_incomplete |= !cards.whole || !has_settled(card);
    for (const auto& mac : macs_of(card, interfaces))
      add_interface(into, {.mac = mac, .name = card.slot});
  }
  if (into.found.interfaces.empty() && text_of(system["Model"]).starts_with("S2600"))
    guess_interfaces(controller, into);
  into.interfaces_incomplete |= into.found.interfaces.empty();
}

}  // namespace muster::redfish
