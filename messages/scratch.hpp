// A job's scratch file system: what the journal holds of it, and what the hub and the agents say
// about it. An order is the same for all nodes, and each finds its own role in the plan.
#pragma once

#include <map>

#include "messages/scratch_spec.hpp"
#include "messages/time.hpp"

namespace muster {

/// Each file system has so many ports, from `scratch_plan::port`.
inline constexpr unsigned scratch_ports = 16;

/// A job's id is used again, and a generation is not.
struct scratch_id {
  std::string job;
  std::uint64_t generation = 0;

  auto operator<=>(const scratch_id&) const = default;
  static void fields(auto& self, auto&& field) {
    field("job", self.job);
    field("generation", self.generation);
  }
};

/// A job id that can also name a directory.
bool is_scratch_job(std::string_view id);

/// IPv4 addresses that follow each other, so that an order need not grow with the job.
struct address_run {
  std::string first;
  /// How many come after it.
  std::uint32_t more = 0;

  static void fields(auto& self, auto&& field) {
    field("first", self.first);
    field("more", self.more);
  }
};

std::vector<address_run> fold_addresses(const std::vector<std::string>& addresses);
/// Fails unless they are `count` IP addresses.
result<std::vector<std::string>> unfold_addresses(const std::vector<address_run>& runs,
                                                  std::size_t count);

/// The names of a folded nodeset, in its order. None for a text that is no such set.
std::vector<std::string> unfold(std::string_view folded);

struct scratch_plan {
  scratch_id id;
  std::uint32_t uid = 0;
  /// Nothing for the user's own group.
  std::optional<std::uint32_t> gid;
  scratch_backend backend = scratch_backend::glusterfs;
  /// With the site's defaults.
  std::string spec;
  std::string mount;
  /// Nodesets of xnames. All nodes are clients.
  std::string nodes;
  std::string management;
  std::string metadata;
  std::string storage;
  std::uint16_t port = 0;
  /// Of `nodes`, in their order, once they have been checked.
  std::vector<address_run> addresses;

  static void fields(auto& self, auto&& field) {
    field("id", self.id);
    field("uid", self.uid);
    field("gid", self.gid);
    field("backend", self.backend);
    field("spec", self.spec);
    field("mount", self.mount);
    field("nodes", self.nodes);
    field("management", self.management);
    field("metadata", self.metadata);
    field("storage", self.storage);
    field("port", self.port);
    field("addresses", self.addresses);
  }
};

/// In the order in which they run. `check` changes nothing on a node, and `clean` removes whatever
/// the others have made, so every phase may be ordered twice.
enum class scratch_phase {
  check,
  management,
  servers,
  targets,
  helper,
  mount,
  tune,
  stage_in,
  stage_out,
  unmount,
  clean
};
constexpr auto names_of(scratch_phase /*tag*/) {
  return name_list("check", "management", "servers", "targets", "helper", "mount", "tune",
                   "stage-in", "stage-out", "unmount", "clean");
}

/// `kept` follows a failed stage-out. The last two are the ends.
enum class scratch_state { roles, starting, ready, stopping, kept, cleaning, gone, failed };
constexpr auto names_of(scratch_state /*tag*/) {
  return name_list("roles", "starting", "ready", "stopping", "kept", "cleaning", "gone", "failed");
}

/// Under the job's id, until the file system has ended.
struct scratch_record {
  static constexpr std::string_view table = "scratch";

  scratch_plan plan;
  scratch_state state = scratch_state::roles;
  /// The phase that is ordered, the number of that order, and who stages data in it.
  scratch_phase phase = scratch_phase::check;
  std::uint64_t order = 0;
  std::string workers;
  /// The key of the job's run, and the scheduler's count of restarts, if a prolog has asked.
  std::string run;
  std::uint32_t attempt = 0;
  timestamp since;
  std::optional<timestamp> kept_until;
  /// The start has failed or was cancelled.
  bool failed = false;
  std::string reason;
  /// By node: why it has failed the start or the clean-up, and what it has lost while the job ran.
  std::map<std::string, std::string> faults;
  std::map<std::string, std::string> lost;
  /// The nodes that have not cleaned up by the end.
  std::string owing;

