// A node's network adapters, as its kernel shows them to the agent.
#pragma once

#include <string>
#include <vector>

namespace muster {

inline constexpr std::size_t max_host_adapters = 256;
inline constexpr std::size_t max_adapter_text_bytes = 128;

/// One port. It has nothing that changes by itself.
struct host_adapter {
  /// "mlx5_0:1", or "eth0".
  std::string name;
  /// InfiniBand, Omni-Path or Ethernet.
  std::string kind;
  /// A port's GUID, or a MAC.
  std::string address;
  std::string node_guid;
  std::string model;
  std::string driver;
  std::string firmware;

  bool operator==(const host_adapter&) const = default;
  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("kind", self.kind);
    field("address", self.address);
    field("node_guid", self.node_guid);
    field("model", self.model);
    field("driver", self.driver);
    field("firmware", self.firmware);
  }
};

/// Stored under the xname of a node.
struct host_adapters {
  static constexpr std::string_view table = "host_adapters";

  std::vector<host_adapter> ports;

  bool operator==(const host_adapters&) const = default;
  static void fields(auto& self, auto&& field) { field("ports", self.ports); }
};

}  // namespace muster
