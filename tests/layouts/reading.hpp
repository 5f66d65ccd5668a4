// Layouts from text, with no store.
#pragma once

#include "config/layout_file.hpp"
#include "messages/layouts/text.hpp"

namespace muster::test {

inline result<layouts::layout> layout_in(const std::string& text, std::string_view name = "own") {
  const layouts::layout_source source{"f", text};
  const auto heading = layouts::read_heading(
      {source}, layouts::built_in_spec(name).value_or(layouts::layout_spec{}));
  if (!heading)
    return pass(heading);
  return layouts::read_layout(source, *heading, [](std::string_view) { return std::nullopt; });
}

/// All of its entities, with exact values, or else the error.
inline std::string lines_of(const result<layouts::layout>& read) {
  if (!read)
    return read.error().message;
  std::string text;
  read->shape().walk(layouts::root_entity,
                     [&](layouts::entity_id id) { text += entity_line(*read, id, true); });
  return text;
}

}  // namespace muster::test
