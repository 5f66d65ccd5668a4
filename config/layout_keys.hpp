// Reads the lines of a layout's files that are not about entities: its key specs and its settings.
#pragma once

#include "config/layout_syntax.hpp"
#include "messages/layouts/keys.hpp"

namespace muster::layouts {

/// Decoded text, and the name by which faults refer to it.
struct layout_source {
  std::string file;
  std::string text;
};

struct layout_heading {
  /// Of the keys and types that the layout starts with, and those that the files add or replace.
  key_table keys;
  /// The files have a Key= or a Types= line.
  bool declares = false;
  std::optional<std::uint32_t> priority;
  std::optional<bool> autoupdate;
  /// Its text is empty if there is none.
  token root;
  bool has_entities = false;
};

/// Only the last of the files may have entities.
result<layout_heading> read_heading(const std::vector<layout_source>& files, layout_spec start);

}  // namespace muster::layouts
