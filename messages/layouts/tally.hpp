// The sum, the least or the greatest of the values of one entity's children.
//
// Children are gathered in blocks, and blocks in blocks again. A changed child has its blocks
// gathered anew and nothing is ever subtracted, so the result depends on the present values alone,
// a sum cannot drift, and a minimum recovers.
#pragma once

#include <vector>

#include "messages/layouts/column.hpp"
#include "messages/layouts/keys.hpp"

namespace muster::layouts {

struct tally_source {
  inheritance mode;
  const column& values;
  /// For children that lack the first. It may be null.
  const column* fallback;
  entity_id first;
  entity_id count;
};

/// Of some children. Only one of the two numbers is in use.
struct subtotal {
  wide_integer whole = 0;
  long double real = 0;
  bool has_any = false;
  bool has_infinite = false;
};

class tally {
 public:
  static constexpr entity_id block_size = 16;

  /// For children that fit into one block, which need no tally of their own.
  static subtotal of_few(const tally_source& from);

  explicit tally(const tally_source& from);
  void refresh(const tally_source& from, entity_id child);
  const subtotal& total() const { return levels_.back().front(); }

 private:
  void gather(const tally_source& from, std::size_t level, std::size_t block);

  std::vector<std::vector<subtotal>> levels_;
};

}  // namespace muster::layouts
