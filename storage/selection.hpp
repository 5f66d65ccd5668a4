// Resolves a nodeset against the plan. Set operators apply to locations and not to their spellings,
// so `cn[1-8]!x1000c0s0b0n0` does what it says.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "storage/plan_index.hpp"
#include "storage/snapshot.hpp"

namespace muster::storage {

struct selection {
  /// Keeps `places` alive.
  std::shared_ptr<const plan_index> plan;
  /// In natural order. A name selects its location and everything inside it.
  std::vector<const location*> places;

  std::vector<const location*> nodes() const;
  /// The selected controllers, and those of the selected nodes.
  std::vector<const location*> controllers() const;
  /// The selected nodes and controllers.
  std::vector<const location*> holders() const;
};

/// An empty expression selects the whole plan. A name that the plan lacks is an error.
result<selection> select(const snapshot& view, std::string_view expression);

/// Only the nodes, for a call that acts on them. An empty expression, or no node, is an error.
result<selection> select_nodes(const snapshot& view, std::string_view expression);

/// As a nodeset of host names, or of xnames where there are none.
std::string fold_labels(const std::vector<const location*>& places);

}  // namespace muster::storage
