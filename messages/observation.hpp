// What a controller told us, in terms that know no protocol. A half-failed walk is still an
// observation, with its gaps and problems attached.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "messages/inventory.hpp"

namespace muster {

/// What one node, or the controller itself, holds.
struct observed_contents {
  inventory found;
  /// Kinds of which `found` may lack a part that is there: a read failed, or the node is off or
  /// starting and lists none.
  std::vector<part_kind> incomplete;
  bool interfaces_incomplete = false;
  bool firmware_incomplete = false;

  bool operator==(const observed_contents&) const = default;
  static void fields(auto& self, auto&& field) {
    field("found", self.found);
    field("incomplete", self.incomplete);
    field("interfaces_incomplete", self.interfaces_incomplete);
    field("firmware_incomplete", self.firmware_incomplete);
  }
};

struct observed_node {
  /// The N of the node's xname. A listed system that cannot be read keeps its number, and is left
  /// out.
  std::uint32_t ordinal = 0;
  /// The controller's own id for it. From a walk only.
  std::string id;
  /// Empty if the controller lists the system as absent.
  state power = state::empty;
  flag health = flag::ok;
  /// From a walk only.
  observed_contents contents;
  /// The serial of the node's own board, from a poll too, so that a poll notices a replacement.
  std::string serial;
  /// What it draws. From a poll only, and only if its meter was asked.
  std::optional<std::uint32_t> watts;

  static void fields(auto& self, auto&& field) {
    field("ordinal", self.ordinal);
    field("id", self.id);
    field("power", self.power);
    field("health", self.health);
    field("contents", self.contents);
    field("serial", self.serial);
    field("watts", self.watts);
  }
};

/// A chassis controller's word on one blade slot.
struct observed_slot {
  /// What follows the chassis's xname: "s3" or "r1".
  std::string location;
  bool present = false;

  static void fields(auto& self, auto&& field) {
    field("location", self.location);
    field("present", self.present);
  }
};

/// A resource that a poll reads again.
struct poll_source {
  std::string path;
  /// "n0" for a node, or the location of a slot.
  std::string location;
  /// It tells what the node draws, and is left out while nobody wants to know.
  bool is_meter = false;

  static void fields(auto& self, auto&& field) {
    field("path", self.path);
    field("location", self.location);
    field("is_meter", self.is_meter);
  }
};

/// What a node drew at one poll.
struct power_sample {
  std::string node;
  std::uint32_t watts = 0;
  bool is_on = false;
};

/// Why a controller gave no observation at all.
enum class failure_kind { unreachable, certificate, login, bad_reply };
constexpr auto names_of(failure_kind /*tag*/) {
  return name_list("unreachable", "certificate", "login", "bad_reply");
}

struct failure {
  failure_kind kind = failure_kind::unreachable;
  /// The same fault gives the same text: it holds no times and no counts of bytes.
  std::string reason;

  static void fields(auto& self, auto&& field) {
    field("kind", self.kind);
    field("reason", self.reason);
  }
};

struct observation {
  std::vector<observed_node> nodes;
  /// The controller may have a node that `nodes` lacks.
  bool nodes_incomplete = false;
  std::vector<observed_slot> slots;
  /// The controller's own board, its enclosure and the power supplies. From a walk only.
  observed_contents own;
  /// From a walk only.
  std::vector<poll_source> poll_sources;
  /// Where to subscribe to the controller's events; empty if it offers none. From a walk only.
  std::string event_service;
  /// "PATH: CAUSE" for each resource that could not be read, sorted. The same fault gives the same
  /// text.
  std::vector<std::string> problems;
  /// Which of the offered logins worked.
  std::optional<std::size_t> login;

  static void fields(auto& self, auto&& field) {
    field("nodes", self.nodes);
    field("nodes_incomplete", self.nodes_incomplete);
    field("slots", self.slots);
    field("own", self.own);
    field("poll_sources", self.poll_sources);
    field("event_service", self.event_service);
    field("problems", self.problems);
    field("login", self.login);
  }
};

/// A controller says that it is there, or that it leaves. Nothing in it is authenticated.
struct announcement {
  bool alive = true;
  /// The IP address that the datagram came from.
  std::string source;
  /// The host and port of the announced service root; no brackets or zone. A byebye may have none.
  std::string host;
  std::uint16_t port = 0;
  bool https = true;
  /// The interface on which a link-local address was heard.
  std::string zone;
  /// In lower case; empty if missing or a placeholder.
  std::string uuid;
  std::uint32_t max_age_seconds = 0;
  /// What is wrong with it, if it is about Redfish and cannot be used.
  std::string fault;
};

struct login {
  std::string user;
  std::string password;

  bool operator==(const login&) const = default;

  static void fields(auto& self, auto&& field) {
    field("user", self.user);
    field("password", self.password);
  }
};

}  // namespace muster
