// The things in a simulated room. Each is known by an id from which its serial, MACs and key
// follow, so that it takes little memory and is the same in every run. An id of 0 means that it is
// absent.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/error.hpp"

namespace muster::sim {

using hardware_id = std::uint64_t;

/// Never 0.
hardware_id derive_id(hardware_id parent, std::string_view name);
std::string serial_of(hardware_id id);
std::string mac_of(hardware_id id);
std::string uuid_of(hardware_id id);

enum class bay_kind { cpu, gpu, dimm, drive, nic };

/// How many parts a node has beside its board.
struct node_shape {
  std::array<unsigned, 5> counts{2, 2, 12, 1, 2};
  /// Memory slots that are left empty, after the filled ones.
  unsigned spare_dimms = 4;

  /// Changes the counts that "cpus=2,gpus=0,dimms=8,spare-dimms=0,drives=1,nics=1" names.
  static result<node_shape> parse(std::string_view text);
  unsigned filled(bay_kind kind) const { return counts[static_cast<std::size_t>(kind)]; }
  unsigned bays(bay_kind kind) const {
    return filled(kind) + (kind == bay_kind::dimm ? spare_dimms : 0);
  }
  /// Where the bays of a kind start in `node::parts`.
  unsigned first(bay_kind kind) const;
};

struct loose_part {
  hardware_id id = 0;
};

/// What a node remembers of resets, and its faults in taking them.
struct power_control {
  /// By type.
  std::map<std::string, unsigned> resets;
  unsigned boots = 0;
  unsigned overrides = 0;
  std::string next_boot = "None";
  std::string booted_from = "None";
  /// Whether it will be on once the latest delayed reset has taken effect.
  std::optional<bool> coming;
  unsigned delayed_resets = 0;

  std::chrono::milliseconds delay{0};
  bool ignores_shutdown = false;
  bool loses_reply = false;

  /// What its meter shows while it is on.
  std::uint32_t watts = 350;
};

struct node {
  hardware_id id = 0;
  bool on = true;
  std::vector<loose_part> parts;
  power_control power;
};

struct subscription {
  std::string destination;
  std::string context;
};

/// A controller's board, with the nodes on it and all that it remembers.
struct card {
  hardware_id id = 0;
  std::vector<node> nodes;
  /// Raised to give it another key.
  unsigned certificates = 0;
  /// Empty while it is the factory's.
  std::string password;
  /// In an ordinary server, which comes with no address.
  bool uses_dhcp = false;
  std::string static_ip;
  /// Numbers its sessions, subscriptions and events.
  unsigned counter = 0;
  std::map<unsigned, std::string> session_tokens;
  std::map<unsigned, subscription> subscriptions;
};

/// That of its first adapter, or one of its own if it has none.
std::string boot_mac_of(const node& machine, const node_shape& shape);

node make_node(hardware_id id, const node_shape& shape);
card make_card(hardware_id id, std::size_t nodes, const node_shape& shape);

}  // namespace muster::sim
