// The stored records of the remediation queue. The hub carries out whatever request is committed.
#pragma once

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
  /// The node's when it was filed.
  std::string boot_id;

  request_status status = request_status::waiting;
  /// Why it has failed or was cancelled.
  std::string reason;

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
  }
};

/// A node's open requests, under its xname. Only the first can be running.
struct node_queue {
  static constexpr std::string_view table = "queue";

  std::vector<std::uint64_t> requests;

  static void fields(auto& self, auto&& field) { field("requests", self.requests); }
};

/// The last number that was given out, under the name of the table that it numbers.
struct counter_record {
  static constexpr std::string_view table = "counter";

  std::uint64_t last = 0;

  static void fields(auto& self, auto&& field) { field("last", self.last); }
};

}  // namespace muster
