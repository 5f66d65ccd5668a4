// The fabric as a scheduler and a layout see it: a forest, in which each host is under one switch,
// and switches that serve the same ones below are one.
#pragma once

#include "messages/fabric/views.hpp"

namespace muster::fabric {

struct branch {
  /// Made of letters, digits, '-', '_' and '.', and unlike any other.
  std::string name;
  std::vector<guid> switches;
  /// It has one or the other. Hosts are given by an adapter, and are in natural order.
  std::vector<const device*> hosts;
  std::vector<index> children;
  bool is_root = true;
};

/// Children come before their parents. A host hangs on the switch of its first adapter, even while
/// that link is missing. Parts with no link between them share no root.
std::vector<branch> hierarchy_of(const std::vector<subnet>& subnets, const host_filter& wanted);

}  // namespace muster::fabric
