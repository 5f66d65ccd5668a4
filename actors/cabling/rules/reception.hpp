// Machines that have reported from the discovery image, and leases: when to locate, probe, visit
// and decide for each, and when to answer it.
//
// Invariant: a claim has one request outstanding, and is not closed meanwhile. All that a restart
// loses is found out again.
#pragma once

#include <set>

#include "actors/cabling/rules/claims.hpp"
#include "messages/controller_calls.hpp"
#include "messages/placement.hpp"

namespace muster::cabling {

/// From the listener, which has made `report.boot` a digest. It is answered once.
struct report_heard {
  machine_report report;
  std::string ip;
  /// The boot service gave the discovery image to this MAC at this address a short while ago.
  bool has_ticket = false;
  std::function<void(result<verdict>)> answer;
};

/// What a request's answer is matched by.
struct claim_id {
  std::string mac;
  std::uint64_t generation = 0;
};
struct claim_advanced {
  claim_id id;
  result<progress> outcome;
};
/// A visit or a probe has ended.
struct claim_visited {
  claim_id id;
  visit_result outcome;
};

class reception_effects {
 public:
  virtual ~reception_effects() = default;
  virtual void advance(claim_id id, claim asked, findings found) = 0;
  /// With an id, these are answered by `claim_visited`.
  virtual void visit(std::optional<claim_id> id, visit_request wanted) = 0;
  virtual void probe(claim_id id, std::string origin) = 0;
  virtual void drop(std::string mac, std::string why) = 0;
};

class reception {
 public:
  /// Machines that run the discovery image at once. More are told to try again.
  static constexpr std::size_t max_reports = 20'000;
  static constexpr std::size_t probes_at_once = 256;
  /// The longest that an answer is held back for want of news.
  static constexpr std::chrono::seconds longest_hold{10};
  /// A machine that has not reported for so long has gone, and is nobody's rival.
  static constexpr std::chrono::seconds gone_after{45};
  /// How long it stays listed then.
  static constexpr std::chrono::hours listed_for{24};
  /// A controller restarts its web server at a new address, while IPMI answers at once.
  static constexpr std::chrono::seconds redfish_head_start{45};

  reception(reception_effects& effects, const mac_map& switches)
      : do_{effects}, switches_{switches} {}

  void restore(const std::string& mac, const arrival_record& stored, instant now);
  void hear(report_heard heard, instant now);
  void take(const std::vector<lease>& leases, instant now);
  void take(claim_advanced answer, instant now);
  void take(const claim_visited& answer, instant now);
  /// An operator has changed the record of this arrival, or the plan has changed.
  void reconsider(const std::string& mac, instant now);
  void reconsider_all(instant now);
  /// A switch has been read, which has or had these MACs.
  void relocate(const std::set<std::string>& macs, instant now);
  void tick(instant now);

  /// Whether a claim has come to wait for the switches since this was last asked.
  bool take_wish_to_poll() { return std::exchange(wants_poll_, false); }

 private:
  struct entry {
    claim asked;
    /// Of a report; empty for a lease.
    std::string boot;
    std::uint64_t generation = 0;
    instant since;
    instant heard_at;
    findings found{.where = std::unexpected{""}};
    std::optional<progress> last;
    /// The location that it was granted, or claimed before a restart, whatever the switches say.
    std::optional<port_match> held;
    /// The request that is outstanding; `wait` for a decision.
    std::optional<progress::action> busy;
    bool is_stale = true;
    instant retry_at;
    instant decided_at;
    unsigned failures = 0;
    unsigned refusals = 0;
    std::optional<instant> checked_at;
    bool was_probed = false;
    instant poll_at;
    std::chrono::seconds poll_gap{0};
    /// As first reported, and since when it has been otherwise.
    std::vector<lan_port> ports;
    std::optional<instant> readdressed_at;
    std::optional<instant> done_at;
    /// Polls that have followed the power-off.
    std::size_t farewells = 0;
    std::function<void(result<verdict>)> waiter;
    /// The summary that the waiter has heard last.
    std::string knows;

    arrival_step step() const {
      return last && last->record ? last->record->step : arrival_step::locating;
    }
  };

  entry& begin(const std::string& mac, const std::string& ip, const std::string& boot);
  void close(const std::string& mac, const std::string& why);
  bool is_live(const entry& one) const;
  bool is_owed_rotation(const entry& one) const;
  void locate(entry& one);
  void hold(entry& one, const arrival_record* stored);
  bool is_spoken_for(const entry& lease) const;
  /// Nothing while it has to wait for another claim.
  std::optional<findings> findings_for(const entry& one) const;
  void consider(entry& one);
  void act(entry& one);
  void answer(entry& one);
  void pass_time(entry& one);
  void consider_at(const std::string& controller);

  reception_effects& do_;
  const mac_map& switches_;
  instant now_;
  std::map<std::string, entry> entries_;
  /// The MACs of the claims to each controller's location.
  std::map<std::string, std::set<std::string>> claims_to_;
  /// Likewise for `entry::held`.
  std::map<std::string, std::set<std::string>> holders_of_;
  std::map<std::string, std::string> ip_of_lease_;
  std::map<std::string, std::string> mac_of_lease_;
  std::uint64_t generations_ = 0;
  std::size_t reports_ = 0;
  std::size_t probes_ = 0;
  bool wants_poll_ = false;
  /// Reports that differ from the last cost a commit each, and anybody may send them.
  double allowance_ = max_reports * 5;
  std::optional<instant> allowance_at_;
};

}  // namespace muster::cabling
