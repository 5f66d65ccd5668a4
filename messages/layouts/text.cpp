#include "messages/layouts/text.hpp"

#include <cmath>

#include "messages/nodeset.hpp"

namespace muster::layouts {
namespace {

std::string value_text(key_type type, const scalar& content, bool exact) {
  if (is_floating(type) && !exact)
    return std::to_string(as_number(content));
  auto text = exact_text(type, content);
  // Objects and arrays are read up to their closing bracket.
  const bool is_bracketed =
      type == key_type::custom && (text.starts_with('{') || text.starts_with('['));
  return is_bracketed ? text : quoted_if_needed(text);
}

nodeset children_of(const tree& shape, entity_id id) {
  nodeset_builder names;
  for (auto child = shape.first_child(id); child < shape.end_of_children(id); ++child)
    names.add(shape.names[child]);
  return names.build();
}

std::string children_in_order(const tree& shape, entity_id id) {
  const auto children = children_of(shape, id);
  auto next = shape.first_child(id);
  bool is_sorted = true;
  children.for_each([&](std::string_view name) { is_sorted &= shape.names[next++] == name; });
  if (is_sorted)
    return children.to_string();
  std::string text;
  for (auto child = shape.first_child(id); child < shape.end_of_children(id); ++child)
    text.append(text.empty() ? "" : ",").append(shape.names[child]);
  return text;
}

}  // namespace

std::string quoted_if_needed(std::string_view text) {
  // A file's reader takes a no-break space for a blank.
  if (!text.empty() && text.find_first_of(" \t\n\"'#\\,[]{}=") == text.npos &&
      !text.contains("\xc2\xa0"))
    return std::string{text};
  std::string quoted = "\"";
  for (const char letter : text)
    quoted.append(letter == '"' || letter == '\\' ? "\\" : "").append(1, letter);
  return quoted + '"';
}

std::string values_text(const layout& whole, entity_id id, bool exact) {
  std::string text;
  for (key_id key = 0; key < whole.keys().size(); ++key) {
    const auto& rule = whole.keys()[key];
    if (const auto content = whole.get({id, key}); is_set(content))
      text.append(" ").append(rule.name).append("=").append(value_text(rule.type, content, exact));
  }
  return text;
}

std::string enclosed_by(const tree& shape, entity_id id) {
  return shape.child_count(id) == 0 ? "" : children_of(shape, id).to_string();
}

std::string entity_line(const layout& whole, entity_id id, bool exact) {
  const auto& shape = whole.shape();
  auto line = fmt::format("Entity={} Type={}{}", shape.names[id], shape.type_of(id),
                          values_text(whole, id, exact));
  if (shape.child_count(id) > 0)
    line += " Enclosed=" + (exact ? children_in_order(shape, id) : enclosed_by(shape, id));
  return line + '\n';
}

std::string spec_text(const layout_spec& spec) {
  auto text = spec.types.empty() ? "" : "Types=" + join(spec.types, ",") + '\n';
  const auto add = [&](std::string_view name, std::string_view content) {
    if (!content.empty())
      text += fmt::format(" {}={}", name, content);
  };
  for (const auto& key : spec.keys) {
    text += "Key=" + key.name;
    add("Type", name_of(key.type));
    add("ReadOnly", key.read_only ? "yes" : "");
    add("Inherit", key.mode ? name_of(*key.mode) : "");
    add("Ref", key.reference);
    add("Nested", key.nested ? "yes" : "");
    add("On", join(key.on, ","));
    add("Limit", key.limit);
    text += '\n';
  }
  return text;
}

std::string state_text(std::string_view name, const layout_record& head, const layout& whole) {
  auto text = fmt::format("Priority={}\n", head.priority);
  if (head.manual)
    text += "AutoUpdate=no\n";
  if (head.spec != built_in_spec(name))
    text += spec_text(head.spec);
  text += fmt::format("Root={}\n", whole.shape().names[root_entity]);
  whole.shape().walk(root_entity, [&](entity_id id) { text += entity_line(whole, id, true); });
  return text;
}

}  // namespace muster::layouts
