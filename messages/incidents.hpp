// The stored records of failures, and of the incidents that they are grouped into.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/names_of.hpp"
#include "messages/time.hpp"

namespace muster {

/// `silent` is the agent, and `unreachable` the controller. A `dark` node has lost both, or has
/// gone off by itself.
enum class symptom { unreachable, silent, checks, dark };
constexpr auto names_of(symptom /*tag*/) {
  return name_list("unreachable", "silent", "checks", "dark");
}

/// A node's latest failure, under its xname. Its earlier ones are the record's earlier versions.
struct failure_record {
  static constexpr std::string_view table = "failure";

  timestamp since;
  symptom sign = symptom::checks;
  std::string detail;
  /// 0 while nothing explains it.
  std::uint64_t incident = 0;
  bool has_ended = false;

  static void fields(auto& self, auto&& field) {
    field("since", self.since);
    field("symptom", self.sign);
    field("detail", self.detail);
    field("incident", self.incident);
    field("ended", self.has_ended);
  }
};

/// `machine` is for a large share of all nodes, with nothing narrower in common.
enum class cause_kind { layout, job, firmware, part, machine };
constexpr auto names_of(cause_kind /*tag*/) {
  return name_list("layout", "job", "firmware", "part", "machine");
}

/// What some nodes have in common.
struct shared_cause {
  cause_kind kind = cause_kind::machine;
  std::string layout;
  /// An entity's type, a firmware's component, or a kind of part.
  std::string type;
  /// An entity's name, a job's id, a version, or a part number.
  std::string name;

  bool operator==(const shared_cause&) const = default;
  static void fields(auto& self, auto&& field) {
    field("kind", self.kind);
    field("layout", self.layout);
    field("type", self.type);
    field("name", self.name);
  }
};

/// "Feed pdu3 (power)", "job 17".
std::string to_string(const shared_cause& cause);

/// The first two are open. `merged` is for one whose failures another explains better, or none.
enum class incident_status { open, acknowledged, recovered, closed, merged };
constexpr auto names_of(incident_status /*tag*/) {
  return name_list("open", "acknowledged", "recovered", "closed", "merged");
}

/// Under `number_key`.
struct incident_record {
  static constexpr std::string_view table = "incident";

  shared_cause cause;
  /// Others with the very same nodes.
  std::vector<shared_cause> alternatives;
  /// How many nodes share the cause.
  std::uint64_t members = 0;
  /// A nodeset of the xnames of those that have failed.
  std::string nodes;
  bool suspends_reboots = false;
  timestamp began;
  timestamp last_failure;

  incident_status status = incident_status::open;
  std::optional<timestamp> ended;
  /// Who has acknowledged or closed it, and what they said.
  std::string by;
  std::string note;

  bool is_open() const { return status <= incident_status::acknowledged; }
  bool operator==(const incident_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("cause", self.cause);
    field("alternatives", self.alternatives);
    field("members", self.members);
    field("nodes", self.nodes);
    field("suspends_reboots", self.suspends_reboots);
    field("began", self.began);
    field("last_failure", self.last_failure);
    field("status", self.status);
    field("ended", self.ended);
    field("by", self.by);
    field("note", self.note);
  }
};

/// There while the incident is open, under the same key.
struct open_incident {
  static constexpr std::string_view table = "open_incident";

  bool suspends_reboots = false;

  static void fields(auto& self, auto&& field) { field("suspends_reboots", self.suspends_reboots); }
};

}  // namespace muster
