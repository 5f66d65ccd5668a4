// The stored records of power operations and locks. The hub carries out whatever operation is
// committed, so these are also the way in for other subsystems.
#pragma once

#include <map>
#include <optional>

#include "messages/power.hpp"
#include "messages/time.hpp"

namespace muster {

enum class power_action { on, off, cycle, reset, nmi, next_boot };
constexpr auto names_of(power_action /*tag*/) {
  return name_list("on", "off", "cycle", "reset", "nmi", "next-boot");
}

struct power_order {
  power_action action = power_action::on;
  /// Does not ask the operating system first. It overrides no lock.
  bool force = false;
  std::optional<boot_device> next_boot;
  std::uint64_t chunk = 0;
  std::uint64_t stagger_ms = 0;
  std::uint64_t grace_ms = 0;
  /// A reset turns on a node that is off.
  bool wakes = false;
  /// A node that ignores the shutdown is left running.
  bool never_forces = false;

  std::chrono::milliseconds stagger() const { return std::chrono::milliseconds{stagger_ms}; }
  std::chrono::milliseconds grace() const { return std::chrono::milliseconds{grace_ms}; }

  static void fields(auto& self, auto&& field) {
    field("action", self.action);
    field("force", self.force);
    field("next_boot", self.next_boot);
    field("chunk", self.chunk);
    field("stagger_ms", self.stagger_ms);
    field("grace_ms", self.grace_ms);
    field("wakes", self.wakes);
    field("never_forces", self.never_forces);
  }
};

/// Under the key "power".
struct power_ledger {
  static constexpr std::string_view table = "power_ledger";
  static constexpr std::string_view key = "power";

  std::uint64_t last = 0;
  /// The operations that have not finished, in order.
  std::vector<std::uint64_t> open;

  static void fields(auto& self, auto&& field) {
    field("last", self.last);
    field("open", self.open);
  }
};

/// Under its number.
struct power_operation {
  static constexpr std::string_view table = "power_operation";

  power_order order;
  /// The nodeset as it was given.
  std::string set;
  std::string by;
  timestamp requested;
  /// Why no further step is taken. Empty unless it is cancelled.
  std::string cancelled;
  bool finished = false;
  /// By node, the digest of the deputy key with which it gets past a reservation.
  std::map<std::string, std::string> deputies;

  static void fields(auto& self, auto&& field) {
    field("order", self.order);
    field("set", self.set);
    field("by", self.by);
    field("requested", self.requested);
    field("cancelled", self.cancelled);
    field("finished", self.finished);
    field("deputies", self.deputies);
  }
};

/// An operation's nodes, under its number. It never changes, so its version is the request's event.
struct power_schedule {
  static constexpr std::string_view table = "power_schedule";

  std::vector<std::vector<std::string>> chunks;
  /// Why, by node.
  std::map<std::string, std::string> refused;

  static void fields(auto& self, auto&& field) {
    field("chunks", self.chunks);
    field("refused", self.refused);
  }
};

/// `unconfirmed`: a signal may have reached the node, and nothing shows what it did.
enum class power_outcome { done, unchanged, refused, cancelled, failed, unconfirmed };
constexpr auto names_of(power_outcome /*tag*/) {
  return name_list("done", "unchanged", "refused", "cancelled", "failed", "unconfirmed");
}

/// One node's latest intent, and then its outcome, under "NUMBER/XNAME". While it holds an intent,
/// its version is that intent's event.
struct power_task {
  static constexpr std::string_view table = "power_task";

  /// Nothing while the intent is to set the boot device.
  std::optional<power_signal> signal;
  /// As it was before the signal.
  std::string boot_mark;
  timestamp time;

  std::optional<power_outcome> outcome;
  /// In an intent, what a good outcome is to say about the way there.
  std::string detail;
  /// As it was last read.
  std::optional<state> power;

  static void fields(auto& self, auto&& field) {
    field("signal", self.signal);
    field("boot_mark", self.boot_mark);
    field("time", self.time);
    field("outcome", self.outcome);
    field("detail", self.detail);
    field("state", self.power);
  }
};

/// Under the xname of a node, from an operation's start until the node's outcome.
struct power_claim {
  static constexpr std::string_view table = "power_claim";

  std::uint64_t operation = 0;

  static void fields(auto& self, auto&& field) { field("operation", self.operation); }
};

/// Under the xname of a node. A lock outlasts its location's stay in the plan.
struct lock_record {
  static constexpr std::string_view table = "lock";

  /// If false, a person has waived the grounds in `reason` on which the hub would lock the node.
  bool locked = false;
  std::string reason;
  std::string by;
  timestamp since;
  /// Of the node, by which its lock follows it through a move.
  std::string name;
  std::optional<std::uint32_t> nid;

  static void fields(auto& self, auto&& field) {
    field("locked", self.locked);
    field("reason", self.reason);
    field("by", self.by);
    field("since", self.since);
    field("name", self.name);
    field("nid", self.nid);
  }
};

/// Under an xname: one client's sole right to act on it. The hub removes one that has expired.
struct reservation_record {
  static constexpr std::string_view table = "reservation";

  /// Digests of the key that releases it, and of the one that its holder hands to others.
  std::string key;
  std::string deputy;
  std::string by;
  timestamp since;
  std::optional<timestamp> expires;

  static void fields(auto& self, auto&& field) {
    field("key", self.key);
    field("deputy", self.deputy);
    field("by", self.by);
    field("since", self.since);
    field("expires", self.expires);
  }
};

}  // namespace muster
