// Completes the settings of DHCP from what this host has.
#pragma once

#include "actors/boot/rules/dnsmasq_config.hpp"

namespace muster::boot {

/// Also makes the directory, unless DHCP is off.
result<dnsmasq_setup> prepare_dhcp(const settings& config, const endpoint& boot_service);

/// Interfaces and boot loaders that are not there.
std::vector<std::string> missing_on_host(const dnsmasq_setup& setup);

}  // namespace muster::boot
