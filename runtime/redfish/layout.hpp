// Decides which of a controller's systems are nodes, which manager is the controller itself, and
// which chassis holds what. Where a failed read could change a choice, none is made.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/redfish/resources.hpp"

namespace muster::redfish {

struct node_layout {
  std::uint32_t ordinal = 0;
  /// Is read.
  const resource* system = nullptr;
  /// A second system that shows the same machine from its GPU board; it may be unread.
  const resource* baseboard = nullptr;
  /// Those whose adapters and devices are this node's.
  std::vector<const resource*> chassis;
  /// No chassis that might be this node's is unread.
  bool chassis_known = true;
};

struct layout {
  std::vector<node_layout> nodes;
  /// The nodes, and the systems that keep a number because they could not be read.
  std::size_t numbered = 0;
  /// A chassis controller's blade slots that could be read, by location.
  std::vector<std::pair<std::string, const resource*>> slots;
  /// Each of these may be null.
  const resource* manager = nullptr;
  const resource* enclosure = nullptr;
  const resource* powered = nullptr;
  /// Every chassis is read.
  bool chassis_known = true;
};

/// Means nothing while `from` is waiting.
layout read_layout(resources& from);

}  // namespace muster::redfish
