// Ethernet interfaces. A stated one counts before the plan's MACs, and those before the
// inventories'.
#pragma once

#include <unordered_set>

#include "actors/cray/rules/plan_edit.hpp"
#include "messages/interfaces.hpp"

namespace muster::cray {

result<std::string> mac_named(std::string_view text);

result<std::pair<std::string, interface_record>> read_interface(const value& entry);
void store_interface(transaction& change, const std::string& mac,
                     const std::optional<interface_record>& wanted);

/// The xname of the location that has this MAC, or nothing.
std::string owner_of_mac(const snapshot& view, const std::string& mac);

std::unordered_map<std::string, texts> macs_by_owner(const snapshot& view);

/// Keeps the plan in step with interfaces. A node that has no MAC there takes that of its first
/// interface with an address, and the address too, so that DHCP serves it.
class interface_planner {
 public:
  explicit interface_planner(plan_edit& edit);

  /// Null for one that is deleted.
  void follow(const std::string& mac, const interface_record* is);

 private:
  plan_edit& edit_;
  std::unordered_map<std::string, std::string> owners_;
  std::unordered_set<std::string> ips_;
};

}  // namespace muster::cray
