// What the headings of a spreadsheet mean.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/plan_fields.hpp"

namespace muster {

struct csv_column {
  std::optional<plan_field> field;
  /// Whether the heading is the field's own name, which goes before a synonym in another column.
  bool exact = false;
  /// The key under which the cells are kept if they are no field.
  std::string label;
  /// Whether the heading asks for a label, as label:KEY does.
  bool declared = false;
};

csv_column column_of(std::string_view heading);

/// The heading that reads back as this label.
std::string heading_of_label(const std::string& key);

}  // namespace muster
