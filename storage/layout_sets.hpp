// Nodesets of a layout's entities, and entities as the groups of other nodesets.
#pragma once

#include "storage/layouts.hpp"

namespace muster::storage {

struct entity_choice {
  /// In the order in which they are named, each once.
  std::vector<layouts::entity_id> ids;
  /// The names that the layout lacks.
  std::vector<std::string> unknown;

  /// Fails if there are any.
  result<> require_known(const layout_view& within) const;
};

using pattern_expander = std::function<result<std::vector<std::string>>(std::string_view)>;

/// `*` is every entity, and a group stands for its nodes. Without `expand`, the names of one
/// pattern come in sorted order.
result<entity_choice> choose_entities(const snapshot& view, const layout_view& within,
                                      std::string_view expression,
                                      const pattern_expander& expand = {});

/// For the group LAYOUT:ENTITY, the locations in `plan` that the entity encloses. Nothing if `text`
/// names no layout.
std::optional<result<std::vector<const location*>>> places_in_layout_group(const snapshot& view,
                                                                           const plan_index& plan,
                                                                           std::string_view text);

}  // namespace muster::storage
