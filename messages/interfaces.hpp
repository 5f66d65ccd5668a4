// Ethernet interfaces that somebody has stated, beside those of the plan and the inventories.
#pragma once

#include <string>
#include <vector>

namespace muster {

struct interface_address {
  std::string ip;
  std::string network;

  bool operator==(const interface_address&) const = default;
  static void fields(auto& self, auto&& field) {
    field("ip", self.ip);
    field("network", self.network);
  }
};

/// Under its MAC.
struct interface_record {
  static constexpr std::string_view table = "interface";

  /// An xname, or empty while nobody knows where it is.
  std::string owner;
  std::string description;
  std::vector<interface_address> addresses;
  /// It has been deleted, and this inventory, which lists it, has not changed since.
  std::uint64_t hidden_in = 0;

  bool operator==(const interface_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("owner", self.owner);
    field("description", self.description);
    field("addresses", self.addresses);
    field("hidden_in", self.hidden_in);
  }
};

}  // namespace muster
