// Whether a node has failed, and whether an incident holds back its repair.
#pragma once

#include "messages/health.hpp"
#include "messages/incidents.hpp"
#include "storage/transaction.hpp"

namespace muster::storage {

struct trouble {
  symptom sign = symptom::checks;
  std::string detail;
  /// The event that showed it, or 0.
  sequence cause = 0;
};

/// What is wrong with a node that nobody has asked to go down.
std::optional<trouble> trouble_of(const snapshot& view, const std::string& node);

/// Whether the node's agent has answered with a failure whose action is more than Log.
bool fails_a_check(const health_record& health);

/// The open incident that suspends the node's automatic reboots, or 0.
std::uint64_t suspending_incident(const snapshot& view, std::string_view node);
std::uint64_t suspending_incident(transaction& change, std::string_view node);

/// "incident 3", as an obstacle to a request. Empty for 0.
std::string incident_obstacle(std::uint64_t number);

/// The node's latest events, the newest first, for as long as `visit` returns true.
void recent_events(const snapshot& view, std::string_view node,
                   const std::function<bool(const value&)>& visit);

}  // namespace muster::storage
