// The kind of a subnet's topology, and its measures.
#pragma once

#include "messages/fabric/graph.hpp"

namespace muster::fabric {

enum class topology {
  irregular,
  fat_tree,
  dragonfly,
  torus,
  mesh,
  hypercube,
  butterfly,
  all_to_all
};
constexpr auto names_of(topology /*tag*/) {
  return name_list("irregular", "fat tree", "dragonfly", "torus", "mesh", "hypercube", "butterfly",
                   "all-to-all");
}

/// One dimension of a torus, a mesh or a hypercube.
struct axis {
  index side = 0;
  bool wraps = false;
  /// By vertex.
  std::vector<index> positions;
};

/// It goes by the links as they should be, so that a missing one does not change the kind.
struct shape {
  explicit shape(const graph& whole);

  switch_graph switches;
  topology kind = topology::irregular;
  /// By vertex. Leaves are at 1, and so is every switch where there is no tree.
  std::vector<index> levels;
  /// Of a dragonfly, by vertex.
  std::vector<index> groups;
  /// The longest first.
  std::vector<axis> axes;
  /// Of a butterfly.
  index stages = 0;

  index height() const { return levels.empty() ? 0 : count_of(levels) - 1; }
  /// 0 for what is no switch.
  index level_of(index device) const {
    return switches.vertex_of[device] == nowhere ? 0 : levels[switches.vertex_of[device]];
  }
};

/// As if the switches formed a tree. `roots` may be empty.
std::vector<index> tree_levels(const switch_graph& switches, const std::vector<index>& roots);
/// Empty unless the switches are a product of paths and rings.
std::vector<axis> grid_axes(const switch_graph& switches);

enum class certainty { exact, bound, estimate };
constexpr auto names_of(certainty /*tag*/) {
  return name_list("exact", "bound", "estimate");
}

struct bisection {
  /// In each direction. A bound is an upper one: some split of the hosts has this much.
  double gbps = 0;
  certainty how = certainty::exact;
};

/// Of the links that are there. Nothing with fewer than two hosts.
std::optional<bisection> bisection_of(const graph& whole, const shape& form);

struct diameters {
  /// In links, between the two switches and the two hosts that are furthest apart.
  index switches = 0;
  index hosts = 0;
  /// Parts with no link between them, each of which is measured by itself.
  index islands = 0;
};

diameters diameters_of(const graph& whole);

struct blocking {
  /// The hosts' bandwidth over that of the thinnest layer of links above them.
  double ratio = 1;
  double worst_leaf = 1;
};

blocking blocking_of(const graph& whole, const shape& form);

}  // namespace muster::fabric
