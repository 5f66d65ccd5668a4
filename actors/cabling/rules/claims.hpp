// The steps by which a machine's claim to a location is granted, each as one decision on the store.
//
// Invariants: a password is handed out only for a MAC on a planned port whose location is empty or
// whose controller has just been found silent, and only after it is stored. A location that two
// machines claim is given to neither without an operator.
#pragma once

#include <functional>
#include <memory>

#include "actors/cabling/rules/addressing.hpp"
#include "actors/cabling/rules/mac_map.hpp"
#include "messages/api.hpp"
#include "messages/machine_report.hpp"

namespace muster::cabling {

struct claim_policy {
  sealer secrets;
  std::function<std::string()> make_password;
  std::function<bool(storage::transaction&, const location& node)> is_locked;
  address_policy addresses;
};

struct claim {
  std::string mac;
  std::string ip;
  /// Null for a lease. Its `boot` is a digest.
  std::shared_ptr<const machine_report> report;
};

/// What has been found out about a claim, outside the store.
struct findings {
  std::expected<port_match, std::string> where;
  /// The MACs of other claims to that location: those with another controller, and with the same.
  std::vector<std::string> rivals;
  std::vector<std::string> siblings;
  /// The address that DHCP gave to the controller, if any.
  std::string leased_ip;
  /// Another MAC has a lease on the address that was reported for the controller.
  bool address_is_taken = false;
  /// For a lease: Redfish answers there.
  bool speaks_redfish = false;
  /// The controller of that location has just been visited.
  bool checked = false;
  /// Redfish has had time to start at a new address.
  bool may_try_ipmi = false;
  /// The machine was handed a password, and has stopped reporting.
  bool has_gone = false;
  /// What came of the visit that this step asked for; empty if it worked.
  std::optional<std::string> visit_fault;

  bool operator==(const findings&) const = default;
};

struct progress {
  enum class action { wait, probe, check, adopt, rotate, rest };

  /// `rest` is for a lease about which there is nothing to do until it shows on another port.
  action next = action::wait;
  /// Nothing if none is stored.
  std::optional<arrival_record> record;
  /// For `probe`, `check`, `adopt` and `rotate`.
  std::string controller;
  std::vector<std::string> origins;
  reach status = reach::unseen;
  verdict answer;
};

result<progress> advance(storage::transaction& change, const claim_policy& policy,
                         const claim& asked, const findings& found);

/// An operator gives a contested location to the machine with the call's `mac`.
result<value> accept_arrival(storage::transaction& change, const api_call& call);

void drop_arrival(storage::transaction& change, const std::string& mac, const std::string& why);

}  // namespace muster::cabling
