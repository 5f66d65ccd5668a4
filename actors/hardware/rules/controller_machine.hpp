// When to visit one controller, and the steps of a visit: decide access, learn the key if need be,
// walk or poll, record, tell the nodes, rotate the password if asked, subscribe.
//
// Invariants: there is one visit at a time, within a turn; an errand is answered by a visit that
// began after it arrived, once all that the visit saw is stored.
#pragma once

#include <set>

#include "actors/hardware/rules/roster.hpp"

namespace muster::hardware {

class controller_machine {
 public:
  using effects = std::vector<controller_effect>;

  /// Unauthenticated hints start a visit no sooner than this after the last that one started.
  static constexpr std::chrono::seconds min_hint_gap{1};
  static constexpr std::chrono::seconds first_retry{2};
  /// Controllers lock an account after a few failed logins.
  static constexpr std::chrono::minutes login_retry{10};

  controller_machine(saved_controller saved, timing intervals, std::uint64_t seed);

  effects start(instant now);
  effects handle(controller_input input, instant now);

 private:
  /// What a poll compares, to tell whether a walk is due.
  struct node_glance {
    std::uint32_t ordinal = 0;
    state power = state::empty;
    std::string serial;
  };

  struct visit {
    std::vector<errand> errands;
    /// The first is in use. The others are tried if it fails.
    std::vector<std::string> origins;
    bool urgent = false;
    bool contacted = false;
    /// A hint has come while logins are held back. They are sent only if the key is a new one.
    bool only_if_new_key = false;
    std::shared_ptr<visit_outcome> outcome = std::make_shared<visit_outcome>();
    /// While hardware is adopted: the first origin that answered, and failed all the same.
    std::shared_ptr<visit_outcome> telling_failure;
    reach status_before = reach::unseen;
    std::set<std::string> unanswered_nodes;
    rechecks others;
    visit_result result;
    std::string rotation_fault;

    const errand* find(errand::kind what) const;
  };

  void on(turn granted);
  void on(errand asked);
  void on(const controller_hint& hint);
  void on(controller_plan planned);
  void on(access_decided answer);
  void on(contacted answer);
  void on(observed answer);
  void on(visit_recorded answer);
  void on(const node_answer& answer);
  void on(const rotation_ended& answer);
  void on(subscribed answer);

  std::vector<std::string> origins_to_try() const;
  redfish::target target() const;
  bool login_has_failed() const { return status_ == reach::refused || status_ == reach::untrusted; }
  bool is_pointless(const errand& asked) const;
  bool needs_walk_after(const observation& polled) const;
  void try_origin();
  void fail(failure cause);
  void after_storing();
  void report();
  void end_visit();
  void schedule_after_visit();
  void make_wish(bool ends_turn);
  instant after(std::chrono::microseconds interval);
  void request(controller_request wanted) { out_.emplace_back(std::move(wanted)); }
  void notify(controller_notice notice) { out_.emplace_back(std::move(notice)); }

  std::string xname_;
  controller_plan planned_;
  timing intervals_;
  std::uint64_t random_;
  reach status_;
  std::string known_origin_;
  /// See `placed_origin_of`.
  std::optional<std::string> placed_origin_;
  /// From an announcement that has not expired.
  std::string announced_origin_;

  /// The key of the peer that refused our logins last.
  std::string refusing_pin_;

  std::vector<std::string> node_ids_;
  std::vector<poll_source> poll_sources_;
  std::vector<node_glance> glances_;
  instant visit_due_;
  instant walk_due_;
  instant last_hinted_visit_;
  unsigned failures_ = 0;
  bool hinted_ = false;
  bool walk_wanted_ = false;
  bool subscribed_ = false;
  std::vector<errand> errands_;
  std::unique_ptr<visit> visit_;

  instant now_;
  effects out_;
};

}  // namespace muster::hardware
