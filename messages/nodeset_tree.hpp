// The numbers of all the names of one shape. Each level of the tree holds one of a name's numbers
// as intervals, and equal subtrees are stored once. So a product of ranges takes the room of their
// sum, and a set has one form however it was made.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "messages/nodeset_syntax.hpp"

namespace muster {

class number_tree {
 public:
  /// Every combination of one number from each level.
  static number_tree product(const std::vector<std::vector<interval>>& levels);
  /// `rows` holds `depth` numbers for each name, in any order and with repeats.
  static number_tree of_rows(std::vector<number_key> rows, std::size_t depth);
  /// Both have the same depth. Nothing once `work_left` is used up.
  static std::optional<number_tree> combine(const number_tree& left, set_operator op,
                                            const number_tree& right, std::uint64_t& work_left);

  bool empty() const { return root_ == nothing; }
  /// Stops at the largest value of its type.
  std::uint64_t size() const;
  bool contains(std::span<const number_key> numbers) const;

  /// The set as products that do not overlap, largest first.
  struct folding {
    std::vector<std::vector<interval>> factors;
    /// Each product is a position in `factors` for each level.
    std::vector<std::vector<std::uint32_t>> products;
  };
  folding fold() const;
  /// How many products `fold` would give.
  std::uint64_t product_count() const;

 private:
  using node_id = std::uint32_t;
  static constexpr node_id nothing = 0;
  /// Where a name ends.
  static constexpr node_id leaf = 1;

  struct branch {
    number_key first;
    number_key last;
    node_id next;
    bool operator==(const branch&) const = default;
  };
  class writer;
  class combiner;

  std::span<const branch> branches_of(node_id node) const;
  node_id node_count() const { return static_cast<node_id>(ends_.size()) + 2; }

  std::vector<branch> branches_;
  /// Where the branches of nodes 2, 3 and so on end. A node comes after those that it leads to.
  std::vector<std::uint32_t> ends_;
  node_id root_ = nothing;
};

}  // namespace muster
