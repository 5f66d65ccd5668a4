// Diameter, blocking ratio and bisection bandwidth.
#include <algorithm>
#include <numeric>

#include "messages/fabric/shape.hpp"

namespace muster::fabric {
namespace {

/// Up to so many switches, every split is tried.
constexpr index max_exhaustive = 16;
constexpr int max_passes = 8;
constexpr index starting_points = 4;

using sides = std::vector<char>;

double sum_of(const std::vector<double>& rates) {
  return std::accumulate(rates.begin(), rates.end(), 0.0);
}

/// Prices a split of the switches. If one side has more than half of the hosts, the links of the
/// slowest of them are cut too.
class cutter {
 public:
  explicit cutter(const switch_graph& switches) : switches_{switches} {
    for (index own = 0; own < switches.size(); ++own)
      for (const auto gbps : switches.vertices[own].hosts)
        hosts_.emplace_back(gbps, own);
    std::ranges::sort(hosts_);
  }

  std::size_t hosts() const { return hosts_.size(); }

  double price(const sides& side) const {
    double total = 0;
    std::size_t inside = 0;
    for (index own = 0; own < switches_.size(); ++own) {
      if (side[own] == 0)
        continue;
      inside += switches_.vertices[own].hosts.size();
      for (const auto& out : switches_.edges_of(own))
        total += side[out.to] == 0 ? out.gbps : 0;
    }
    const bool is_inside_fuller = 2 * inside > hosts();
    auto surplus = std::max(inside, hosts() - inside) - (hosts() + 1) / 2;
    for (auto host = hosts_.begin(); surplus > 0; ++host)
      if ((side[host->second] != 0) == is_inside_fuller) {
        total += host->first;
        --surplus;
      }
    return total;
  }

  /// Takes switches in this order until it has half of the hosts, and lets those without hosts go
  /// to the side that most of their links lead to.
  double price_along(const std::vector<index>& key) const {
    std::vector<index> order(switches_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](index own) { return key[own]; });
    sides side(switches_.size());
    std::size_t inside = 0;
    for (auto next = order.begin(); inside < hosts() / 2; ++next) {
      side[*next] = 1;
      inside += switches_.vertices[*next].hosts.size();
    }
    for (int pass = 0; pass < max_passes; ++pass)
      for (index own = 0; own < switches_.size(); ++own) {
        double pull = 0;
        for (const auto& out : switches_.edges_of(own))
          pull += side[out.to] != 0 ? out.gbps : -out.gbps;
        if (switches_.vertices[own].hosts.empty() && pull != 0)
          side[own] = static_cast<char>(pull > 0);
      }
    return price(side);
  }

 private:
  const switch_graph& switches_;
  std::vector<std::pair<double, index>> hosts_;
};

/// Whether the cut along the shape is known to be the narrowest.
bool has_formula(const switch_graph& switches, const shape& form) {
  const auto& first =
      *std::ranges::find_if(switches.vertices, [](const auto& one) { return !one.hosts.empty(); });
  const auto leaves = static_cast<std::size_t>(std::ranges::count(form.levels, 1U));
  std::size_t ends = 0;
  for (index own = 0; own < switches.size(); ++own) {
    const auto& [device, edges, hosts] = switches.vertices[own];
    ends += edges.size();
    if (edges.empty() || first.edges.empty() ||
        hosts != (form.level_of(device) == 1 ? first.hosts : std::vector<double>{}) ||
        std::ranges::count(edges, first.edges[0].gbps, &switch_graph::edge::gbps) !=
            std::ssize(edges))
      return false;
  }
  std::size_t whole = 0;
  for (const auto& one : form.axes)
    whole += 2 * leaves / one.side * (one.wraps ? one.side : one.side - 1);
  if (form.kind == topology::all_to_all)
    whole = leaves * (leaves - 1);
  else if (form.kind == topology::fat_tree && form.height() == 2)
    whole = 2 * leaves * (switches.size() - leaves);
  const bool has_even_sides =
      form.axes.empty()
          ? leaves % 2 == 0
          : std::ranges::all_of(form.axes, [](auto& one) { return one.side % 2 == 0; });
  return ends == whole && has_even_sides && switches.size() == form.switches.size();
}

}  // namespace

std::optional<bisection> bisection_of(const graph& whole, const shape& form) {
  const switch_graph switches{whole, switch_graph::with::present_links};
  const cutter cuts{switches};
  if (cuts.hosts() < 2)
    return std::nullopt;
  sides side(switches.size());
  bisection best{cuts.price(side)};
  if (switches.size() <= max_exhaustive) {
    for (index chosen = 1; chosen < 1U << (switches.size() - 1); ++chosen) {
      for (index own = 0; own < switches.size(); ++own)
        side[own] = static_cast<char>(chosen >> own & 1U);
      best.gbps = std::min(best.gbps, cuts.price(side));
    }
  } else {
    const auto try_along = [&](const std::vector<index>& by_vertex_of_form) {
      std::vector<index> key;
      key.reserve(switches.size());
      for (const auto& one : switches.vertices)
        key.push_back(by_vertex_of_form[form.switches.vertex_of[one.device]]);
      best.gbps = std::min(best.gbps, cuts.price_along(key));
    };
    for (const auto& one : form.axes)
      try_along(one.positions);
    try_along(!form.groups.empty() ? form.groups : form.switches.parts([&](index a, index b) {
      return std::max(form.levels[a], form.levels[b]) < form.height();
    }));
    for (index start = 0; start < starting_points; ++start)
      try_along(form.switches.distances({start * form.switches.size() / starting_points}));
    best.how = has_formula(switches, form)        ? certainty::exact
               : form.kind == topology::irregular ? certainty::estimate
                                                  : certainty::bound;
  }
  if (whole.net.head.is_partial())
    best.how = certainty::estimate;
  return best;
}

diameters diameters_of(const graph& whole) {
  const switch_graph switches{whole, switch_graph::with::present_links};
  diameters found{.islands = count_of(switches.parts([](index, index) { return true; }))};
  for (index from = 0; from < switches.size(); ++from) {
    const auto distance = switches.distances({from});
    for (index to = from; to < switches.size(); ++to) {
      if (distance[to] == nowhere)
        continue;
      found.switches = std::max(found.switches, distance[to]);
      if (!switches.vertices[from].hosts.empty() &&
          switches.vertices[to].hosts.size() > (from == to ? 1U : 0U))
        found.hosts = std::max(found.hosts, distance[to] + 2);
    }
  }
  return found;
}

blocking blocking_of(const graph& whole, const shape& form) {
  const switch_graph switches{whole, switch_graph::with::present_links};
  // By level: the bandwidth of its hosts and of its links upward.
  std::vector<double> hosts(form.height() + 1);
  std::vector<double> upward(form.height() + 1);
  blocking found{0, 0};
  for (const auto& one : switches.vertices) {
    const auto level = form.level_of(one.device);
    double up = 0;
    for (const auto& out : one.edges)
      up += form.level_of(switches.vertices[out.to].device) > level ? out.gbps : 0;
    hosts[level] += sum_of(one.hosts);
    upward[level] += level > 1 || !one.hosts.empty() ? up : 0;
    if (level == 1 && up > 0)
      found.worst_leaf = std::max(found.worst_leaf, sum_of(one.hosts) / up);
  }
  double below = 0;
  for (index level = 1; level < form.height(); ++level)
    if (below += hosts[level]; upward[level] > 0)
      found.ratio = std::max(found.ratio, below / upward[level]);
  return found.ratio == 0 ? blocking{} : found;
}

}  // namespace muster::fabric
