// Ranks the switches of a tree, which may have hosts on its spines and leaves without any.
#include <algorithm>
#include <numeric>

#include "messages/fabric/shape.hpp"

namespace muster::fabric {
namespace {

/// A spine may carry a few hosts, but most of its neighbours carry more.
bool is_leaf(const switch_graph& switches, index own) {
  const auto& [device, edges, hosts] = switches.vertices[own];
  const auto fuller = std::ranges::count_if(edges, [&, count = hosts.size()](const auto& out) {
    return switches.vertices[out.to].hosts.size() > count;
  });
  return !hosts.empty() && (fuller < 2 || 2 * fuller <= std::ssize(edges));
}

/// A switch two steps nearer to the leaves that has all of `inner` as neighbours, or nearly.
index twin_of(const switch_graph& switches, const std::vector<index>& distance,
              const std::vector<index>& inner) {
  for (const auto& out : switches.edges_of(inner.front())) {
    if (distance[out.to] + 1 != distance[inner.front()])
      continue;
    const auto shared =
        std::ranges::count_if(inner, [&](index one) { return switches.are_joined(out.to, one); });
    if (10 * shared >= 9 * std::ssize(inner))
      return out.to;
  }
  return nowhere;
}

std::vector<index> levels_below(const switch_graph& switches, const std::vector<index>& roots) {
  auto levels = switches.distances(roots);
  std::ranges::replace(levels, nowhere, 0);
  const auto height = count_of(levels);
  for (auto& level : levels)
    level = height - level;
  return levels;
}

}  // namespace

std::vector<index> tree_levels(const switch_graph& switches, const std::vector<index>& roots) {
  if (!roots.empty())
    return levels_below(switches, roots);
  std::vector<index> leaves;
  for (index own = 0; own < switches.size(); ++own)
    if (is_leaf(switches, own))
      leaves.push_back(own);
  const auto distance = switches.distances(leaves);
  std::vector<index> order(switches.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](index own) { return distance[own]; });
  // The way from the leaves leads up, and then down again into parts that have no hosts yet.
  std::vector<index> levels(switches.size(), 1);
  std::vector<bool> descends(switches.size());
  for (const auto own : order) {
    if (distance[own] == 0 || distance[own] == nowhere)
      continue;
    std::vector<index> inner;
    for (const auto& out : switches.edges_of(own))
      if (distance[out.to] < distance[own])
        inner.push_back(out.to);
    const auto before = levels[inner.front()];
    descends[own] = distance[own] > 1 &&
                    (descends[inner.front()] || twin_of(switches, distance, inner) != nowhere);
    levels[own] = descends[own] ? std::max<index>(before - 1, 1) : before + 1;
  }
  return levels;
}

}  // namespace muster::fabric
