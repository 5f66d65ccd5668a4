// What a scan adds to that which is known of a subnet. Silence is not absence: only a whole scan,
// or a port that says that it is down, makes a link missing.
#pragma once

#include "messages/fabric/records.hpp"

namespace muster::fabric {

/// The scan, with the links and devices that it lacks marked as missing, or kept as they were.
subnet merge_scan(const subnet& known, subnet scan);

/// Notes a master that has stopped answering and been replaced, until it is back or `window` has
/// passed. One that was not allowed is not missed.
void follow_master(subnet& net, const std::vector<std::string>& allowed, timestamp now,
                   std::chrono::microseconds window);

/// Drops the links that are missing, and the devices that have no other.
void forget_missing(subnet& net);

/// When most nodes have a bad link, the fault is likelier a wrong plan or the manager than cables.
/// While this finding is open, no further node is held.
std::optional<finding> widespread_fault(const subnet& net, const findings& found);

/// Holds back the kinds of findings that show for a moment whenever the manager is at work.
class settling {
 public:
  explicit settling(std::chrono::microseconds delay) : delay_{delay} {}

  /// Takes out those that are neither `open` nor old enough.
  void filter(findings& found, const findings& open, instant now);
  bool is_waiting() const { return !first_seen_.empty(); }

 private:
  std::chrono::microseconds delay_;
  std::map<std::string, instant> first_seen_;
};

}  // namespace muster::fabric
