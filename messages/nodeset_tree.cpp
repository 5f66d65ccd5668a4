// Builds, combines and folds number trees.
#include "messages/nodeset_tree.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace muster {
namespace {

constexpr std::size_t radix_sort_threshold = 2048;
constexpr unsigned radix_bits = 11;
/// What a new pair of nodes costs, in intervals passed over.
constexpr std::uint64_t work_per_node = 8;

std::uint64_t capped_sum(std::uint64_t left, std::uint64_t right) {
  return left > UINT64_MAX - right ? UINT64_MAX : left + right;
}

std::uint64_t capped_product(std::uint64_t left, std::uint64_t right) {
  std::uint64_t product = 0;
  return __builtin_mul_overflow(left, right, &product) ? UINT64_MAX : product;
}

void sort_keys(std::vector<std::uint64_t>& keys, unsigned bits) {
  if (std::ranges::is_sorted(keys))
    return;
  if (keys.size() < radix_sort_threshold)
    return std::sort(keys.begin(), keys.end());
  constexpr std::uint64_t mask = (1U << radix_bits) - 1;
  std::vector<std::uint64_t> sorted(keys.size());
  for (unsigned shift = 0; shift < bits; shift += radix_bits) {
    std::vector<std::size_t> starts(mask + 1);
    for (const auto key : keys)
      ++starts[key >> shift & mask];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
    for (const auto key : keys)
      sorted[starts[key >> shift & mask]++] = key;
    keys.swap(sorted);
  }
}

/// Where one of a name's numbers lies when all of them are packed into one word.
struct column {
  number_key lowest = UINT64_MAX;
  number_key highest = 0;
  unsigned shift = 0;
  unsigned bits = 0;
};

std::vector<column> measure(const std::vector<number_key>& rows, std::size_t depth) {
  std::vector<column> columns(depth);
  for (auto number = rows.begin(); number != rows.end();) {
    for (auto& each : columns) {
      each.lowest = std::min(each.lowest, *number);
      each.highest = std::max(each.highest, *number++);
    }
  }
  unsigned shift = 0;
  for (auto each = columns.rbegin(); each != columns.rend(); ++each) {
    each->shift = shift;
    each->bits = static_cast<unsigned>(std::bit_width(each->highest - each->lowest));
    shift += each->bits;
  }
  return columns;
}

bool keeps(set_operator op, bool in_left, bool in_right) {
  switch (op) {
    case set_operator::unite:
      return in_left || in_right;
    case set_operator::subtract:
      return in_left && !in_right;
    case set_operator::intersect:
      return in_left && in_right;
    case set_operator::toggle:
      break;
  }
  return in_left != in_right;
}

}  // namespace

/// Writes a tree from the leaves up. The branches of unfinished nodes wait on a stack.
class number_tree::writer {
 public:
  std::size_t open_node() const { return open_.size(); }

  void add(std::size_t node, branch next) {
    if (next.next == nothing)
      return;
    if (open_.size() > node && open_.back().next == next.next &&
        open_.back().last + 1 == next.first)
      open_.back().last = next.last;
    else
      open_.push_back(next);
  }

  node_id close_node(std::size_t node) {
    const auto id = open_.size() == node ? nothing : store(std::span{open_}.subspan(node));
    open_.resize(node);
    return id;
  }

  /// The node for the sorted rows from `row` up to `end`, which agree above `level`.
  node_id add_rows(const auto& number_at, std::size_t row, std::size_t end, std::size_t level,
                   std::size_t depth) {
    const auto node = open_node();
    while (row < end) {
      const auto first = row;
      const auto number = number_at(row++, level);
      while (row < end && number_at(row, level) == number)
        ++row;
      const auto next =
          level + 1 == depth ? leaf : add_rows(number_at, first, row, level + 1, depth);
      add(node, {number, number, next});
    }
    return close_node(node);
  }

  number_tree finish(node_id root) {
    tree_.root_ = root;
    return std::move(tree_);
  }

