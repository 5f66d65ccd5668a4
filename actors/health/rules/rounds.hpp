// Runs checks on nodes: for rounds that are asked for, after boots and jobs, and again and again on
// suspects. A node has one run at a time, which serves all the rounds that waited for it.
//
// Invariant: a run begins only on facts that are current, and a round is answered only once its
// findings are stored.
#pragma once

#include "actors/health/rules/attendance.hpp"
#include "actors/health/rules/judgement.hpp"

namespace muster::health {

struct check_config {
  std::uint64_t revision = 0;
  std::vector<check_file> files;
  health_policy policy;
};

struct node_outcome {
  health_state health = health_state::up;
  /// As they were just now. They include the checks that passed, but slowly.
  std::vector<check_result> results;
};

struct round_order {
  std::vector<std::string> nodes;
  /// The job whose processes must be gone.
  std::optional<job_on_node> job;
  /// Gets the outcomes in the order of the nodes. It may be null.
  std::function<void(result<std::vector<node_outcome>>)> done;
};

class rounds {
 public:
  /// Findings wait so long for the rest of their round, so that they are stored, drained and drawn
  /// for dumps together.
  static constexpr std::chrono::milliseconds gathering_time{300};
  /// In place of connecttime, for an agent that is known to be gone.
  static constexpr std::chrono::seconds last_call{3};
  /// For an agent that beats and does not answer, on top of what the hub's files can take.
  static constexpr std::chrono::minutes answer_margin{10};

  /// Of `terms`, the policy and the time are filled in for each judgement.
  rounds(surroundings& world, const hub_clock& clock, const attendance& agents, judging_terms terms,
         std::uint64_t seed)
      : world_{world}, clock_{clock}, agents_{agents}, terms_{terms}, seed_{seed} {}

  void configure(check_config config);
  /// The checks after a job wait while this says so.
  void postpone_while(std::function<bool(const node_facts&)> holds_resources) {
    holds_resources_ = std::move(holds_resources);
  }
  bool watches(const std::string& node) const { return nodes_.contains(node); }
  /// No run begins on the node until `learn` brings facts that are current.
  void doubt(const std::string& node) { watch_of(node).is_stale = true; }
  void learn(node_facts facts, bool is_current);

  void begin(round_order order);
  /// Of every node whose agent is Ready or has fallen silent, and that is not being checked.
  void begin_periodic();
  /// Calls `then` with the node's record once it owes no checks.
  void when_settled(const std::string& node, std::function<void(const health_record&)> then);

  void on_link(const std::string& node);
  void on_report(const std::string& node, check_report report);
  void tick();
  /// Commits the findings that are due. Call it after each message.
  void store();
  std::size_t running() const { return running_; }

 private:
  struct round {
    round_order order;
    std::string name;
    result<std::vector<node_outcome>> outcomes;
    std::size_t missing = 0;
    instant began;
  };
  struct seat {
    std::shared_ptr<round> of;
    std::size_t index = 0;
  };
  struct probe {
    std::uint64_t number = 0;
    finding found;
    check_request request;
    std::vector<seat> seats;
    instant connect_by;
    instant answer_by;
    std::vector<check_result> results;
    bool has_ended = false;
  };
  struct watch {
    std::size_t number = 0;
    node_facts facts;
    bool is_stale = false;
    std::optional<probe> running;
    std::vector<seat> waiting;
    std::vector<std::function<void(const health_record&)>> settled;
    /// When each failed check is next tried, by its id.
    std::map<std::string, instant> retries;
    /// The revision of the files that its present connection has carried.
    std::uint64_t revision_sent = 0;
    instant not_before;
  };

  watch& watch_of(const std::string& node);
  void advance(watch& node);
  std::optional<std::vector<std::string>> due_retries(watch& node) const;
  void start(watch& node, std::vector<std::string> only, bool is_retry);
  void send(watch& node);
  void end(watch& node, finding::kind what, std::vector<check_result> results);
  void finish(watch& node, const result<>& stored);
  judging_terms terms() const {
    return {config_.policy, terms_.releases_admindown, clock_.wall, terms_.breaker};
  }

  surroundings& world_;
  const hub_clock& clock_;
  const attendance& agents_;
  judging_terms terms_;
  std::uint64_t seed_;
  check_config config_;
  std::function<bool(const node_facts&)> holds_resources_ = [](const auto&) { return false; };
  std::unordered_map<std::string, watch> nodes_;
  /// Those that have a deadline. By their numbers, since addresses differ from run to run.
  std::map<std::size_t, watch*> timed_;
  std::uint64_t last_number_ = 0;
  std::size_t running_ = 0;

  std::vector<watch*> unstored_;
  instant store_by_;
  bool is_storing_ = false;
};

}  // namespace muster::health
