// Builds a layout from the Entity= lines of a file.
#pragma once

#include "config/layout_keys.hpp"
#include "messages/layouts/layout.hpp"

namespace muster::layouts {

/// What the plan or another layout knows of a name.
struct pooled_entity {
  /// The same for all names of one location, and empty for what is none.
  std::string xname;
  /// The name in its usual spelling.
  std::string name;
  std::string type;
  /// "the plan", or "the layout NAME".
  std::string known_from;
};

using entity_pool = std::function<std::optional<pooled_entity>(std::string_view name)>;

/// With all derived values. The error lists every fault as FILE:LINE: CAUSE.
result<layout> read_layout(const layout_source& source, const layout_heading& heading,
                           const entity_pool& pool);

}  // namespace muster::layouts