  bool has_ended() const { return state >= scratch_state::gone; }
  static void fields(auto& self, auto&& field) {
    field("plan", self.plan);
    field("state", self.state);
    field("phase", self.phase);
    field("order", self.order);
    field("workers", self.workers);
    field("run", self.run);
    field("attempt", self.attempt);
    field("since", self.since);
    field("kept_until", self.kept_until);
    field("failed", self.failed);
    field("reason", self.reason);
    field("faults", self.faults);
    field("lost", self.lost);
    field("owing", self.owing);
  }
};

/// Under the job's id: the last that has ended.
struct past_scratch : scratch_record {
  static constexpr std::string_view table = "scratch_past";
};

/// Under the xname of a node: the file systems that it has yet to clean up.
struct scratch_debt {
  static constexpr std::string_view table = "scratch_debt";

  std::vector<scratch_id> owed;

  static void fields(auto& self, auto&& field) { field("owed", self.owed); }
};

struct scratch_order {
  /// For `unmount` and `clean`, only its id is read.
  scratch_plan plan;
  scratch_phase phase = scratch_phase::check;
  /// 0 for the clean-up of an orphan.
  std::uint64_t number = 0;
  std::string secret;
  std::string workers;
  std::uint64_t timeout_ms = 0;

  static void fields(auto& self, auto&& field) {
    field("plan", self.plan);
    field("phase", self.phase);
    field("number", self.number);
    field("secret", self.secret);
    field("workers", self.workers);
    field("timeout_ms", self.timeout_ms);
  }
};

/// Only `fault` says that the node is to blame. `busy` is about the ports.
enum class scratch_outcome { done, refused, busy, unreached, fault };
constexpr auto names_of(scratch_outcome /*tag*/) {
  return name_list("done", "refused", "busy", "unreached", "fault");
}

struct scratch_report {
  scratch_id id;
  std::uint64_t number = 0;
  scratch_outcome outcome = scratch_outcome::done;
  std::string reason;
  /// After `check`: where the others reach this node.
  std::string address;
  /// A nodeset of the servers that do not answer it.
  std::string unreached;

  static void fields(auto& self, auto&& field) {
    field("id", self.id);
    field("number", self.number);
    field("outcome", self.outcome);
    field("reason", self.reason);
    field("address", self.address);
    field("unreached", self.unreached);
  }
};

struct scratch_holding {
  scratch_id id;
  /// The names of its daemons that have ended, as in "client, storage".
  std::string dead;

  bool operator==(const scratch_holding&) const = default;
  static void fields(auto& self, auto&& field) {
    field("id", self.id);
    field("dead", self.dead);
  }
};

/// All that a node has of any scratch. An agent sends it when asked, and when a daemon ends.
struct scratch_holdings {
  std::vector<scratch_holding> held;

  static void fields(auto& self, auto&& field) { field("held", self.held); }
};

/// From a prolog, or from `muster scratch up`.
struct scratch_request {
  std::string spec;
  /// A nodeset.
  std::string nodes;
  std::optional<std::uint32_t> gid;
  std::uint32_t attempt = 0;

  bool operator==(const scratch_request&) const = default;
  static void fields(auto& self, auto&& field) {
    field("spec", self.spec);
    field("nodes", self.nodes);
    field("gid", self.gid);
    field("attempt", self.attempt);
  }
};

/// To a prolog or an epilog.
struct scratch_answer {
  std::string mount;
  std::string trouble;
  /// This node is to blame, and the hub gives the scheduler the reason.
  bool is_at_fault = false;
  bool hub_drains = false;

  static void fields(auto& self, auto&& field) {
    field("mount", self.mount);
    field("trouble", self.trouble);
    field("is_at_fault", self.is_at_fault);
    field("hub_drains", self.hub_drains);
  }
};

}  // namespace muster
