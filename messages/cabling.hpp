// The stored records of switches, and of machines that are being discovered through them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/hardware.hpp"
#include "messages/switch_reading.hpp"

namespace muster {

struct port_record {
  /// The switch's own.
  std::string name;
  link_state link = link_state::unknown;
  std::optional<std::uint32_t> mtu;
  /// Sorted. One that ages out stays, until the link goes down, it shows on another port, or a new
  /// one shows on this one. An uplink has none.
  std::vector<std::string> macs;
  /// It leads to another switch.
  bool uplink = false;
  /// From LLDP.
  std::string neighbour;
  std::string neighbour_port;

  bool operator==(const port_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("link", self.link);
    field("mtu", self.mtu);
    field("macs", self.macs);
    field("uplink", self.uplink);
    field("neighbour", self.neighbour);
    field("neighbour_port", self.neighbour_port);
  }
};

struct switch_record {
  static constexpr std::string_view table = "switch";

  reach status = reach::unseen;
  /// Why it is not reachable.
  std::string reason;
  std::string system_name;
  /// What the last reading lacks.
  std::vector<std::string> problems;
  /// As last known, also while it is out of reach.
  std::vector<port_record> ports;

  bool operator==(const switch_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("status", self.status);
    field("reason", self.reason);
    field("system_name", self.system_name);
    field("problems", self.problems);
    field("ports", self.ports);
  }
};

/// Under the xname of its scope, where s0 is the default. Without a user it is for SNMPv2c, and
/// the password is the community.
struct snmp_login_record {
  static constexpr std::string_view table = "snmp_login";

  std::string user;
  std::string auth;
  std::string privacy;
  std::string context;
  std::string sealed_password;
  std::string sealed_privacy_password;

  static void fields(auto& self, auto&& field) {
    field("user", self.user);
    field("auth", self.auth);
    field("priv", self.privacy);
    field("context", self.context);
    field("password", self.sealed_password);
    field("priv_password", self.sealed_privacy_password);
  }
};

enum class arrival_step { locating, conflict, configuring, confirming, rotating, done };
constexpr auto names_of(arrival_step /*tag*/) {
  return name_list("locating", "conflict", "configuring", "confirming", "rotating", "done");
}

/// A machine that runs the discovery image, under the MAC that it booted from; or a controller that
/// has taken a lease, under its own.
struct arrival_record {
  static constexpr std::string_view table = "arrival";

  arrival_step step = arrival_step::locating;
  /// What it waits for, or why it is stuck.
  std::string reason;
  std::string ip;
  std::string serial;
  /// Tells one run of the discovery image from the next. Empty for a lease.
  std::string boot;
  /// These are known once it is located.
  std::string controller;
  std::string controller_mac;
  std::string port;
  /// An operator has said that the location is this machine's.
  bool accepted = false;
  /// Its controller is new to the location, so a factory password is changed.
  bool is_new = false;
  /// What was handed to this run of the discovery image, if anything.
  std::string sealed_password;

  bool operator==(const arrival_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("step", self.step);
    field("reason", self.reason);
    field("ip", self.ip);
    field("serial", self.serial);
    field("boot", self.boot);
    field("controller", self.controller);
    field("controller_mac", self.controller_mac);
    field("port", self.port);
    field("accepted", self.accepted);
    field("is_new", self.is_new);
    field("password", self.sealed_password);
  }
};

/// Under a controller's MAC: where it was placed last. That location's placement has the last word.
struct placed_mac_record {
  static constexpr std::string_view table = "placed_mac";

  std::string controller;

  static void fields(auto& self, auto&& field) { field("controller", self.controller); }
};

}  // namespace muster