 private:
  node_id store(std::span<const branch> branches) {
    constexpr std::uint64_t mixer = 0x9e3779b97f4a7c15;
    std::uint64_t hash = 0;
    for (const auto& each : branches)
      for (const auto word : {each.first, each.last, std::uint64_t{each.next}})
        hash = (std::rotl(hash, 23) ^ word) * mixer;
    for (auto [match, end] = known_.equal_range(hash); match != end; ++match)
      if (std::ranges::equal(tree_.branches_of(match->second), branches))
        return match->second;
    const auto id = tree_.node_count();
    tree_.branches_.insert(tree_.branches_.end(), branches.begin(), branches.end());
    tree_.ends_.push_back(static_cast<std::uint32_t>(tree_.branches_.size()));
    known_.emplace(hash, id);
    return id;
  }

  number_tree tree_;
  std::vector<branch> open_;
  std::unordered_multimap<std::uint64_t, node_id> known_;
};

class number_tree::combiner {
 public:
  combiner(const number_tree& left, set_operator op, const number_tree& right, std::uint64_t work)
      : left_{left}, right_{right}, op_{op}, work_left_{work} {}

  number_tree run() { return out_.finish(visit(left_.root_, right_.root_)); }
  std::uint64_t work_left() const { return work_left_; }

 private:
  node_id visit(node_id left, node_id right) {
    const bool kept = keeps(op_, left != nothing, right != nothing);
    if (left <= leaf && right <= leaf)
      return kept ? leaf : nothing;
    if (work_left_ == 0 || (!kept && (left == nothing || right == nothing)))
      return nothing;
    const auto pair = std::uint64_t{left} << 32U | right;
    if (const auto found = done_.find(pair); found != done_.end())
      return found->second;
    const auto node = sweep(left_.branches_of(left), right_.branches_of(right));
    done_.emplace(pair, node);
    return node;
  }

  /// Cuts the line of numbers wherever a branch of either side starts or ends.
  node_id sweep(std::span<const branch> left, std::span<const branch> right) {
    work_left_ -= std::min(work_left_, work_per_node + left.size() + right.size());
    const auto node = out_.open_node();
    for (number_key at = 0; !left.empty() || !right.empty();) {
      const auto stretch = [at](std::span<const branch> side) -> branch {
        if (side.empty())
          return {at, UINT64_MAX, nothing};
        return side[0].first <= at ? side[0] : branch{at, side[0].first - 1, nothing};
      };
      const auto from_left = stretch(left);
      const auto from_right = stretch(right);
      const auto last = std::min(from_left.last, from_right.last);
      out_.add(node, {at, last, visit(from_left.next, from_right.next)});
      at = last + 1;
      for (auto* side : {&left, &right})
        if (!side->empty() && side->front().last < at)
          *side = side->subspan(1);
    }
    return out_.close_node(node);
  }

  const number_tree& left_;
  const number_tree& right_;
  set_operator op_;
  std::uint64_t work_left_;
  writer out_;
  std::unordered_map<std::uint64_t, node_id> done_;
};

number_tree number_tree::product(const std::vector<std::vector<interval>>& levels) {
  number_tree tree;
  tree.root_ = leaf;
  for (auto level = levels.rbegin(); level != levels.rend(); ++level) {
    for (const auto& each : *level)
      tree.branches_.push_back({each.first, each.last, tree.root_});
    tree.root_ = tree.node_count();
    tree.ends_.push_back(static_cast<std::uint32_t>(tree.branches_.size()));
  }
  return tree;
}

number_tree number_tree::of_rows(std::vector<number_key> rows, std::size_t depth) {
  if (depth == 0)
    return product({});
  writer out;
  const auto count = rows.size() / depth;
  const auto columns = measure(rows, depth);
  if (const auto bits = columns[0].shift + columns[0].bits; bits < 64) {
    auto number = rows.begin();
    for (std::size_t row = 0; row < count; ++row) {
      std::uint64_t packed = 0;
      for (const auto& each : columns)
        packed |= (*number++ - each.lowest) << each.shift;
      rows[row] = packed;
    }
    rows.resize(count);
    sort_keys(rows, bits);
    const auto unpack = [&](std::size_t row, std::size_t level) {
      const auto& each = columns[level];
      return each.lowest + (rows[row] >> each.shift & ((std::uint64_t{1} << each.bits) - 1));
    };
    return out.finish(out.add_rows(unpack, 0, count, 0, depth));
  }
  std::vector<std::span<const number_key>> sorted;
  sorted.reserve(count);
  for (std::size_t row = 0; row < count; ++row)
    sorted.emplace_back(&rows[row * depth], depth);
  std::ranges::sort(sorted, std::ranges::lexicographical_compare);
  const auto look_up = [&](std::size_t row, std::size_t level) { return sorted[row][level]; };
  return out.finish(out.add_rows(look_up, 0, count, 0, depth));
}

