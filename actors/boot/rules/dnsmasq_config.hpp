// dnsmasq's configuration, which it reads only when it starts.
#pragma once

#include <string>
#include <vector>

#include "config/settings.hpp"
#include "messages/ipv4.hpp"
#include "messages/plan.hpp"

namespace muster::boot {

inline constexpr std::string_view bios_loader = "undionly.kpxe";
inline constexpr std::string_view uefi_loader = "snponly.efi";

/// The settings, with what the hub has found out and filled in. Paths are absolute.
struct dnsmasq_setup {
  /// Its `tftp_root` is empty if there is nothing to serve.
  dhcp_settings dhcp;
  std::vector<std::string> gateways;
  /// The boot service's, whose host may be a wildcard.
  endpoint boot;
  std::string group;

  std::string config_file() const { return dhcp.directory + "/dnsmasq.conf"; }
  std::string dhcp_hosts_file() const { return dhcp.directory + "/dhcp-hosts"; }
  std::string hosts_file() const { return dhcp.directory + "/hosts"; }
  std::string log_file() const { return dhcp.directory + "/dnsmasq.log"; }
};

/// Refuses settings that cannot work together, and paths that dnsmasq would misread.
result<> check_setup(const dnsmasq_setup& setup);

/// The IPv4 ranges of the plan's networks and cabinets, each once, the narrowest first.
std::vector<ipv4_span> subnets_of(const plan& whole);
std::vector<ipv4_span> pools_of(const dhcp_settings& dhcp);

std::string config_text(const dnsmasq_setup& setup, const std::vector<ipv4_span>& subnets);

/// What will not work as the site probably meant it.
std::vector<std::string> doubts_about(const dnsmasq_setup& setup,
                                      const std::vector<ipv4_span>& subnets);

}  // namespace muster::boot
