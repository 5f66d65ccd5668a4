// Runs one operation: starts its chunks in turn, gathers the nodes' intents and outcomes into
// commits, and lets a signal out only once its intent is durable. It has one commit outstanding,
// and one call for each node.
#pragma once

#include <deque>
#include <set>

#include "actors/power/rules/call_window.hpp"
#include "actors/power/rules/node_task.hpp"
#include "storage/power_operations.hpp"

namespace muster::power {

using storage::stored_operation;
using storage::task_map;

/// Why an intent was not stored.
struct objection {
  power_outcome outcome = power_outcome::refused;
  std::string why;
};
using objections = std::map<std::string, objection>;

// What the machine asks for, each above its answer.

struct read_power {
  std::string node;
  std::string id;
};
struct power_read {
  std::string node;
  reading_result reading;
};

struct store_intents {
  task_map tasks;
};
struct intents_stored {
  objections refused;
};

/// Exactly one of `signal` and `device` is set.
struct carry_out {
  std::string node;
  std::string id;
  std::optional<power_signal> signal;
  std::optional<boot_device> device;
};
struct carried_out {
  std::string node;
  receipt_result answer;
};

struct store_outcomes {
  task_map tasks;
};
struct outcomes_stored {};

/// Has the hub poll these, so that the stored state is the new one when the operation finishes.
struct refresh {
  std::vector<std::string> controllers;
};
struct refreshed {};

/// The last effect. It has no answer.
struct store_end {};

// What it is told unasked.

struct time_passed {};
struct was_cancelled {
  std::string why;
};

using operation_effect =
    std::variant<read_power, store_intents, carry_out, store_outcomes, refresh, store_end>;
using operation_input = std::variant<power_read, intents_stored, carried_out, outcomes_stored,
                                     refreshed, time_passed, was_cancelled>;

class operation_machine {
 public:
  /// How long a chunk's commit waits for slow controllers: in all, and after the latest answer.
  static constexpr std::chrono::seconds gather_time{5};
  static constexpr std::chrono::seconds straggler_time{1};
  /// How long later intents, and outcomes, wait for others to share their commit.
  static constexpr std::chrono::milliseconds share_time{50};

  /// A new operation and one that a crash has interrupted begin alike.
  operation_machine(const stored_operation& stored, instant now);

  std::vector<operation_effect> take(const operation_input& input, instant now);
  bool has_ended() const { return ended_; }

 private:
  void on(const power_read& told, instant now);
  void on(const intents_stored& told, instant now);
  void on(const carried_out& told, instant now);
  void on(outcomes_stored /*told*/, instant now);
  void on(refreshed /*told*/, instant /*now*/) { --refreshes_; }
  void on(time_passed /*told*/, instant /*now*/) {}
  void on(const was_cancelled& told, instant now);

  void follow(const std::string& node, next_move move, instant now);
  void advance(instant now);
  void start_reads(instant now);
  void start_chunk(instant now);
  void store_wishes(instant now);
  void ask_refresh(const task_map& ended);

  power_order order_;
  /// The nodes without an outcome.
  std::map<std::string, node_task> tasks_;
  std::deque<std::vector<std::string>> chunks_;
  instant next_chunk_at_;
  /// The nodes of the latest chunk that are still to be read, and when its commit goes without
  /// them.
  std::set<std::string> gathering_;
  instant gather_until_;
  instant gather_limit_;
  /// From a chunk's start until its intents are durable.
  enum class chunk_phase { between, gathering, storing } phase_ = chunk_phase::between;

  call_window calls_;
  std::multimap<instant, std::string> resting_;
  std::deque<std::pair<std::string, power_task>> wishes_;
  instant wishes_due_;
  /// When nodes were let start within the last stagger.
  std::deque<instant> starts_;
  task_map outcomes_;
  instant outcomes_due_;
  /// What the outstanding commit holds.
  task_map storing_;
  std::size_t refreshes_ = 0;
  /// Why, once it is.
  std::string cancelled_;
  bool ended_ = false;
  std::vector<operation_effect> effects_;
};

}  // namespace muster::power
