// The cabling supervisor's decisions: which switches have actors, when they are poked, who hears of
// a reading, and when unplugged hardware counts as removed.
#pragma once

#include <list>

#include "actors/cabling/rules/reception.hpp"
#include "actors/support/hosting.hpp"
#include "storage/writer.hpp"

namespace muster::cabling {

/// Time has passed.
struct tick {};
/// From the journal: these records of the plan, SNMP logins or arrivals have new versions.
struct records_changed {
  std::vector<storage::record_change> changes;
};
/// The switches that the plan gives an address. It answers `load_switches`.
struct switch_roster {
  std::uint64_t revision = 0;
  std::vector<std::string> xnames;
};
/// A switch's actor has ended without being asked to.
struct actor_failed {
  std::string xname;
  /// 0 on the hub.
  std::uint64_t generation = 0;
};
/// Traps that may be about a link have come from these addresses.
struct trap_heard {
  std::set<std::string> ips;
};
struct leases_changed {
  std::vector<lease> leases;
};
/// From the API. It is answered once each of the switches has been read anew, and that is stored.
struct poll_request {
  std::vector<std::string> xnames;
  std::uint64_t plan_revision = 0;
  std::function<void()> answer;
};

using supervisor_input = std::variant<tick, records_changed, result<switch_roster>, switch_read,
                                      actor_failed, posts_changed, trap_heard, leases_changed,
                                      report_heard, claim_advanced, claim_visited, poll_request>;

switch_roster roster_in(const storage::snapshot& view);

class supervisor_effects : public reception_effects {
 public:
  virtual void load_switches() = 0;
  virtual void start_switch(const std::string& xname) = 0;
  virtual posts present_posts() { return {}; }
  /// Takes the place of `start_switch` for a cabinet that `present_posts` has named.
  virtual void host_switch(const std::string& /*xname*/, std::uint64_t /*generation*/) {}
  virtual void stop_switch(const std::string& xname) = 0;
  /// Does nothing if it has no actor.
  virtual void to_switch(const std::string& xname, poke message) = 0;
};

class supervision {
 public:
  static constexpr std::chrono::seconds first_restart{1};
  static constexpr std::chrono::minutes slowest_restart{5};
  /// However many machines report, all switches are poked no more often.
  static constexpr std::chrono::milliseconds poke_gap{200};

  supervision(supervisor_effects& effects, std::chrono::microseconds removal_after)
      : do_{effects}, removal_after_{removal_after} {}

  /// Before any input.
  void restore(const storage::snapshot& view, instant now);
  void handle(supervisor_input input, instant now);

 private:
  struct watched_switch {
    std::uint64_t generation = 0;
    std::string ip;
    /// Since when each of its controllers has been silent behind a port that is down.
    std::map<std::string, instant> unplugged;
    unsigned failures = 0;
    std::optional<instant> restart;
  };
  struct open_request {
    poll_request asked;
    /// Nothing until the roster is that of its plan.
    std::optional<instant> since;
  };

  void on(tick passed);
  void on(const records_changed& news);
  void on(const result<switch_roster>& roster);
  void on(switch_read read);
  void on(const actor_failed& failed);
  void on(posts_changed moved);
  void on(const trap_heard& trap);
  void on(const leases_changed& news) { reception_.take(news.leases, now_); }
  void on(report_heard heard) { reception_.hear(std::move(heard), now_); }
  void on(claim_advanced answer) { reception_.take(std::move(answer), now_); }
  void on(const claim_visited& answer) { reception_.take(answer, now_); }
  void on(poll_request request);

  void start(const std::string& xname);
  void poke_all(poke message);
  void watch_removals(watched_switch& watched, switch_news& news);
  void serve_requests(const std::function<bool(const std::string&, instant)>& is_read);

  supervisor_effects& do_;
  std::chrono::microseconds removal_after_;
  instant now_;
  std::map<std::string, watched_switch> switches_;
  posts posts_;
  std::optional<std::uint64_t> revision_;
  bool roster_is_stale_ = true;
  bool is_loading_ = false;
  instant next_poke_ = instant::min();
  /// The API bounds them.
  std::list<open_request> requests_;
  mac_map macs_;
  reception reception_{do_, macs_};
};

}  // namespace muster::cabling
