// The stored records of nodes, controllers and parts. A location without one is Empty.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/observation.hpp"

namespace muster {

struct node_record {
  static constexpr std::string_view table = "node";

  state power = state::empty;
  flag health = flag::ok;
  /// Of the node's own board.
  std::string serial;
  std::string model;

  bool operator==(const node_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("state", self.power);
    field("flag", self.health);
    field("serial", self.serial);
    field("model", self.model);
  }
};

/// How the last visit to a controller went.
enum class reach { unseen, reachable, unreachable, untrusted, refused, faulty, absent };
constexpr auto names_of(reach /*tag*/) {
  return name_list("unseen", "reachable", "unreachable", "untrusted", "refused", "faulty",
                   "absent");
}

/// Where a login comes from. `next` is a rotation's password until the controller has confirmed it.
enum class login_source { none, own, next, site, factory };
constexpr auto names_of(login_source /*tag*/) {
  return name_list("none", "own", "next", "site", "factory");
}

struct controller_record {
  static constexpr std::string_view table = "controller";

  reach status = reach::unseen;
  /// Why it is not reachable.
  std::string reason;
  /// Where it was last visited.
  std::string origin;
  std::string pin;
  /// An unknown key that it has shown, which waits for an operator.
  std::string offered_pin;
  /// The login that worked last.
  login_source login = login_source::none;
  /// What the last walk could not read.
  std::vector<std::string> problems;
  /// Nodes that it has and the plan lacks.
  std::vector<std::string> unplanned;
  /// Its ids for its nodes, by their numbers, if it has several.
  std::vector<std::string> node_ids;

  bool operator==(const controller_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("status", self.status);
    field("reason", self.reason);
    field("origin", self.origin);
    field("pin", self.pin);
    field("offered_pin", self.offered_pin);
    field("login", self.login);
    field("problems", self.problems);
    field("unplanned", self.unplanned);
    field("node_ids", self.node_ids);
  }
};

/// One place where a part is, or the place where it was last.
struct sighting {
  part_kind kind = part_kind::node;
  /// Maker and part number in a normal form, which tell parts with one serial apart.
  std::string maker;
  std::string part_number;
  std::string location;
  bool gone = false;
  /// Where the part was still on record when it appeared here. Its removal there is a move.
  std::string claimed_from;

  static void fields(auto& self, auto&& field) {
    field("kind", self.kind);
    field("maker", self.maker);
    field("part_number", self.part_number);
    field("location", self.location);
    field("gone", self.gone);
    field("claimed_from", self.claimed_from);
  }
};

/// The parts that bear one serial, under `serial_key`.
struct serial_record {
  static constexpr std::string_view table = "serial";
  static constexpr std::size_t max_sightings = 16;

  std::vector<sighting> sightings;
  /// More than `max_sightings` parts bore the serial at once. It identifies nothing from then on.
  bool crowded = false;

  static void fields(auto& self, auto&& field) {
    field("sightings", self.sightings);
    field("crowded", self.crowded);
  }
};

inline std::string serial_key(std::string_view serial) {
  return printable(to_lower(trim(serial)));
}

enum class change_kind { addition, replacement, removal };
constexpr auto names_of(change_kind /*tag*/) {
  return name_list("addition", "replacement", "removal");
}

/// A change to a holder that waits for approval.
struct pending_change {
  static constexpr std::string_view table = "pending";

  change_kind kind = change_kind::addition;
  std::string summary;
  /// What the holder has now; nothing if it is gone.
  std::optional<observed_contents> contents;
  state power = state::empty;
  flag health = flag::ok;

  bool operator==(const pending_change&) const = default;
  static void fields(auto& self, auto&& field) {
    field("kind", self.kind);
    field("summary", self.summary);
    field("contents", self.contents);
    field("state", self.power);
    field("flag", self.health);
  }
};

/// Hardware that announced itself and was not adopted, under its address.
struct unexpected_record {
  static constexpr std::string_view table = "unexpected";

  std::string source;
  std::string host;
  std::uint16_t port = 0;
  bool plain_http = false;
  std::string zone;
  std::string uuid;
  std::string fault;
  std::string reason;
  /// The planned controller that it seems to come from, if any.
  std::string claims;

  bool operator==(const unexpected_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("source", self.source);
    field("host", self.host);
    field("port", self.port);
    field("plain_http", self.plain_http);
    field("zone", self.zone);
    field("uuid", self.uuid);
    field("fault", self.fault);
    field("reason", self.reason);
    field("claims", self.claims);
  }
};

/// The members that were put into a group by command, as xnames. The plan may name more.
struct group_record {
  static constexpr std::string_view table = "group";

  std::vector<std::string> members;

  static void fields(auto& self, auto&& field) { field("members", self.members); }
};

/// Counts the changes to the plan, under the key "plan".
struct revision_record {
  static constexpr std::string_view table = "revision";

  std::uint64_t number = 0;

  static void fields(auto& self, auto&& field) { field("number", self.number); }
};

/// Unauthenticated news of a planned controller. It is a reason to look, and never a fact.
struct controller_hint {
  enum class kind { announced, left, changed };

  std::string xname;
  kind what = kind::announced;
  /// For `announced`: an origin to which the plan lets credentials go. Empty for the planned one.
  std::string origin;

  bool operator==(const controller_hint&) const = default;
};

}  // namespace muster
