// What the discovery image and the hub say to each other, as JSON over HTTPS. The image repeats its
// whole report until it is told that all is done, so either side may restart at any time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/error.hpp"
#include "messages/inventory.hpp"

namespace muster {

inline constexpr std::string_view report_path = "/discovery/v1/report";
inline constexpr std::size_t max_report_bytes = 256 << 10;

/// One network port of a controller.
struct lan_port {
  std::string mac;
  /// Empty if it has none.
  std::string ip;

  bool operator==(const lan_port&) const = default;
  static void fields(auto& self, auto&& field) {
    field("mac", self.mac);
    field("ip", self.ip);
  }
};

struct machine_report {
  /// From the kernel's parameters.
  std::string mac;
  std::string ticket;
  /// Random, and the same for one run of the agent.
  std::string boot;
  std::vector<lan_port> controller_ports;
  /// The account whose password it would set.
  std::string user;
  inventory found;
  /// The `id` of the setup that it has carried out.
  std::string configured;
  /// What has gone wrong on the machine.
  std::string fault;
  /// The `summary` of the last verdict. The hub holds its answer for a while if that still stands.
  std::string knows;

  bool operator==(const machine_report&) const = default;
  static void fields(auto& self, auto&& field) {
    field("mac", self.mac);
    field("ticket", self.ticket);
    field("boot", self.boot);
    field("controller_ports", self.controller_ports);
    field("user", self.user);
    field("found", self.found);
    field("configured", self.configured);
    field("fault", self.fault);
    field("knows", self.knows);
  }
};

struct controller_setup {
  std::string id;
  /// Which of its ports.
  std::string mac;
  std::string password;
  /// ADDRESS/LENGTH, or empty for DHCP.
  std::string address;
  std::string gateway;

  bool operator==(const controller_setup&) const = default;
  static void fields(auto& self, auto&& field) {
    field("id", self.id);
    field("mac", self.mac);
    field("password", self.password);
    field("address", self.address);
    field("gateway", self.gateway);
  }
};

struct verdict {
  /// For the console: the step, the location and what is awaited.
  std::string summary;
  /// The hub has accepted the location, and this is to be done to the controller.
  std::optional<controller_setup> setup;
  bool done = false;
  bool power_off = false;

  static void fields(auto& self, auto&& field) {
    field("summary", self.summary);
    field("setup", self.setup);
    field("done", self.done);
    field("power_off", self.power_off);
  }
};

/// Brings all that it holds into normal form, and refuses what no machine would send.
result<machine_report> read_report(std::string_view json);

}  // namespace muster
