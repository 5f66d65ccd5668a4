// Health checks as the hub and the agents both see them: the files that name them, what a run is
// told, and what it finds.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "messages/names_of.hpp"

namespace muster {

/// What becomes of a node that still fails the check when its suspect time is over.
enum class check_action { log, admindown, die, dump, reboot, dump_reboot };
constexpr auto names_of(check_action /*tag*/) {
  return name_list("Log", "Admindown", "Die", "Dump", "Reboot", "DumpReboot");
}

/// `unknown` is for data that could not be read. Like `timed_out`, it is no pass.
enum class check_verdict { passed, failed, unknown, timed_out };
constexpr auto names_of(check_verdict /*tag*/) {
  return name_list("passed", "failed", "unknown", "timed_out");
}

/// A file of either dialect, as UTF-8 with line feeds.
struct check_file {
  std::string name;
  std::string text;

  bool operator==(const check_file&) const = default;
  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("text", self.text);
  }
};

/// The globals of Cray's dialect.
struct health_policy {
  /// dumpdon and maxdumps.
  bool remediate = false;
  std::uint64_t max_dumps = 1;
  /// runtests: also after a job that ended well.
  bool always = false;
  std::chrono::seconds connect_time{60};
  std::chrono::seconds recheck_interval{300};
  bool suspect_mode = true;
  std::chrono::seconds suspect_delay{0};
  std::chrono::seconds suspect_time{2100};
  /// No run of these files takes longer.
  std::chrono::seconds longest_run{0};
};

struct job_on_node {
  std::string id;
  std::uint32_t uid = 0;

  bool operator==(const job_on_node&) const = default;
  static void fields(auto& self, auto&& field) {
    field("id", self.id);
    field("uid", self.uid);
  }
};

/// What the checks cannot read on the node. A check that needs a missing fact does not apply.
struct check_request {
  /// The jobs whose processes must be gone, and those that may have some.
  std::vector<job_on_node> ended_jobs;
  std::vector<job_on_node> running_jobs;
  /// What the node's controller lists, or 0.
  std::uint32_t sockets = 0;
  std::uint32_t cores = 0;
  std::uint64_t memory_mib = 0;
  /// The ids of the checks to run. Empty for all. An id that no check has is passed over.
  std::vector<std::string> only;

  bool operator==(const check_request&) const = default;
  static void fields(auto& self, auto&& field) {
    field("ended_jobs", self.ended_jobs);
    field("running_jobs", self.running_jobs);
    field("sockets", self.sockets);
    field("cores", self.cores);
    field("memory_mib", self.memory_mib);
    field("only", self.only);
  }
};

struct check_result {
  /// FILE:LINE, which tells two checks of one kind apart.
  std::string id;
  /// "Memory", "check_fs_mount_rw", or the first word of a line that bash ran.
  std::string check;
  check_verdict outcome = check_verdict::passed;
  check_action action = check_action::log;
  std::string expected;
  std::string observed;
  /// One line without the check's or the node's name, so that equal results fold: "512 MB free,
  /// want 1000".
  std::string detail;
  /// It ran past its warning time.
  bool slow = false;
  /// How long after a failure it is tried again in suspect mode.
  std::uint32_t retry_seconds = 0;

  bool operator==(const check_result&) const = default;
  static void fields(auto& self, auto&& field) {
    field("id", self.id);
    field("check", self.check);
    field("outcome", self.outcome);
    field("action", self.action);
    field("expected", self.expected);
    field("observed", self.observed);
    field("detail", self.detail);
    field("slow", self.slow);
    field("retry_seconds", self.retry_seconds);
  }
};

}  // namespace muster
