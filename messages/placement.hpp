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
/// It goes when the hardware does.
struct placement_record {
  static constexpr std::string_view table = "placement";

  /// The controller's.
  std::string mac;
  /// It has no Redfish, so a planned address is reached over IPMI too.
  bool ipmi = false;
  /// Where it answers until it has taken its planned address.
  std::string interim_origin;
  /// The password that was handed to the discovery image, until the hub has logged in with it.
  std::optional<credential_record> first_login;
  /// What the discovery image found in the node, for whatever the controller does not list.
  inventory in_band;

  bool operator==(const placement_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("mac", self.mac);
    field("ipmi", self.ipmi);
    field("interim_origin", self.interim_origin);
    field("first_login", self.first_login);
    field("in_band", self.in_band);
  }
};

}  // namespace muster
