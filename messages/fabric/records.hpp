// What is stored about a fabric beside its subnets: findings, planned cables and partitions.
#pragma once

#include <map>

#include "messages/fabric/model.hpp"

namespace muster::fabric {

/// The owner of the holds on nodes whose link is bad.
inline constexpr std::string_view hold_owner = "fabric";

enum class problem {
  degraded,
  flapping,
  stuck_in_init,
  missing,
  errors,
  drops,
  saturated,
  miscabled,
  unplanned,
  cable_too_long,
  duplicate_guid,
  duplicate_lid,
  duplicate_description,
  no_lid,
  unnamed,
  uneven_uplinks,
  host_on_spine,
  stray_link,
  no_master,
  two_masters,
  no_standby,
  failover,
  rogue_manager,
  unreachable,
  imbalance,
  credit_loop,
  partition,
  partial,
  contradiction,
  widespread,
};
constexpr auto names_of(problem /*tag*/) {
  return name_list("degraded", "flapping", "stuck_in_init", "missing", "errors", "drops",
                   "saturated", "miscabled", "unplanned", "cable_too_long", "duplicate_guid",
                   "duplicate_lid", "duplicate_description", "no_lid", "unnamed", "uneven_uplinks",
                   "host_on_spine", "stray_link", "no_master", "two_masters", "no_standby",
                   "failover", "rogue_manager", "unreachable", "imbalance", "credit_loop",
                   "partition", "partial", "contradiction", "widespread");
}

/// The graver comes first.
enum class severity { error, warning, notice };
constexpr auto names_of(severity /*tag*/) {
  return name_list("error", "warning", "notice");
}

severity severity_of(problem kind);
/// Whether it makes a link bad, and so keeps the link's host out of service.
constexpr bool spoils_link(problem kind) {
  return kind <= problem::errors;
}

/// Stored under `key()` while it is open.
struct finding {
  static constexpr std::string_view table = "fabric_finding";

  problem kind = problem::degraded;
  /// "GUID:PORT" for a link, a GUID for a device, or else what it is about within the subnet.
  std::string subject;
  std::string text;
  /// The hosts at the ends of a link: by xname if they are in the plan.
  std::vector<std::string> nodes;
  std::string subnet;
  std::optional<timestamp> since;

  std::string key() const { return fmt::format("{}/{}/{}", subnet, name_of(kind), subject); }
  bool operator==(const finding&) const = default;
  static void fields(auto& self, auto&& field) {
    field("kind", self.kind);
    field("subject", self.subject);
    field("text", self.text);
    field("nodes", self.nodes);
    field("subnet", self.subnet);
    field("since", self.since);
  }
};

using findings = std::vector<finding>;

/// The gravest first.
void sort_findings(findings& all);

/// A switch's forwarding table, under the key of its device.
struct route_record {
  static constexpr std::string_view table = "fabric_routes";

  std::string exits;

  static void fields(auto& self, auto&& field) { field("exits", self.exits); }
};

struct planned_end {
  /// The GUID counts while that device is there, and else the name, so that one may be replaced.
  std::string name;
  guid id = 0;
  std::uint8_t number = 0;

  bool operator==(const planned_end&) const = default;
  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("guid", self.id);
    field("port", self.number);
  }
};

struct planned_cable {
  planned_end a;
  planned_end b;
  rate wanted;
  medium kind = medium::unknown;
  std::uint32_t length_cm = 0;
  std::string subnet;

  bool operator==(const planned_cable&) const = default;
  static void fields(auto& self, auto&& field) {
    field("a", self.a);
    field("b", self.b);
    field("rate", self.wanted);
    field("medium", self.kind);
    field("length_cm", self.length_cm);
    field("subnet", self.subnet);
  }
};

/// Under the name of a subnet.
struct cable_plan {
  static constexpr std::string_view table = "fabric_plan";

  std::vector<planned_cable> cables;

  static void fields(auto& self, auto&& field) { field("cables", self.cables); }
};

inline constexpr std::uint16_t default_key = 0x7fff;
inline constexpr std::uint16_t full_member_bit = 0x8000;

/// Under its name. It spans all subnets.
struct partition {
  static constexpr std::string_view table = "fabric_partition";

  std::string name;
  std::uint16_t key = 0;
  bool ipoib = false;
  /// Whether it is a full member, by xname.
  std::map<std::string, bool> members;

  bool operator==(const partition&) const = default;
  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("key", self.key);
    field("ipoib", self.ipoib);
    field("members", self.members);
  }
};

}  // namespace muster::fabric
