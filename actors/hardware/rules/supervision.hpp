// The hardware supervisor's decisions: which actors exist, whose turn it is, where a message goes,
// and when an actor that has failed or moved starts again from its stored record.
#pragma once

#include <map>
#include <variant>

#include "actors/hardware/rules/errand_book.hpp"
#include "actors/hardware/rules/residences.hpp"
#include "actors/hardware/rules/turns.hpp"
#include "storage/writer.hpp"

namespace muster::hardware {

/// Time has passed.
struct tick {};
/// From the journal: these records of nodes, credentials or the plan have new versions.
struct records_changed {
  std::vector<storage::record_change> changes;
};
/// The answer to `load_roster`.
struct roster_loaded {
  result<roster_change> change;
};
/// From a controller's actor.
struct controller_says {
  std::string controller;
  std::uint64_t life = 0;
  controller_notice notice;
};
/// An actor has ended without being asked to.
struct actor_failed {
  std::string xname;
  /// For one on a worker, which may have been stopped since.
  std::optional<std::uint64_t> life;
};
/// From the API. It waits until the actors follow the plan in which the names were resolved.
struct errand_request {
  std::vector<std::string> controllers;
  std::uint64_t plan_revision = 0;
  errand asked;
  std::function<void(visit_results)> answer;
};
errand_request errand_for(visit_request asked);
struct status_request {
  std::function<void(value)> answer;
};

using supervisor_input =
    std::variant<tick, records_changed, roster_loaded, controller_says, node_answer,
                 controller_hint, actor_failed, posts_changed, errand_request, status_request>;

/// A node's record has a new version, which may not be the actor's own work.
struct node_changed {
  sequence version = 0;
};
/// A node's record as of a sequence number, after its news has been applied.
struct node_outcome {
  node_record record;
  sequence as_of = 0;
  rechecks others;
};
/// The journal's answer to a node's actor.
struct node_stored {
  result<node_outcome> stored;
};
using node_input = std::variant<holder_news, node_changed, node_stored>;

/// What the supervisor's actor does for it.
class supervisor_effects {
 public:
  virtual ~supervisor_effects() = default;
  virtual void load_roster(std::shared_ptr<const storage::plan_index> known,
                           std::vector<std::string> restarting) = 0;
  virtual void start_node(saved_node saved, sequence as_of) = 0;
  virtual void start_controller(saved_controller saved) = 0;
  virtual void stop_actor(const std::string& xname) = 0;
  /// These return false if there is no such actor.
  virtual bool to_node(const std::string& xname, node_input message) = 0;
  virtual bool to_controller(const std::string& xname, controller_input message) = 0;
  virtual std::size_t actor_count() const = 0;
  virtual posts present_posts() { return {}; }
};

class supervision {
 public:
  /// More than the Redfish client talks to at once, so that it can go past those that are silent.
  static constexpr std::size_t visits_at_once = 1024;
  /// Far beyond every deadline within a visit. An actor that holds its turn so long has failed.
  static constexpr std::chrono::hours longest_turn{1};
  static constexpr std::chrono::seconds first_restart{1};
  static constexpr std::chrono::minutes slowest_restart{5};

  explicit supervision(supervisor_effects& effects) : do_{effects} {}

  void handle(supervisor_input input, instant now);

 private:
  void on(tick passed);
  void on(const records_changed& news);
  void on(roster_loaded loaded);
  void on(controller_says said);
  void on(node_answer answer);
  void on(controller_hint hint);
  void on(const actor_failed& failed);
  void on(posts_changed moved);
  void on(errand_request request);
  void on(const status_request& request);

  void start(saved_controller saved, const posts& now);
  bool send(const std::string& controller, controller_input message);
  void pass_on(const std::string& controller, tell_node told);
  void deliver(errand_book::addressed errands);
  void lose(const std::string& xname, const std::string& fault);
  void load_roster();
  std::vector<std::string> controllers_within(const std::string& xname) const;

  supervisor_effects& do_;
  instant now_;
  turns turns_{visits_at_once};
  errand_book errands_;
  residences residences_;

  std::shared_ptr<const storage::plan_index> plan_;
  /// No actor starts before the first tick, which waits for the workers.
  bool has_ticked_ = false;
  bool plan_is_stale_ = true;
  bool is_loading_ = false;
  /// Arrivals that are ahead of `plan_`. The plan's size bounds the hints, and the API the
  /// requests.
  std::map<std::string, controller_hint> early_hints_;
  std::vector<errand_request> early_requests_;
  /// The last change to a node's record while a roster, which may not show it, is being loaded.
  sequence last_node_change_ = 0;

  struct failure_history {
    unsigned count = 0;
    instant last;
    std::optional<instant> restart;
  };
  std::map<std::string, failure_history> failures_;
  /// Those that have failed, and whose records the roster that is being loaded will bring.
  std::vector<std::string> restarting_;
  std::uint64_t restarts_ = 0;
};

}  // namespace muster::hardware
