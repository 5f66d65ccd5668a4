// The files that dnsmasq reads again on a signal: who gets which address, and who has which name.
// Only MACs, addresses and names that DNS can hold go into them.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "actors/boot/rules/leases.hpp"
#include "actors/boot/rules/mac_index.hpp"
#include "messages/ipv4.hpp"

namespace muster::boot {

struct host_files {
  std::string dhcp_hosts;
  std::string hosts;
  /// For each address that DHCP gives to certain MACs, those MACs.
  std::unordered_map<std::string, std::vector<std::string>> reserved;
  std::vector<std::string> doubts;
};

host_files host_files_of(const mac_index& macs, const std::vector<ipv4_span>& subnets,
                         const std::vector<ipv4_span>& pools);

/// The leases that keep a location's hardware from its address, as a rule those of the hardware
/// that it has replaced. In order.
std::vector<lease> leases_in_the_way(const host_files& files, const lease_table& leases);

}  // namespace muster::boot