std::optional<number_tree> number_tree::combine(const number_tree& left, set_operator op,
                                                const number_tree& right,
                                                std::uint64_t& work_left) {
  combiner both{left, op, right, work_left};
  auto tree = both.run();
  work_left = both.work_left();
  return work_left == 0 ? std::nullopt : std::optional{std::move(tree)};
}

std::span<const number_tree::branch> number_tree::branches_of(node_id node) const {
  if (node <= leaf)
    return {};
  const auto start = node == 2 ? 0 : ends_[node - 3];
  return std::span{branches_}.subspan(start, ends_[node - 2] - start);
}

std::uint64_t number_tree::size() const {
  std::vector<std::uint64_t> sizes(node_count());
  sizes[leaf] = 1;
  for (node_id node = 2; node < node_count(); ++node)
    for (const auto& each : branches_of(node))
      sizes[node] =
          capped_sum(sizes[node], capped_product(each.last - each.first + 1, sizes[each.next]));
  return sizes[root_];
}

bool number_tree::contains(std::span<const number_key> numbers) const {
  auto node = root_;
  for (const auto number : numbers) {
    const auto branches = branches_of(node);
    const auto found = std::ranges::lower_bound(branches, number, {}, &branch::last);
    if (found == branches.end() || found->first > number)
      return false;
    node = found->next;
  }
  return node == leaf;
}

std::uint64_t number_tree::product_count() const {
  std::vector<std::uint64_t> counts(node_count());
  std::vector<node_id> counted_for(node_count());
  counts[leaf] = 1;
  for (node_id node = 2; node < node_count(); ++node)
    for (const auto& each : branches_of(node))
      if (std::exchange(counted_for[each.next], node) != node)
        counts[node] = capped_sum(counts[node], counts[each.next]);
  return counts[root_];
}

number_tree::folding number_tree::fold() const {
  // A factor is all the branches of one node that lead to the same subtree.
  folding folded;
  struct factor_end {
    node_id from;
    node_id next;
    std::uint64_t size;
  };
  std::vector<factor_end> ends;
  std::vector<std::uint32_t> first_factor(node_count() + 1);
  std::vector<std::uint32_t> factor_to(node_count(), UINT32_MAX);
  for (node_id node = 2; node < node_count(); ++node) {
    for (const auto& each : branches_of(node)) {
      auto& factor = factor_to[each.next];
      if (factor == UINT32_MAX || ends[factor].from != node) {
        factor = static_cast<std::uint32_t>(ends.size());
        ends.push_back({node, each.next, 0});
        folded.factors.emplace_back();
      }
      folded.factors[factor].push_back({each.first, each.last});
      ends[factor].size += each.last - each.first + 1;
    }
    first_factor[node + 1] = static_cast<std::uint32_t>(ends.size());
  }

  std::vector<std::pair<std::uint64_t, std::vector<std::uint32_t>>> sized;
  std::vector<std::uint32_t> path;
  const auto descend = [&](const auto& self, node_id node, std::uint64_t size) -> void {
    if (node == leaf)
      sized.emplace_back(size, path);
    for (auto factor = first_factor[node]; factor < first_factor[node + 1]; ++factor) {
      path.push_back(factor);
      self(self, ends[factor].next, size * ends[factor].size);
      path.pop_back();
    }
  };
  descend(descend, root_, 1);
  std::ranges::stable_sort(sized, std::greater{}, [](const auto& each) { return each.first; });
  for (auto& each : sized)
    folded.products.push_back(std::move(each.second));
  return folded;
}

}  // namespace muster
