// Picks hosts that are close to each other.
#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "messages/fabric/hierarchy.hpp"
#include "messages/nodeset.hpp"

namespace muster::fabric {
namespace {

struct choice {
  /// Hosts are taken from them in this order.
  std::vector<const branch*> leaves;
  std::string under;
  std::vector<index> block;
};

/// The fullest first, and last the one that the rest just fits into. Empty if they are too few.
std::vector<const branch*> fewest_of(std::vector<const branch*> leaves, std::size_t count) {
  const auto size = [](const branch* one) { return one->hosts.size(); };
  std::ranges::stable_sort(leaves, std::greater{}, size);
  std::vector<const branch*> taken;
  for (auto next = leaves.begin(); next != leaves.end(); ++next) {
    if (size(*next) >= count) {
      taken.push_back(*std::min_element(next, leaves.end(), [&](auto* a, auto* b) {
        return size(a) - count < size(b) - count;  // One that is too small wraps around.
      }));
      return taken;
    }
    taken.push_back(*next);
    count -= size(*next);
  }
  return {};
}

choice in_tree(const std::vector<branch>& branches, std::size_t count) {
  std::vector<std::vector<const branch*>> leaves(branches.size());
  std::vector<std::size_t> heights(branches.size());
  choice best;
  std::array<std::size_t, 3> best_rank{SIZE_MAX};
  for (index at = 0; at < branches.size(); ++at) {
    if (!branches[at].hosts.empty())
      leaves[at] = {&branches[at]};
    for (const auto child : branches[at].children) {
      leaves[at].insert(leaves[at].end(), leaves[child].begin(), leaves[child].end());
      heights[at] = std::max(heights[at], heights[child] + 1);
    }
    auto taken = fewest_of(leaves[at], count);
    std::array<std::size_t, 3> rank{taken.size(), heights[at]};
    for (const auto* one : taken)
      rank[2] += one->hosts.size();
    if (!taken.empty() && rank < best_rank) {
      best = {std::move(taken), branches[at].name};
      best_rank = rank;
    }
  }
  return best;
}

/// The cells of a grid are numbered with the first axis running fastest.
class block_finder {
 public:
  block_finder(const graph& whole, const shape& form, const std::vector<branch>& branches)
      : axes_{form.axes}, leaves_(form.switches.size()) {
    for (const auto& one : branches)
      if (const auto at = one.hosts.empty() ? nowhere : whole.find(one.switches[0]);
          at != nowhere) {
        index cell = 0;
        for (auto own = axes_.size(); own-- > 0;)
          cell = cell * axes_[own].side + axes_[own].positions[form.switches.vertex_of[at]];
        leaves_[cell] = &one;
      }
  }

  /// The block with the least diameter that holds enough, and of those the smallest.
  choice find(std::size_t count) const {
    std::size_t fullest = 0;
    std::size_t total = 0;
    for (const auto* one : leaves_) {
      fullest = std::max(fullest, hosts_of(one));
      total += hosts_of(one);
    }
    std::vector<std::tuple<index, std::size_t, std::vector<index>>> sizes;
    for (index cell = 0; cell < leaves_.size() && total >= count; ++cell) {
      auto sides = position_of(cell);
      const auto diameter = std::accumulate(sides.begin(), sides.end(), index{0});
      std::size_t volume = 1;
      for (auto& side : sides)
        volume *= ++side;
      if (volume * fullest >= count)
        sizes.emplace_back(diameter, volume, std::move(sides));
    }
    std::ranges::sort(sizes);
    for (const auto& [diameter, volume, sides] : sizes) {
      const auto held = sums_over(sides);
      const auto corner = std::ranges::max_element(held);
      if (*corner >= count)
        return {fewest_of(inside(static_cast<index>(corner - held.begin()), sides), count), "",
                sides};
    }
    return {};
  }

 private:
  static std::size_t hosts_of(const branch* one) { return one == nullptr ? 0 : one->hosts.size(); }

  std::vector<index> position_of(index cell) const {
    std::vector<index> position;
    for (const auto& one : axes_) {
      position.push_back(cell % one.side);
      cell /= one.side;
    }
    return position;
  }

  /// By corner: the hosts in a block, or 0 if it would reach over the rim of a mesh.
  std::vector<std::size_t> sums_over(const std::vector<index>& sides) const {
    std::vector<std::size_t> sums(leaves_.size());
    std::ranges::transform(leaves_, sums.begin(), hosts_of);
    index stride = 1;
    for (std::size_t own = 0; own < axes_.size(); stride *= axes_[own++].side) {
      const auto side = axes_[own].side;
      const auto before = std::exchange(sums, std::vector<std::size_t>(sums.size()));
      for (index cell = 0; cell < sums.size(); ++cell) {
        const auto start = cell / stride % side;
        for (index step = 0; step < sides[own] && (axes_[own].wraps || start + sides[own] <= side);
             ++step)
          sums[cell] += before[cell - start * stride + (start + step) % side * stride];
      }
    }
    return sums;
  }

  std::vector<const branch*> inside(index corner, const std::vector<index>& sides) const {
    const auto start = position_of(corner);
    std::vector<const branch*> found;
    for (index cell = 0; cell < leaves_.size(); ++cell) {
      const auto position = position_of(cell);
      bool is_inside = leaves_[cell] != nullptr;
      for (std::size_t own = 0; own < axes_.size(); ++own)
        is_inside &= (position[own] + axes_[own].side - start[own]) % axes_[own].side < sides[own];
      if (is_inside)
        found.push_back(leaves_[cell]);
    }
    return found;
  }

  const std::vector<axis>& axes_;
  std::vector<const branch*> leaves_;
};

std::size_t hosts_under(const std::vector<branch>& branches, const branch& top) {
  auto count = top.hosts.size();
  for (const auto child : top.children)
    count += hosts_under(branches, branches[child]);
  return count;
}

}  // namespace

result<value> place(const picture& whole, std::uint64_t count, const host_filter& wanted) {
  if (count == 0)
    return fail("ask for one node or more");
  std::set<std::string> sick;
  for (const auto& one : whole.open)
    if (spoils_link(one.kind))
      sick.insert(one.nodes.begin(), one.nodes.end());
  const auto branches = hierarchy_of(whole.subnets, [&](const device& one) {
    return !one.absent && !sick.contains(one.node.empty() ? one.host : one.node) && wanted(one);
  });
  choice best;
  for (const auto& net : whole.subnets) {
    const graph own{net};
    if (const shape form{own}; !form.axes.empty() && best.leaves.empty())
      best = block_finder{own, form, branches}.find(count);
  }
  if (best.leaves.empty())
    best = in_tree(branches, count);
  if (best.leaves.empty()) {
    std::size_t most = 0;
    for (const auto& one : branches)
      most = std::max(most, one.is_root ? hosts_under(branches, one) : 0);
    return fail(error_kind::conflict,
                "{} asked for, and the most that are healthy and on one fabric is {}",
                counted(count, "node"), most);
  }
  std::vector<std::string> names;
  std::vector<std::string> switches;
  for (const auto* leaf : best.leaves) {
    switches.push_back(leaf->name);
    for (const auto* host : leaf->hosts)
      if (names.size() < count)
        names.push_back(host->host);
  }
  std::ranges::sort(names, natural_less);
  return value::object{
      {"nodeset", fold(names)},
      {"nodes", names},
      {"switches", switches},
      {"under", best.under.empty() ? value{} : best.under},
      {"block", best.block.empty() ? value{} : value::array(best.block.begin(), best.block.end())}};
}

}  // namespace muster::fabric
