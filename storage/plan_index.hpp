// One revision of the plan in memory, with the index through which all names resolve. It never
// changes once built, so threads share it freely.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "messages/address.hpp"
#include "messages/plan.hpp"

namespace muster::storage {

class snapshot;

class plan_index {
 public:
  plan_index(const snapshot& view, std::uint64_t revision);
  plan_index(const plan_index&) = delete;

  std::uint64_t revision() const { return revision_; }
  const plan& content() const { return plan_; }

  /// By an xname in normal form.
  const location* at(std::string_view xname) const;
  /// By xname, host name, alias or nid, as a person may spell it.
  const location* find(std::string_view name) const;
  /// The entries at and inside a location, which itself needs no entry.
  std::span<const location> within(std::string_view xname) const;
  /// The host name if the location has one, else its xname.
  std::string label_of(std::string_view xname) const;

  /// What the controller's cabinet computes for it, if anything.
  std::optional<std::string> computed_ip_of(std::string_view controller) const;
  std::optional<std::string> computed_mac_of(std::string_view controller) const;
  /// Whether the plan names `ip` for this controller, directly or through a MAC.
  bool predicts(const location& controller, std::string_view ip) const;
  /// Whether `ip` lies in a management network, or in a cabinet's range of controllers.
  bool is_management(std::string_view ip) const;

 private:
  std::uint64_t revision_;
  plan plan_;
  std::unordered_map<std::string_view, const location*> by_xname_;
  /// In lower case.
  std::unordered_map<std::string, const location*> by_name_;
  std::unordered_map<std::uint64_t, const location*> by_nid_;
  std::vector<ip_range> management_;
};

bool is_node(const location& place);
bool is_controller(const location& place);

/// The node or controller whose inventory has the part at this location.
std::string holder_of(std::string_view part_location);

}  // namespace muster::storage
