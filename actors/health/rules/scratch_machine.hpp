// One scratch file system, from its roles to its end. A phase is stored before it is ordered, and
// what nodes have answered is kept only in memory: after a restart the phase is ordered again.
//
// Invariant: it has one update in the journal at a time, and nobody else writes a live record.
#pragma once

#include <memory>
#include <variant>

#include "actors/health/rules/scratch_changes.hpp"

namespace muster::health {

struct scratch_stop {
  std::string by;
  /// For a file system that is not ready yet.
  std::string why;
  /// With no stage-out.
  bool discards = false;
  /// The order that was current when a person asked. Data that is kept goes only for a later wish.
  std::uint64_t order = 0;
};

/// From the supervisor, often. It says all that holds now, so none has to be remembered.
struct scratch_pulse {
  scratch_id id;
  instant awake;
  timestamp wall;
  /// The nodes whose agents are not there.
  std::set<std::string> gone;
  std::map<std::string, std::string> lost;
  std::optional<scratch_stop> stop;
};
/// From the agents.
struct scratch_heard {
  std::vector<std::pair<std::string, scratch_report>> reports;
  /// These have connected anew, and may have missed the order.
  std::vector<std::string> linked;
};
/// The outcome of the update.
struct scratch_stored {
  result<scratch_record> record;
};
using scratch_input = std::variant<scratch_pulse, scratch_heard, scratch_stored>;

/// To the supervisor.
struct scratch_says {
  std::shared_ptr<const scratch_record> record;
  /// Without its secret, for these nodes.
  std::optional<scratch_order> order;
  std::vector<std::string> to;
};

class scratch_machine {
 public:
  /// For an answer to follow the agent's own deadline.
  static constexpr std::chrono::seconds margin{3};
  /// After one node has failed the start, for others to say that they have too.
  static constexpr std::chrono::seconds time_for_others{1};
  static constexpr std::chrono::seconds pause_after_failed_commit{1};

  struct effects {
    std::optional<scratch_says> says;
    std::function<result<scratch_record>(storage::transaction&)> decide;
    std::string by;
  };

  explicit scratch_machine(const scratch_policy& site) : site_{site} {}

  effects handle(scratch_input input);

 private:
  void on(scratch_pulse pulse) { now_ = std::move(pulse); }
  void on(scratch_heard heard);
  void on(scratch_stored stored);

  void advance();
  void watch();
  bool has_phase_ended();
  void end_start_phase();
  void end_stop_phase();
  void begin_stop();
  void fail_start(const std::string& why);
  std::map<std::string, std::string> faults() const;

  scratch_record next(scratch_state state, scratch_phase phase) const;
  void store(scratch_record record, bool tells_troubles = false);
  void send_order(std::vector<std::string> nodes);
  void note(const std::string& node, scratch_report report);
  std::chrono::milliseconds timeout() const;

  const scratch_policy& site_;
  scratch_pulse now_;
  std::shared_ptr<const scratch_record> record_;
  bool is_storing_ = false;
  instant not_before_;
  effects out_;

  // Of the phase that is ordered.
  std::set<std::string> pending_;
  std::map<std::string, std::string> addresses_;
  /// A node that has not answered has one with the number 0.
  std::map<std::string, scratch_report> troubles_;
  instant deadline_;
  std::optional<instant> cut_short_;
};

}  // namespace muster::health
