// What a controller's actor is told, and what it asks for.
#pragma once

#include <chrono>
#include <memory>
#include <variant>

#include "actors/hardware/rules/visits.hpp"
#include "messages/controller_calls.hpp"

namespace muster::hardware {

/// What the plan says about one controller.
struct controller_plan {
  /// From its planned address, which makes any announced one irrelevant.
  std::string origin;
  /// From its cabinet's base address. It is tried only when somebody asks.
  std::string computed_origin;
  /// Its chassis controller, if that is in the plan.
  std::string chassis;
  std::vector<std::string> nodes;
  /// Its record no longer says where it was reached.
  bool is_forgotten = false;

  bool operator==(const controller_plan&) const = default;
  static void fields(auto& self, auto&& field) {
    field("origin", self.origin);
    field("computed_origin", self.computed_origin);
    field("chassis", self.chassis);
    field("nodes", self.nodes);
    field("is_forgotten", self.is_forgotten);
  }
};

struct timing {
  std::chrono::microseconds poll_interval = std::chrono::minutes{1};
  std::chrono::microseconds walk_interval = std::chrono::hours{1};
};

/// Who goes first when more controllers are due than may be visited at once.
enum class urgency { asked, routine, failing };
constexpr auto names_of(urgency /*tag*/) {
  return name_list("asked", "routine", "failing");
}

/// A reason to visit, which is answered once the visit's result is stored.
struct errand {
  enum class kind {
    rescan,
    rotate,
    /// One of its parts has been seen elsewhere.
    recheck,
    /// To a chassis controller: one of its blades is silent.
    read_slots,
    /// From its chassis controller.
    slot_absent,
    slot_present,
    /// The credentials have changed, so a refused login may work now.
    retry_login,
    /// As in `visit_request`.
    poll,
    unplugged,
    adopt,
  };

  kind what = kind::rescan;
  /// 0 if nobody waits for the answer.
  std::uint64_t id = 0;
  /// The token's name, if a person asked.
  std::string by;
  /// For `adopt`.
  std::vector<std::string> origins;

  static void fields(auto& self, auto&& field) {
    field("what", self.what);
    field("id", self.id);
    field("by", self.by);
    field("origins", self.origins);
  }
};
constexpr auto names_of(errand::kind /*tag*/) {
  return name_list("rescan", "rotate", "recheck", "read_slots", "slot_absent", "slot_present",
                   "retry_login", "poll", "unplugged", "adopt");
}

/// The supervisor lets the controller make one visit.
struct turn {};

/// The answers to the requests below, in their order.
struct access_decided {
  result<access> granted;
};
struct contacted {
  std::expected<redfish::certificate, failure> shown;
};
struct observed {
  std::expected<observation, failure> seen;
};
struct visit_recorded {
  result<recorded_visit> stored;
  sequence cause = 0;
};
struct rotation_ended {
  result<> outcome;
};
struct subscribed {};

/// A node's actor has stored its news, or never will.
struct node_answer {
  std::string node;
  result<rechecks> stored;
};

using controller_input =
    std::variant<turn, errand, controller_hint, controller_plan, access_decided, contacted,
                 observed, visit_recorded, rotation_ended, subscribed, node_answer>;

/// Requests to the store and to the device. Each gets exactly one answer.
struct ask_access {
  std::string origin;
  std::optional<redfish::certificate> shown;
};
struct ask_contact {
  redfish::target to;
};
struct ask_observation {
  redfish::target to;
  /// Empty for a walk.
  std::vector<poll_source> poll;
};
struct ask_record {
  std::shared_ptr<const visit_outcome> outcome;
};
struct ask_rotation {
  redfish::target to;
  std::string user;
  std::string by;
};
struct ask_subscription {
  redfish::target to;
  std::string event_service;
};

using controller_request = std::variant<ask_access, ask_contact, ask_observation, ask_record,
                                        ask_rotation, ask_subscription>;

/// To the supervisor: pass this on to a node's actor.
struct tell_node {
  std::string node;
  holder_news news;
};

/// To the supervisor: when the next turn is wanted, if at all. It replaces any earlier wish.
struct wish {
  std::optional<instant> when;
  urgency level = urgency::routine;
  bool ends_turn = false;
};

/// To the supervisor: errands are done, and have led to others, for which their askers wait too.
struct visit_report {
  std::vector<std::pair<std::uint64_t, visit_result>> done;
  /// For every controller at or inside the location.
  std::vector<std::pair<std::string, errand::kind>> follow_ups;
};

using controller_notice = std::variant<tell_node, wish, visit_report>;
using controller_effect = std::variant<controller_request, controller_notice>;

}  // namespace muster::hardware
