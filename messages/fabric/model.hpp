// A subnet as a sweep, a dump or the journal gives it.
#pragma once

#include <vector>

#include "messages/fabric/rates.hpp"
#include "messages/time.hpp"

namespace muster::fabric {

/// 64 bits, held as signed because the integers of records are. 0 is none.
using guid = std::int64_t;

/// "0x" and 16 digits.
std::string guid_text(guid id);
/// Hexadecimal, with or without "0x" and separators.
std::optional<guid> parse_guid(std::string_view text);

inline constexpr std::uint16_t last_unicast_lid = 0xbfff;
inline constexpr std::uint8_t no_route = 255;

constexpr bool is_usable(std::uint16_t lid) {
  return lid != 0 && lid <= last_unicast_lid;
}

/// A dump gives no states.
enum class port_state { unknown, down, init, armed, active };
constexpr auto names_of(port_state /*tag*/) {
  return name_list("unknown", "Down", "Init", "Armed", "Active");
}

struct port {
  std::uint8_t number = 0;
  /// Its own GUID and LIDs, except on a switch.
  guid id = 0;
  std::uint16_t lid = 0;
  std::uint8_t lmc = 0;
  port_state state = port_state::unknown;
  rate active;
  /// The best that both ends enable, or that this link has had.
  rate expected;
  /// The best that both ends support.
  rate ceiling;
  guid peer = 0;
  std::uint8_t peer_port = 0;
  /// The link to `peer` is remembered, and no longer there.
  bool missing = false;

  /// Of a sweep, and not stored. The counters are in the order of `counter_kinds`.
  std::vector<std::uint32_t> counters;
  std::optional<std::vector<std::uint16_t>> keys;
  /// Where a dump lists it.
  std::uint32_t line = 0;

  bool operator==(const port&) const = default;
  static void fields(auto& self, auto&& field) {
    field("number", self.number);
    field("guid", self.id);
    field("lid", self.lid);
    field("lmc", self.lmc);
    field("state", self.state);
    field("active", self.active);
    field("expected", self.expected);
    field("ceiling", self.ceiling);
    field("peer", self.peer);
    field("peer_port", self.peer_port);
    field("missing", self.missing);
    field("counters", self.counters);
    field("keys", self.keys);
  }
};

enum class device_kind { adapter, switch_, router };
constexpr auto names_of(device_kind /*tag*/) {
  return name_list("adapter", "switch", "router");
}

/// Stored under "SUBNET/GUID".
struct device {
  static constexpr std::string_view table = "fabric_device";

  guid id = 0;
  device_kind kind = device_kind::adapter;
  std::string description;
  guid system = 0;
  std::uint32_t vendor = 0;
  std::uint32_t model = 0;
  std::uint8_t port_count = 0;
  /// Of a switch.
  std::uint16_t lid = 0;
  std::uint8_t lmc = 0;
  /// By number. A port that is down is listed only by a sweep, or while its link is remembered.
  std::vector<port> ports;
  /// It has gone, and is kept for the links to it that are missing.
  bool absent = false;

  /// From a node-name-map.
  std::string alias;
  /// The site has named this switch as a top of its tree.
  bool is_root = false;
  /// Of an adapter: the name of its host, that host's xname if it is in the plan, and what has
  /// told.
  std::string host;
  std::string node;
  std::string tied_by;

  /// Of a switch: the exit port by destination LID. It is stored apart, as `route_record`.
  std::string routes;

  bool is_switch() const { return kind == device_kind::switch_; }
  /// The virtual adapter inside a switch, which is no host and has no cable.
  bool is_aggregation_node() const;
  bool is_host() const { return kind == device_kind::adapter && !is_aggregation_node(); }
  const port* port_at(std::uint8_t number) const;
  /// Adds it if need be.
  port& port_for(std::uint8_t number);

  bool operator==(const device&) const = default;
  static void fields(auto& self, auto&& field) {
    field("guid", self.id);
    field("kind", self.kind);
    field("description", self.description);
    field("system", self.system);
    field("vendor", self.vendor);
    field("model", self.model);
    field("port_count", self.port_count);
    field("lid", self.lid);
    field("lmc", self.lmc);
    field("ports", self.ports);
    field("absent", self.absent);
    field("alias", self.alias);
    field("root", self.is_root);
    field("host", self.host);
    field("node", self.node);
    field("tied_by", self.tied_by);
    field("routes", self.routes);
  }
};

/// Whether nobody has set it since the factory did.
bool is_factory_text(std::string_view description);
/// The first word, without a domain, if that can be a host's name. Else empty.
std::string host_in(std::string_view description);

enum class manager_state { inactive, discovering, standby, master };
constexpr auto names_of(manager_state /*tag*/) {
  return name_list("inactive", "discovering", "standby", "master");
}

struct manager {
  guid port_id = 0;
  guid device_id = 0;
  std::uint8_t priority = 0;
  manager_state state = manager_state::inactive;

  bool operator==(const manager&) const = default;
  static void fields(auto& self, auto&& field) {
    field("port", self.port_id);
    field("device", self.device_id);
    field("priority", self.priority);
    field("state", self.state);
  }
};

/// Where a scan got no answer: behind a port, if that is known.
struct dead_spot {
  guid device_id = 0;
  std::uint8_t number = 0;
  std::string detail;

  bool operator==(const dead_spot&) const = default;
  static void fields(auto& self, auto&& field) {
    field("device", self.device_id);
    field("port", self.number);
    field("detail", self.detail);
  }
};

/// All of a subnet but its devices. Stored under its name.
struct subnet_head {
  static constexpr std::string_view table = "fabric_subnet";

  /// The device from which it was scanned.
  guid origin = 0;
  /// Those that answer. Nothing for a dump.
  std::optional<std::vector<manager>> managers;
  std::optional<manager> last_master;
  /// A master that has stopped answering and been replaced, and when.
  std::optional<manager> failed_master;
  std::optional<timestamp> failed_over;
  std::vector<dead_spot> dead_spots;

  bool is_partial() const { return !dead_spots.empty(); }
  bool operator==(const subnet_head&) const = default;
  static void fields(auto& self, auto&& field) {
    field("origin", self.origin);
    field("managers", self.managers);
    field("last_master", self.last_master);
    field("failed_master", self.failed_master);
    field("failed_over", self.failed_over);
    field("dead_spots", self.dead_spots);
  }
};

/// What is wrong with a dump itself.
struct dump_fault {
  /// `rates` is for a link whose ends disagree, which is also a fault of the link.
  enum class kind { contradiction, duplicate_guid, rates, unreadable };

  kind what = kind::contradiction;
  std::uint32_t line = 0;
  std::string text;
};

struct subnet {
  std::string name;
  subnet_head head;
  /// By GUID.
  std::vector<device> devices;
  /// Of a dump.
  std::string file;
  std::vector<dump_fault> faults;

  const device* find(guid id) const;
  device* find(guid id);
  void sort();

  static void fields(auto& self, auto&& field) {
    field("head", self.head);
    field("devices", self.devices);
  }
};

}  // namespace muster::fabric
