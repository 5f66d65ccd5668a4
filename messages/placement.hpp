// How an ordinary server, which cannot tell where it is, is tied to a location.
#pragma once

#include <optional>
#include <string>

#include "messages/access.hpp"
#include "messages/inventory.hpp"

namespace muster {

/// An address that DHCP has given out.
struct lease {
  std::string mac;
  std::string ip;

  auto operator<=>(const lease&) const = default;
};

/// The controller that a switch port has shown to be at a location, under that location's xname.
/// It stays while the hardware is absent, in case that comes back.
struct placement_record {
  static constexpr std::string_view table = "placement";

  /// The controller's.
  std::string mac;
  /// Where it answers, unless that is where the plan says: at a leased address, or over IPMI.
  std::string origin;
  /// The password that was handed to the discovery image, until the hub has logged in with it.
  std::optional<credential_record> first_login;
  /// What the discovery image found in the node, for whatever the controller does not list.
  inventory in_band;
  /// Of that node, as the controller tells it.
  std::string serial;

  bool operator==(const placement_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("mac", self.mac);
    field("origin", self.origin);
    field("first_login", self.first_login);
    field("in_band", self.in_band);
    field("serial", self.serial);
  }
};

}  // namespace muster
