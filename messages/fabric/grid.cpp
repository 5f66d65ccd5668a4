// Factors a graph into paths and rings. Opposite sides of a square run along the same axis, and so
// do two edges that meet and lie in no square together.
#include <algorithm>
#include <numeric>

#include "messages/fabric/shape.hpp"

namespace muster::fabric {
namespace {

constexpr std::size_t max_grid_degree = 24;

class edge_classes {
 public:
  explicit edge_classes(const switch_graph& switches) : switches_{switches} {
    leaders_.resize(switches.size() * max_grid_degree);
    std::iota(leaders_.begin(), leaders_.end(), 0);
    for (index own = 0; own < switches.size(); ++own)
      for (const auto& one : switches.edges_of(own))
        for (const auto& other : switches.edges_of(own))
          if (one.to < other.to)
            relate(own, one.to, other.to);
  }

  index of(index one, index other) {
    const auto [low, high] = std::minmax(one, other);
    const auto& edges = switches_.edges_of(low);
    const auto rank =
        std::ranges::lower_bound(edges, high, {}, &switch_graph::edge::to) - edges.begin();
    auto edge = static_cast<index>(low * max_grid_degree + rank);
    while (leaders_[edge] != edge)
      edge = leaders_[edge] = leaders_[leaders_[edge]];
    return edge;
  }

 private:
  void unite(index one, index other) { leaders_[one] = other; }

  void relate(index corner, index one, index other) {
    if (!switches_.are_joined(one, other))
      for (const auto& far : switches_.edges_of(one))
        if (far.to != corner && switches_.are_joined(far.to, other) &&
            !switches_.are_joined(far.to, corner)) {
          unite(of(corner, one), of(other, far.to));
          return unite(of(corner, other), of(one, far.to));
        }
    unite(of(corner, one), of(corner, other));
  }

  const switch_graph& switches_;
  std::vector<index> leaders_;
};

/// Without the edges of one class a grid falls into slices, which form a path or a ring.
std::optional<axis> axis_of(const switch_graph& switches, edge_classes& classes, index chosen) {
  const auto slice = switches.parts([&](index a, index b) { return classes.of(a, b) != chosen; });
  std::vector<std::vector<index>> beside(count_of(slice));
  for (index own = 0; own < switches.size(); ++own)
    for (const auto& out : switches.edges_of(own))
      if (auto& known = beside[slice[own]];
          slice[own] != slice[out.to] && std::ranges::count(known, slice[out.to]) == 0) {
        if (known.size() == 2)
          return std::nullopt;
        known.push_back(slice[out.to]);
      }
  const auto rim = std::ranges::find(beside, 1U, &std::vector<index>::size);
  axis made{0, rim == beside.end()};
  std::vector<index> position(beside.size(), nowhere);
  for (auto at = made.wraps ? 0 : static_cast<index>(rim - beside.begin()); at != nowhere;) {
    position[at] = made.side++;
    const auto next =
        std::ranges::find(beside[at], nowhere, [&](index one) { return position[one]; });
    at = next == beside[at].end() ? nowhere : *next;
  }
  if (made.side < 2 || made.side != beside.size())
    return std::nullopt;
  for (const auto own : slice)
    made.positions.push_back(position[own]);
  return made;
}

bool fills_the_grid(const switch_graph& switches, const std::vector<axis>& axes) {
  std::size_t cells = 1;
  std::size_t ends = 0;
  std::vector<std::size_t> places(switches.size());
  for (const auto& [side, wraps, positions] : axes) {
    cells *= side;
    if (cells > switches.size())
      return false;
    ends += std::size_t{2} * (switches.size() / side) * (wraps ? side : side - 1);
    for (index own = 0; own < switches.size(); ++own)
      places[own] = places[own] * side + positions[own];
  }
  for (const auto& one : switches.vertices)
    ends -= one.edges.size();
  std::ranges::sort(places);
  return cells == switches.size() && ends == 0 &&
         std::ranges::adjacent_find(places) == places.end();
}

/// In a torus, two sides of 2 are a ring of 4.
void merge_pairs(std::vector<axis>& axes) {
  while (axes.size() >= 2 && axes[axes.size() - 2].side == 2) {
    const auto last = std::move(axes.back());
    axes.pop_back();
    auto& ring = axes.back() = {4, true, std::move(axes.back().positions)};
    for (std::size_t own = 0; own < last.positions.size(); ++own)
      ring.positions[own] = 2 * last.positions[own] + (ring.positions[own] ^ last.positions[own]);
    std::ranges::stable_sort(axes, std::greater{}, &axis::side);
  }
}

std::vector<axis> exact_axes(const switch_graph& switches) {
  edge_classes classes{switches};
  std::vector<index> seen;
  std::vector<axis> axes;
  for (const auto& out : switches.edges_of(0)) {
    const auto chosen = classes.of(0, out.to);
    if (std::ranges::count(seen, chosen) > 0)
      continue;
    seen.push_back(chosen);
    auto found = axis_of(switches, classes, chosen);
    if (!found)
      return {};
    axes.push_back(std::move(*found));
  }
  if (!fills_the_grid(switches, axes))
    return {};
  std::ranges::stable_sort(axes, std::greater{}, &axis::side);
  if (std::ranges::any_of(axes, &axis::wraps))
    merge_pairs(axes);
  return axes;
}

}  // namespace

std::vector<axis> grid_axes(const switch_graph& switches) {
  std::size_t degree = 0;
  for (const auto& one : switches.vertices)
    degree = std::max(degree, one.edges.size());
  if (degree == 0 || degree > max_grid_degree)
    return {};
  if (auto axes = exact_axes(switches); !axes.empty())
    return axes;
  // A torus or a hypercube that lacks one cable has just two switches with a port to spare.
  std::vector<index> short_ones;
  for (index own = 0; own < switches.size(); ++own)
    if (switches.edges_of(own).size() < degree)
      short_ones.push_back(own);
  if (short_ones.size() != 2)
    return {};
  auto mended = switches;
  mended.join(short_ones[0], short_ones[1], 0);
  return exact_axes(mended);
}

}  // namespace muster::fabric
