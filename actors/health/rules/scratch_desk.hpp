// The supervisor's side of scratch: it admits requests, carries messages between the agents and
// each file system's actor, notices that a job is over, and answers those who wait.
#pragma once

#include <list>

#include "actors/health/rules/scratch_orphans.hpp"

namespace muster::health {

/// From a hook or the API.
struct scratch_wish {
  job_on_node job;
  /// Nothing is for its removal. An epilog only waits for that, which the job's end brings about.
  std::optional<scratch_request> up;
  /// The hook's, or empty.
  std::string node;
  std::string by;
  bool discards = false;
  /// Gets the record once it is ready, kept or over, or an epilog has waited enough.
  std::function<void(const result<scratch_record>&)> done;
};

/// From the store, before any agent is heard.
struct scratch_restored {
  std::vector<scratch_record> records;
  std::map<std::string, scratch_debt> debts;
  bool is_from_backup = false;
};

struct scratch_terms {
  scratch_policy site;
  /// The same id always gives the same secret, so none is stored.
  std::function<std::string(const scratch_id&)> secret_of;
  bool has_scheduler = false;
};

class scratch_desk {
 public:
  static constexpr std::chrono::milliseconds pulse_interval{250};
  /// For an agent that is about to connect.
  static constexpr std::chrono::seconds grace{3};

  scratch_desk(surroundings& world, const hub_clock& clock, const attendance& agents,
               const scratch_terms& terms)
      : world_{world}, clock_{clock}, agents_{agents}, terms_{terms} {}

  void restore(scratch_restored stored);
  void take(scratch_wish wish);
  void take(const scratch_says& said);
  bool has(const std::string& job) const { return jobs_.contains(job); }
  /// Whether the scratch of a job that has ended on the node is still there, and not for long.
  bool is_about_to_go(const node_facts& node) const;
  /// The job's record may have changed.
  void job_changed(const std::string& job);
  /// The scheduler is ending it, and runs no epilog while a prolog waits.
  void job_ending(const std::string& job);

  void on_link(const std::string& node, bool takes_orders);
  void on_report(const std::string& node, scratch_report report);
  void on_holdings(const std::string& node, const scratch_holdings& holdings);
  /// Passes on what the agents have said. Call it after each message.
  void flush();
  void tick();

 private:
  struct waiter {
    scratch_wish wish;
    instant since;
  };

  struct entry {
    /// Null while only requests wait.
    std::shared_ptr<const scratch_record> record;
    std::vector<std::string> nodes;
    std::list<waiter> queue;
    std::vector<waiter> waiting;
    bool is_admitting = false;
    /// The queue is looked at again once it is so long.
    std::size_t awaited_prologs = 0;
    /// What prologs have asked for, so that further ones need no decision.
    std::optional<std::pair<job_on_node, scratch_request>> admitted;

    job_progress progress;
    bool is_reading = false;
    bool is_stale = false;
    std::optional<scratch_stop> stop;
    /// An epilog has waited in vain for those of the other nodes.
    bool has_shrunk = false;
    std::map<std::string, instant> absent_since;
    std::map<std::string, std::string> lost;
  };

  void admit_next(const std::string& job);
  void conclude(const std::string& job, const scratch_wish& first,
                const result<admission>& verdict);
  void adopt(entry& one, scratch_record record);
  static void answer(entry& one, const std::function<bool(const waiter&)>& is_due);
  static void answer_due(entry& one);
  void give_up_on_prologs(entry& one) const;
  void send(const scratch_says& said);
  void pulse(entry& one);
  void end(const std::string& job);

  surroundings& world_;
  const hub_clock& clock_;
  const attendance& agents_;
  const scratch_terms& terms_;
  scratch_orphans orphans_{world_, clock_, agents_, terms_.site};
  std::map<std::string, entry> jobs_;
  std::unordered_map<std::string, std::vector<std::string>> jobs_on_;
  /// Nodes whose agents are from before scratch.
  std::set<std::string> unable_;
  std::map<std::string, scratch_heard> unsent_;
  instant next_pulse_;
};

}  // namespace muster::health
