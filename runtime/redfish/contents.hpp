// The readings that fill in what a node or a controller holds. Each asks `from` for its resources,
// and builds nothing while any are pending.
//
// A kind that might lack a part is marked incomplete. A part whose facts could be read only by half
// is left out rather than reported with less, which would look like a change.
#pragma once

#include <algorithm>

#include "messages/observation.hpp"
#include "runtime/redfish/layout.hpp"
#include "runtime/redfish/resources.hpp"

namespace muster::redfish {

void read_board(resources& from, const node_layout& node, observed_contents& into);
void read_processors(resources& from, const node_layout& node, observed_contents& into);
void read_memory(resources& from, const node_layout& node, observed_contents& into);
void read_drives(resources& from, const node_layout& node, observed_contents& into);

/// NICs and interfaces. `controller` holds the controller's interfaces already.
void read_network(resources& from, const node_layout& node, const observed_contents& controller,
                  observed_contents& into);
void read_interfaces(const collection& listed, observed_contents& into);

/// The controller's own board, its interfaces, its enclosure and the power supplies.
void read_controller(resources& from, const layout& all, observed_contents& into);

/// Shares the firmware inventory out among the controller and the nodes, which are in the order of
/// `all.nodes`.
void read_firmware(resources& from, const layout& all, observation& into);

inline void mark_incomplete(observed_contents& contents, part_kind kind) {
  if (std::ranges::find(contents.incomplete, kind) == contents.incomplete.end())
    contents.incomplete.push_back(kind);
}

inline bool holds(const observed_contents& contents, part_kind kind) {
  return std::ranges::find(contents.found.parts, kind, &part::kind) != contents.found.parts.end();
}

}  // namespace muster::redfish
