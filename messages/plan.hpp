// The plan: locations, names and cables as designed. It holds no serials and no secrets.
// Every xname, MAC and address in it is in normal form.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/value.hpp"

namespace muster {

/// A place of any xname type. Its ancestors need no entry, except that a node's controller has one.
/// So have both ends of a cable.
struct location {
  static constexpr std::string_view table = "location";

  std::string xname;
  /// The host name; for a cabinet, the site's name of the rack.
  std::string name;
  /// Further names, cnames among them.
  std::vector<std::string> aliases;
  std::optional<std::uint32_t> nid;
  std::string role;
  std::string subrole;
  /// River, Mountain, Hill or the site's own word.
  std::string hardware_class;
  std::vector<std::string> groups;
  std::string ip;
  std::string mac;
  /// Where a controller or a switch is managed: HOST, HOST:PORT or a URL without a path.
  std::string address;
  /// For a cabinet: the IPv4 address and prefix length from which those of its controllers are
  /// computed, and the first byte of their MACs if it is not 02.
  std::string controller_base;
  std::string mac_prefix;
  /// What the site wrote beside the fields that Muster knows.
  std::map<std::string, std::string> labels;
  /// SLS properties that have no field here, kept for export.
  value extra;

  bool operator==(const location&) const = default;
  static void fields(auto& self, auto&& field) {
    field("xname", self.xname);
    field("name", self.name);
    field("aliases", self.aliases);
    field("nid", self.nid);
    field("role", self.role);
    field("subrole", self.subrole);
    field("class", self.hardware_class);
    field("groups", self.groups);
    field("ip", self.ip);
    field("mac", self.mac);
    field("address", self.address);
    field("controller_base", self.controller_base);
    field("mac_prefix", self.mac_prefix);
    field("labels", self.labels);
    field("extra", self.extra);
  }
};

/// What is plugged into one port of a management switch. Switch and port identify it.
struct cable {
  static constexpr std::string_view table = "cable";

  std::string switch_xname;
  /// As the switch names it.
  std::string port;
  /// The xname at the other end, as a rule a controller's.
  std::string device;
  /// The xname that SLS gave to the port, if any.
  std::string connector;
  /// SLS properties that have no field here, kept for export.
  value extra;

  bool operator==(const cable&) const = default;
  static void fields(auto& self, auto&& field) {
    field("switch", self.switch_xname);
    field("port", self.port);
    field("device", self.device);
    field("connector", self.connector);
    field("extra", self.extra);
  }
};

struct network {
  static constexpr std::string_view table = "network";

  std::string name;
  /// In CIDR notation.
  std::vector<std::string> ranges;
  /// Controllers live here, so credentials may be sent to its addresses.
  bool management = false;
  std::optional<std::uint32_t> vlan;
  std::optional<std::uint32_t> mtu;
  /// SLS properties that have no field here, kept for export.
  value extra;

  bool operator==(const network&) const = default;
  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("ranges", self.ranges);
    field("management", self.management);
    field("vlan", self.vlan);
    field("mtu", self.mtu);
    field("extra", self.extra);
  }
};

/// Each list is in the natural order of its keys.
struct plan {
  std::vector<location> locations;
  std::vector<cable> cables;
  std::vector<network> networks;

  bool operator==(const plan&) const = default;
  static void fields(auto& self, auto&& field) {
    field("locations", self.locations);
    field("cables", self.cables);
    field("networks", self.networks);
  }
};

}  // namespace muster
