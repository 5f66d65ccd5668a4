// The kernel's view of InfiniBand, Omni-Path and Ethernet ports.
#pragma once

#include "messages/host_adapters.hpp"
#include "tools/agent/checks/finding.hpp"

namespace muster::agent {

struct probe;

/// `root` is what lies above /sys, and is empty as a rule.
host_adapters read_adapters(const std::string& root);

/// The check `Adapters [NAME] [GBPS]`.
finding check_adapters(const probe& at);

}  // namespace muster::agent
