// The health supervisor: it keeps the facts current, and passes each message to the rules that it
// concerns.
#pragma once

#include <set>

#include "actors/health/rules/commands.hpp"
#include "actors/health/rules/rounds.hpp"
#include "actors/health/rules/scratch_desk.hpp"

namespace muster::health {

/// Time has passed.
struct tick {};
/// From the agents' port.
using link_news = std::shared_ptr<std::vector<link_arrival>>;
/// From the scheduler's listing.
struct jobs_differ {
  std::vector<job_news> news;
  /// The ids of those that it is ending.
  std::vector<std::string> ending;
};
/// Asks for the supervisor's counts.
struct status_request {
  std::function<void(value)> answer;
};
/// What `surroundings` was to call later.
struct resumption {
  std::function<void()> run;
};

using health_input = std::variant<tick, facts_changed, link_news, check_config, round_order,
                                  exec_request, jobs_differ, status_request, resumption,
                                  scratch_restored, scratch_wish, scratch_says>;

struct supervision_options {
  std::chrono::milliseconds heartbeat{};
  /// Between periodic rounds, or 0 for none.
  std::chrono::milliseconds interval{};
  bool releases_admindown = true;
  std::uint64_t seed = 0;
  breaker_terms breaker;
  scratch_terms scratch;
  attendance::directory addresses_of;
};

class supervision {
 public:
  /// Of one node. An agent repeats the others.
  static constexpr std::size_t max_open_hooks = 1024;

  supervision(surroundings& world, const supervision_options& options);

  void handle(health_input input, instant steady, timestamp wall);

 private:
  void on(tick /*passed*/);
  void on(const facts_changed& news);
  void on(const link_news& arrivals);
  void on(check_config config);
  void on(round_order order);
  void on(exec_request request) { commands_.begin(std::move(request)); }
  void on(jobs_differ differences);
  void on(const status_request& request) const;
  void on(scratch_restored stored) { scratch_.restore(std::move(stored)); }
  void on(scratch_wish wish) { scratch_.take(std::move(wish)); }
  void on(const scratch_says& said) { scratch_.take(said); }
  static void on(const resumption& later) { later.run(); }

  void read_facts_again();
  void take_hook(const std::string& node, const hook_call& call);
  void await_scratch(const std::string& node, const hook_call& call);
  void answer_hook(const std::string& node, hook_reply reply);
  /// After the checks that the node owes.
  void answer_when_drained(const std::string& node, hook_reply reply);
  void tell_job(job_news news, surroundings::continuation then);

  surroundings& world_;
  std::chrono::milliseconds interval_;
  hub_clock clock_;
  attendance agents_;
  rounds rounds_;
  commands commands_{world_, clock_, agents_};
  scratch_terms scratch_terms_;
  scratch_desk scratch_{world_, clock_, agents_, scratch_terms_};
  bool checks_after_every_job_ = false;
  instant next_periodic_;
  /// When the scheduler is to be compared again, since a hook's failure has given a reason of its
  /// own.
  std::set<instant> late_passes_;

  std::set<std::string> stale_;
  bool is_reading_ = false;
  instant read_not_before_;
  std::map<std::string, std::set<std::uint64_t>> open_hooks_;
};

}  // namespace muster::health
