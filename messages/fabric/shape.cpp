#include "messages/fabric/shape.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace muster::fabric {
namespace {

/// A tree may have one cable in so many within a level.
constexpr std::size_t cables_per_stray = 20;

bool is_tree(const switch_graph& switches, const std::vector<index>& levels) {
  std::size_t cables = 0;
  std::size_t strays = 0;
  for (index own = 0; own < switches.size(); ++own)
    for (const auto& out : switches.edges_of(own)) {
      cables += out.cables;
      strays += levels[own] == levels[out.to] ? out.cables : 0;
    }
  return strays * cables_per_stray <= cables;
}

bool is_complete(const switch_graph& switches) {
  std::size_t ends = 0;
  for (const auto& one : switches.vertices)
    ends += one.edges.size();
  // As in a tree, a cable may be missing here and there.
  const auto all = std::size_t{switches.size()} * (switches.size() - 1);
  return (all - ends) * cables_per_stray <= all;
}

/// The number of shortest paths to each switch, up to 2.
std::vector<index> path_counts(const switch_graph& switches, index from) {
  const auto distance = switches.distances({from});
  std::vector<index> counts(switches.size());
  counts[from] = 1;
  std::vector<index> order{from};
  for (std::size_t next = 0; next < order.size(); ++next)
    for (const auto& out : switches.edges_of(order[next]))
      if (distance[out.to] == distance[order[next]] + 1) {
        if (counts[out.to] == 0)
          order.push_back(out.to);
        counts[out.to] = std::min<index>(2, counts[out.to] + counts[order[next]]);
      }
  return counts;
}

/// Hosts are on the first and the last stage. With them on one only, the same graph is a fat tree.
index butterfly_stages(const switch_graph& switches) {
  std::vector<index> ends;
  for (index own = 0; own < switches.size(); ++own)
    if (!switches.vertices[own].hosts.empty())
      ends.push_back(own);
  const auto radix = ends.empty() ? 0 : switches.edges_of(ends[0]).size();
  const auto width = ends.size() / 2;
  if (radix < 2 || ends.size() % 2 != 0 || switches.size() % width != 0 || switches.size() == 4)
    return 0;
  const auto stages = static_cast<index>(switches.size() / width);
  std::size_t reach = 1;
  for (index stage = 1; stage < stages && reach <= width; ++stage)
    reach *= radix;
  for (const auto& one : switches.vertices)
    if (reach != width || one.edges.size() != (one.hosts.empty() ? 2 : 1) * radix)
      return 0;
  for (const auto from : ends) {
    const auto distance = switches.distances({from});
    const auto counts = path_counts(switches, from);
    if (static_cast<std::size_t>(std::ranges::count_if(ends, [&](index to) {
          return counts[to] == 1 && distance[to] == stages - 1;
        })) != width)
      return 0;
  }
  return stages;
}

bool joins_all_groups(const switch_graph& switches, const std::vector<index>& groups) {
  std::set<std::pair<index, index>> pairs;
  for (index own = 0; own < switches.size(); ++own)
    for (const auto& out : switches.edges_of(own))
      if (groups[own] < groups[out.to])
        pairs.emplace(groups[own], groups[out.to]);
  const std::size_t count = count_of(groups);
  const auto all = count * (count - 1) / 2;
  return count >= 2 && (all - pairs.size()) * cables_per_stray <= all;
}

bool are_equal_cliques(const switch_graph& switches, const std::vector<index>& groups) {
  std::vector<std::size_t> sizes(count_of(groups));
  std::size_t inside = 0;
  for (index own = 0; own < switches.size(); ++own) {
    ++sizes[groups[own]];
    inside += std::ranges::count(switches.edges_of(own), groups[own],
                                 [&](const auto& out) { return groups[out.to]; });
  }
  const auto all = switches.size() * (sizes[0] - 1);
  return sizes[0] >= 3 && std::ranges::count(sizes, sizes[0]) == std::ssize(sizes) &&
         (all - inside) * cables_per_stray <= all;
}

/// Two switches of one group have more neighbours in common than the ends of a global link.
std::vector<index> dragonfly_groups(const switch_graph& switches) {
  std::map<std::pair<index, index>, std::ptrdiff_t> shared;
  std::set<std::ptrdiff_t, std::greater<>> thresholds;
  for (index own = 0; own < switches.size(); ++own)
    for (const auto& out : switches.edges_of(own))
      thresholds.insert(shared[{own, out.to}] =
                            std::ranges::count_if(switches.edges_of(own), [&](const auto& third) {
                              return switches.are_joined(out.to, third.to);
                            }));
  for (const auto least : thresholds) {
    auto groups = switches.parts([&](index a, index b) { return shared[{a, b}] >= least; });
    if (are_equal_cliques(switches, groups) && joins_all_groups(switches, groups))
      return groups;
  }
  return {};
}

/// In a Dragonfly+, each group is a tree of two levels, and the spines have the global links.
std::vector<index> groups_of_trees(const switch_graph& switches, const std::vector<index>& levels) {
  for (index own = 0; own < switches.size(); ++own)
    for (const auto& out : switches.edges_of(own))
      if (levels[own] > 2 || (levels[own] == 1 && levels[out.to] == 1))
        return {};
  auto groups = switches.parts([&](index a, index b) { return levels[a] != levels[b]; });
  return joins_all_groups(switches, groups) ? groups : std::vector<index>{};
}

topology kind_of_grid(const std::vector<axis>& axes) {
  return axes[0].side == 2                         ? topology::hypercube
         : std::ranges::any_of(axes, &axis::wraps) ? topology::torus
                                                   : topology::mesh;
}

}  // namespace

shape::shape(const graph& whole) : switches{whole, switch_graph::with::missing_links} {
  if (switches.size() == 0)
    return;
  std::vector<index> roots;
  for (index own = 0; own < switches.size(); ++own)
    if (whole[switches.vertices[own].device].is_root)
      roots.push_back(own);
  levels = tree_levels(switches, roots);
  stages = roots.empty() ? butterfly_stages(switches) : 0;
  groups = stages == 0 ? groups_of_trees(switches, levels) : groups;
  if (!groups.empty() || (stages == 0 && is_tree(switches, levels))) {
    kind = groups.empty() ? topology::fat_tree : topology::dragonfly;
    return;
  }
  std::ranges::fill(levels, 1);
  if (stages > 0)
    kind = topology::butterfly;
  else if (is_complete(switches))
    kind = topology::all_to_all;
  else if (axes = grid_axes(switches); !axes.empty())
    kind = kind_of_grid(axes);
  else if (groups = dragonfly_groups(switches); !groups.empty())
    kind = topology::dragonfly;
}

}  // namespace muster::fabric
