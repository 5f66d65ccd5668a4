// The stored records of the remediation queue. The hub carries out whatever request is committed.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/names_of.hpp"
#include "messages/time.hpp"

namespace muster {

enum class request_status { waiting, running, done, failed, cancelled };
constexpr auto names_of(request_status /*tag*/) {
  return name_list("waiting", "running", "done", "failed", "cancelled");
}

/// `unknown`: the hub stopped while the command ran, or nothing shows what a signal did.
enum class step_outcome { done, skipped, unknown, timed_out, failed };
constexpr auto names_of(step_outcome /*tag*/) {
  return name_list("done", "skipped", "unknown", "timed_out", "failed");
}

struct request_step {
  std::string action;
  /// 0 for a step that was skipped at once.
  std::uint64_t batch = 0;
  std::optional<step_outcome> outcome;
  std::string detail;

  static void fields(auto& self, auto&& field) {
    field("action", self.action);
    field("batch", self.batch);
    field("outcome", self.outcome);
    field("detail", self.detail);
  }
};

/// `booting` lasts from the end of a reboot's batch until the node is back.
enum class request_phase { queued, acting, booting };
constexpr auto names_of(request_phase /*tag*/) {
  return name_list("queued", "acting", "booting");
}

/// Under `number_key`.
struct repair_request {
  static constexpr std::string_view table = "request";

  std::string node;
  std::vector<std::string> actions;
  std::string job;
  std::string requester;
  std::string partition;
  timestamp filed;
  /// The names of the checks that have asked for it. Empty if a person has.
  std::string fault;
  /// The node's when it was filed, or after the last of its own reboots.
  std::string boot_id;

  request_status status = request_status::waiting;
  /// Why it has failed or was cancelled.
  std::string reason;
  /// The actions of all its steps. Empty until it is admitted, and holds the node.
  std::vector<std::string> plan;
  /// Those that have begun.
  std::vector<request_step> steps;
  request_phase phase = request_phase::queued;

  bool is_automatic() const { return !fault.empty(); }
  bool is_open() const { return status <= request_status::running; }
  static void fields(auto& self, auto&& field) {
    field("node", self.node);
    field("actions", self.actions);
    field("job", self.job);
    field("requester", self.requester);
    field("partition", self.partition);
    field("filed", self.filed);
    field("fault", self.fault);
    field("boot_id", self.boot_id);
    field("status", self.status);
    field("reason", self.reason);
    field("plan", self.plan);
    field("steps", self.steps);
    field("phase", self.phase);
  }
};

/// A node's open requests, under its xname. Only the first can be running.
struct node_queue {
  static constexpr std::string_view table = "queue";

  std::vector<std::uint64_t> requests;

  static void fields(auto& self, auto&& field) { field("requests", self.requests); }
};

/// One invocation of an action, under `number_key`. It is stored before it begins.
struct batch_record {
  static constexpr std::string_view table = "batch";

  std::string action;
  std::string partition;
  /// Empty for a built-in action.
  std::string command;
  std::vector<std::string> nodes;
  /// Of each node.
  std::vector<std::uint64_t> requests;
  /// The power operation that carries it out, or 0.
  std::uint64_t operation = 0;
  timestamp started;
  std::uint64_t timeout_ms = 0;

  std::optional<timestamp> ended;
  std::optional<std::int32_t> status;
  std::string output;

  static void fields(auto& self, auto&& field) {
    field("action", self.action);
    field("partition", self.partition);
    field("command", self.command);
    field("nodes", self.nodes);
    field("requests", self.requests);
    field("operation", self.operation);
    field("started", self.started);
    field("timeout_ms", self.timeout_ms);
    field("ended", self.ended);
    field("status", self.status);
    field("output", self.output);
  }
};

/// What outlasts a node's requests, under its xname.
struct node_repair {
  static constexpr std::string_view table = "repair";

  /// The batch that is running on it, or 0.
  std::uint64_t batch = 0;
  /// Set from when an action may have taken it down until it is back: its boot id before that.
  std::optional<std::string> down_since;
  /// Why it is left out of service.
  std::string verdict;
  /// It has reached the cap, and waits for a person.
  bool is_given_up = false;
  /// The times of automatic reboots, by the name of the check that asked.
  std::map<std::string, std::vector<timestamp>> attempts;

  bool operator==(const node_repair&) const = default;
  static void fields(auto& self, auto&& field) {
    field("batch", self.batch);
    field("down_since", self.down_since);
    field("verdict", self.verdict);
    field("given_up", self.is_given_up);
    field("attempts", self.attempts);
  }
};

/// There while a person has paused the queue.
struct pause_record {
  static constexpr std::string_view table = "pause";
  static constexpr std::string_view key = "queue";

  std::string by;

  static void fields(auto& self, auto&& field) { field("by", self.by); }
};

struct breaker_record {
  static constexpr std::string_view table = "breaker";
  static constexpr std::string_view key = "checks";

  /// Why it has tripped. Empty while it is closed.
  std::string tripped;
  /// When the checks took each node out of service, within the breaker's window.
  std::map<std::string, timestamp> recent;

  static void fields(auto& self, auto&& field) {
    field("tripped", self.tripped);
    field("recent", self.recent);
  }
};

/// A kernel's core among the artifacts, under the `number_key` of its own number.
struct dump_record {
  static constexpr std::string_view table = "dump";

  std::string node;
  std::uint64_t request = 0;
  std::string job;
  std::string sha256;
  std::uint64_t size = 0;
  timestamp time;

  static void fields(auto& self, auto&& field) {
    field("node", self.node);
    field("request", self.request);
    field("job", self.job);
    field("sha256", self.sha256);
    field("size", self.size);
    field("time", self.time);
  }
};

/// The last number that was given out, under the name of the table that it numbers.
struct counter_record {
  static constexpr std::string_view table = "counter";

  std::uint64_t last = 0;

  static void fields(auto& self, auto&& field) { field("last", self.last); }
};

}  // namespace muster
