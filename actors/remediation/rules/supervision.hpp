// The remediation supervisor. It remembers only where each node stands, and does all its work in
// passes: one commit at a time, which ends batches, reviews nodes and begins batches.
//
// Invariant: a batch is in the store before its child starts, and no child runs a command twice.
#pragma once

#include <set>

#include "actors/remediation/rules/lanes.hpp"
#include "messages/hub_clock.hpp"
#include "storage/writer.hpp"

namespace muster::remediation {

/// Time has passed.
struct tick {};
struct records_changed {
  std::vector<storage::record_change> changes;
};
/// Those that concern the queue.
records_changed news_among(const std::vector<storage::record_change>& changes);
/// From a batch's child.
struct batch_ended {
  std::uint64_t number = 0;
  batch_result outcome;
};
/// A command that an earlier hub has left running is still there, or no longer is. Its nodes get no
/// other action meanwhile.
struct command_lingers {
  stored_batch batch;
  bool has_ended = false;
};
/// What `surroundings` was to call later.
struct resumption {
  std::function<void()> run;
};
using repair_input = std::variant<tick, records_changed, batch_ended, command_lingers, resumption>;

/// Every `then` is called later, as a message of its own.
class surroundings {
 public:
  virtual ~surroundings() = default;

  virtual void commit_pass(std::function<result<>(storage::transaction&)> decide,
                           std::function<void(const result<>&)> then) = 0;
  /// The child answers once with `batch_ended`. After a restart, only built-in actions get one.
  virtual void start_child(stored_batch batch) = 0;
  /// The store has changed in a way that may end a built-in action.
  virtual void poke_children() = 0;
  virtual void await_drains(std::function<void()> then) = 0;
};

class supervision {
 public:
  /// `rules` outlive the journal.
  supervision(surroundings& world, const repair_rules& rules) : world_{world}, rules_{rules} {}

  void handle(repair_input input, instant steady, timestamp wall);

 private:
  struct pass;
  struct watch {
    standing stands;
    /// The request for which the scheduler has been told to drain it, or is being told.
    std::uint64_t drained_for = 0;
    bool is_drained = false;
  };
  /// A built-in reboot keeps its turn until its nodes are back, or its timeout has passed again.
  struct kept_turn {
    std::string action;
    std::vector<std::string> nodes;
    instant until;
  };

  void on(tick /*passed*/);
  void on(const records_changed& news);
  void on(batch_ended ended) { ended_.emplace(ended.number, std::move(ended.outcome)); }
  void on(const command_lingers& news);
  static void on(const resumption& later) { later.run(); }

  void begin_pass();
  void end_pass(pass& done, const result<>& stored);
  void take(standing stands, std::vector<std::string>& undrained);
  void enqueue(const std::string& node);
  void end_turns();

  surroundings& world_;
  const repair_rules& rules_;
  hub_clock clock_;
  lanes lanes_{rules_.actions};
  std::unordered_map<std::string, watch> nodes_;
  std::size_t admitted_ = 0;
  std::size_t budget_ = 0;
  /// By request, and so the oldest first.
  std::map<std::uint64_t, std::string> wanting_budget_;
  /// The nodes of the requests that may go ahead once a person has joined them.
  std::map<std::uint64_t, std::string> held_back_;
  std::map<std::string, instant> boot_deadlines_;
  std::map<std::uint64_t, batch_plan> running_;
  std::vector<kept_turn> kept_turns_;
  std::set<std::string> occupied_;

  /// No pass begins before the first tick, by which all lingering commands are known.
  bool has_ticked_ = false;
  // For the next pass.
  bool reviews_all_ = true;
  std::set<std::string> due_;
  std::set<std::uint64_t> changed_requests_;
  std::set<std::string> overdue_;
  std::map<std::uint64_t, batch_result> ended_;
  bool is_passing_ = false;
  /// What has changed during a pass, for nodes that it may be about to bring.
  std::set<std::string> changed_meanwhile_;
  instant not_before_;
};

}  // namespace muster::remediation
