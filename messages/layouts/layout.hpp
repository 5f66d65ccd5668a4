// A tree with its values, and the automatic update that keeps the derived ones true.
//
// Invariant: the derived values are a function of the settled inputs alone, whatever the order in
// which those were set. An input that is deferred is shown, and has no effect yet.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <unordered_map>

#include "messages/layouts/tally.hpp"

namespace muster::layouts {

struct cell {
  entity_id entity = 0;
  key_id key = 0;

  auto operator<=>(const cell&) const = default;
};

struct cell_value {
  cell where;
  scalar content;
};

/// What setting some inputs did.
struct effect {
  /// The cells that changed, inputs first, with what they held before.
  std::vector<cell_value> before;
  /// The first derived value that had no room in its type, and holds the nearest instead.
  std::optional<cell> overflow;
};

class layout {
 public:
  /// It has a column for each key, and nothing is derived until `recompute`.
  layout(std::shared_ptr<const key_table> keys, std::shared_ptr<const tree> shape,
         std::vector<column> columns);

  const key_table& keys() const { return *keys_; }
  const tree& shape() const { return *shape_; }

  scalar get(cell where) const;
  scalar settled(cell where) const { return columns_[where.key].get(where.entity); }
  /// A key that refers to itself is an input where there is nothing to inherit it from.
  bool is_derived(cell where) const;
  /// Nothing if it has none.
  scalar limit_of(cell where) const;
  bool is_over_limit(cell where) const;

  /// Stores the inputs, and recomputes only what they reach.
  effect set(std::span<const cell_value> inputs);
  /// Takes back the latest `set`.
  void undo(const effect& done);
  /// The full pass. Returns the first overflow.
  std::optional<cell> recompute();

  std::map<cell, scalar> deferred;

 private:
  bool store(cell where, const scalar& content, effect* log);
  void spread(key_id key, effect& log);
  /// Nothing if the cell is to stay as it is.
  fitted derive(cell where);
  fitted from_children(cell where);
  tally_source children_of(cell where) const;

  std::shared_ptr<const key_table> keys_;
  std::shared_ptr<const tree> shape_;
  std::vector<column> columns_;
  /// By key and type: whether the type inherits the key without holding it.
  std::vector<std::vector<bool>> inherits_;
  /// By key, for the entities with many children.
  std::vector<std::unordered_map<entity_id, tally>> tallies_;
};

/// A layout while it is put together, with its entities in any order.
struct sketch : entity_list {
  explicit sketch(key_table table);

  /// Children keep the order in which they are adopted.
  void adopt(entity_id parent, entity_id child);
  /// Every entity must lie below `root`. The values and xnames move into the result.
  layout finish(entity_id root);

  std::shared_ptr<const key_table> keys;
  std::vector<column> columns;
  std::vector<entity_id> adopted;
};

}  // namespace muster::layouts
