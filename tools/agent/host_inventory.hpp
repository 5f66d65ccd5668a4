// What a node has, as its own firmware and kernel tell it.
#pragma once

#include <string>
#include <string_view>

#include "messages/inventory.hpp"

namespace muster::agent {

/// The node's board, processors, memory and BIOS version in an SMBIOS table. A damaged table is
/// read up to the damage.
inventory read_smbios(std::string_view table);

/// That, and the Ethernet interfaces, from a sysfs that is mounted at `sys`.
inventory read_host(const std::string& sys);

}  // namespace muster::agent
