// Layouts as text, in the syntax of their files.
#pragma once

#include "messages/layouts/records.hpp"

namespace muster::layouts {

/// In quotes, if it would otherwise not be read as this one value.
std::string quoted_if_needed(std::string_view text);

/// " Key=value" for each key that the entity holds. Floating values have six decimals unless they
/// are to be `exact`.
std::string values_text(const layout& whole, entity_id id, bool exact = false);

/// The children's names, sorted and folded.
std::string enclosed_by(const tree& shape, entity_id id);

/// With a line feed. An `exact` line also keeps the order of the children.
std::string entity_line(const layout& whole, entity_id id, bool exact = false);

/// The Types= line and the Key= lines.
std::string spec_text(const layout_spec& spec);

/// All that loading needs to make the same layout again.
std::string state_text(std::string_view name, const layout_record& head, const layout& whole);

}  // namespace muster::layouts
