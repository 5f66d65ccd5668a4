// What a switch told us, in terms that know no protocol. A half-failed reading is still a result,
// with its problems attached. All text in it comes from the device.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "messages/names_of.hpp"

namespace muster {

/// One MAC may be listed several times: on other ports, or in other VLANs.
struct learned_mac {
  std::string mac;
  /// The switch's own name for the port.
  std::string port;
  std::optional<std::uint16_t> vlan;

  bool operator==(const learned_mac&) const = default;

  static void fields(auto& self, auto&& field) {
    field("mac", self.mac);
    field("port", self.port);
    field("vlan", self.vlan);
  }
};

/// `disabled` is a port that was shut down in the switch's configuration.
enum class link_state { unknown, up, down, disabled };
constexpr auto names_of(link_state /*tag*/) {
  return name_list("unknown", "up", "down", "disabled");
}

struct switch_port {
  std::string name;
  /// The interface's number, by which a link trap names it.
  std::uint32_t index = 0;
  link_state link = link_state::unknown;
  std::optional<std::uint32_t> mtu;
  /// What an administrator wrote about it.
  std::string description;

  bool operator==(const switch_port&) const = default;

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("index", self.index);
    field("link", self.link);
    field("mtu", self.mtu);
    field("description", self.description);
  }
};

/// What the device at the other end of a cable says of itself by LLDP.
struct switch_neighbour {
  /// Of the switch that was read. Empty if it cannot be named.
  std::string port;
  std::string system_name;
  /// A MAC, an IP address or a name, as is `remote_port`.
  std::string chassis;
  std::string remote_port;
  std::string remote_description;

  bool operator==(const switch_neighbour&) const = default;

  static void fields(auto& self, auto&& field) {
    field("port", self.port);
    field("system_name", self.system_name);
    field("chassis", self.chassis);
    field("remote_port", self.remote_port);
    field("remote_description", self.remote_description);
  }
};

struct switch_reading {
  std::string system_name;
  /// In hex; empty over SNMPv2c. Two switches with one id have a cloned configuration.
  std::string engine_id;
  /// Sorted by port, MAC and VLAN. Uplinks are included.
  std::vector<learned_mac> macs;
  /// Every interface that has a name, by index.
  std::vector<switch_port> ports;
  std::vector<switch_neighbour> neighbours;
  /// A table was not read to its end, so what this reading lacks may still be there.
  bool partial = false;
  /// Why it is partial, and what had to be left out. The same fault gives the same text.
  std::vector<std::string> problems;

  bool operator==(const switch_reading&) const = default;

  static void fields(auto& self, auto&& field) {
    field("system_name", self.system_name);
    field("engine_id", self.engine_id);
    field("macs", self.macs);
    field("ports", self.ports);
    field("neighbours", self.neighbours);
    field("partial", self.partial);
    field("problems", self.problems);
  }
};

}  // namespace muster
