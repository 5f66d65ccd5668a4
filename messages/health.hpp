// The stored records of agents and of health. A node without one has no agent, and is up.
#pragma once

#include <optional>

#include "messages/checks.hpp"
#include "messages/inventory.hpp"
#include "messages/time.hpp"

namespace muster {

/// Under the xname of a node.
struct identity_record {
  static constexpr std::string_view table = "identity";

  /// Empty once it is revoked. The node then gets none at boot either.
  std::string public_key;
  /// What the hub derives the secret key from. 0 for a key that the node has made at boot.
  std::uint64_t generation = 0;
  timestamp issued;

  static void fields(auto& self, auto&& field) {
    field("public_key", self.public_key);
    field("generation", self.generation);
    field("issued", self.issued);
  }
};

/// What the agent has last shown, under the xname of its node.
struct agent_record {
  static constexpr std::string_view table = "agent";

  /// Ready, Standby or Halt.
  state presence = state::standby;
  std::string boot_id;
  std::string version;
  /// This boot has yet to be checked.
  bool unchecked = false;

  bool operator==(const agent_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("presence", self.presence);
    field("boot_id", self.boot_id);
    field("version", self.version);
    field("unchecked", self.unchecked);
  }
};

/// The graver comes later.
enum class health_state { up, suspect, unavail, admindown };
constexpr auto names_of(health_state /*tag*/) {
  return name_list("up", "suspect", "unavail", "admindown");
}

/// The owners of the holds that the hub places by itself.
inline constexpr std::string_view checks_owner = "checks";
inline constexpr std::string_view repairs_owner = "remediation";
inline constexpr std::string_view scratch_owner = "scratch";

/// One owner's reason to keep a node out of service.
struct node_hold {
  std::string owner;
  health_state health = health_state::admindown;
  std::string reason;
  timestamp since;

  bool is_automatic() const {
    return owner == checks_owner || owner == repairs_owner || owner == scratch_owner;
  }
  bool operator==(const node_hold&) const = default;
  static void fields(auto& self, auto&& field) {
    field("owner", self.owner);
    field("health", self.health);
    field("reason", self.reason);
    field("since", self.since);
  }
};

/// Under the xname of a node.
struct health_record {
  static constexpr std::string_view table = "health";

  /// At most one for each owner.
  std::vector<node_hold> holds;
  /// The checks that did not pass when they last ran, with the values of their first failure.
  std::vector<check_result> failures;
  /// Every later run looks for their processes too, until all is well.
  std::vector<job_on_node> ended_jobs;
  /// The nodes of one round share their allowance of dumps.
  std::string round;
  std::optional<timestamp> suspect_until;
  /// The revision of the files that the ids of the failures refer to.
  std::uint64_t revision = 0;

  const node_hold* hold_of(std::string_view owner) const;
  /// The one that decides the node's health; among equals, a person's. Null for a node that is up.
  const node_hold* gravest() const;
  health_state health() const { return holds.empty() ? health_state::up : gravest()->health; }
  /// Whether a check fails whose action is more than Log.
  bool is_failing() const;

  /// Takes the place of the owner's earlier one, whose time it keeps if the health is the same.
  void place(node_hold hold);
  void release(std::string_view owner);

  bool operator==(const health_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("holds", self.holds);
    field("failures", self.failures);
    field("ended_jobs", self.ended_jobs);
    field("round", self.round);
    field("suspect_until", self.suspect_until);
    field("revision", self.revision);
  }
};

/// The check files that are in force, under the key "checks".
struct checks_record {
  static constexpr std::string_view table = "checks";
  static constexpr std::string_view key = "checks";

  std::uint64_t revision = 0;
  std::vector<check_file> files;
  /// Why the files as they are now were refused. Empty if they are in force.
  std::string refusal;

  bool operator==(const checks_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("revision", self.revision);
    field("files", self.files);
    field("refusal", self.refusal);
  }
};

/// How many dumps a round has asked for, under `health_record::round`.
struct dump_tally {
  static constexpr std::string_view table = "dump_tally";

  std::uint64_t dumps = 0;

  static void fields(auto& self, auto&& field) { field("dumps", self.dumps); }
};

}  // namespace muster
