// The read model of layouts, for every subsystem. A layout is built in memory when it is first
// asked for, is shared, and from then on catches up with the commits that changed it.
#pragma once

#include "messages/layouts/records.hpp"
#include "storage/plan_index.hpp"
#include "storage/snapshot.hpp"

namespace muster::storage {

/// It never changes, so threads share it freely. Holding it for long makes the next reader copy it.
struct layout_view {
  std::string name;
  layouts::layout_record head;
  std::shared_ptr<const layouts::layout> state;
  std::shared_ptr<const plan_index> plan;

  const layouts::tree& shape() const { return state->shape(); }
  /// By the layout's name for it, or by any name that the plan has for the same location.
  std::optional<layouts::entity_id> find(std::string_view entity) const;
  std::optional<layouts::entity_id> find(const location& place) const;
  /// Null for an entity that is not in the plan.
  const location* location_of(layouts::entity_id id) const;
  /// The lowest entity that encloses them all. There is at least one.
  layouts::entity_id common_ancestor(std::span<const layouts::entity_id> ids) const;
};

/// In lower case, and without the variant "default".
result<std::string> normalize_layout_name(std::string_view text);

/// In order. It includes those that derive from the plan without having been loaded.
std::vector<std::string> layout_names(const snapshot& view);
/// `power` and its variants, as far as they are loaded.
std::vector<std::string> power_layout_names(const snapshot& view);
/// Takes a name as a person may spell it. One without a variant also stands for its only variant.
result<std::string> resolve_layout_name(const snapshot& view, std::string_view text);
/// By a name in normal form.
std::optional<layouts::layout_record> layout_head(const snapshot& view, std::string_view name);

/// `or_newer` may show values that were committed after the snapshot. It spares a reader of the
/// present the building of a second copy when a commit has overtaken it.
enum class as_of { snapshot, or_newer };

result<layout_view> read_layout(const snapshot& view, std::string_view name,
                                as_of when = as_of::or_newer);

/// The type that a location has in every layout.
std::string_view entity_type_of(const location& place);

}  // namespace muster::storage
