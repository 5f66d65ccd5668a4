// Packs a layout into its body, and unpacks it.
#include "messages/layouts/records.hpp"

#include <algorithm>

namespace muster::layouts {
namespace {

using maybe_text = std::optional<std::string_view>;

std::string runs_of(entity_id size, key_type type, const auto& value_of) {
  std::string text;
  for (entity_id id = 0; id < size;) {
    const scalar content = value_of(id);
    const auto first = id++;
    while (id < size && scalar{value_of(id)} == content)
      ++id;
    text += std::to_string(id - first);
    if (is_set(content))
      text.append("=").append(exact_text(type, content));
    text += '\n';
  }
  return text;
}

std::string_view take_line(std::string_view& text) {
  const auto line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// Calls `take(first, end, value)`, and returns whether all went well.
bool read_runs(std::string_view text, std::size_t size, const auto& take) {
  std::size_t first = 0;
  while (!text.empty()) {
    const auto line = take_line(text);
    const auto mark = line.find('=');
    const auto length = parse_unsigned(line.substr(0, mark));
    if (!length || *length > size - first ||
        !take(static_cast<entity_id>(first), static_cast<entity_id>(first + *length),
              mark == line.npos ? maybe_text{} : line.substr(mark + 1)))
      return false;
    first += *length;
  }
  return first == size;
}

std::optional<entity_list> entities_in(const layout_body& body) {
  const auto size = static_cast<std::size_t>(std::ranges::count(body.names, '\n'));
  entity_list all;
  std::string_view names = body.names;
  const auto add = [&](entity_id first, entity_id end, maybe_text type) {
    for (auto id = first; id < end; ++id)
      all.add(take_line(names), type.value_or(""));
    return true;
  };
  entity_id next = 1;
  const auto link = [&](entity_id first, entity_id end, maybe_text text) {
    const auto count = parse_unsigned(text.value_or("")).value_or(0);
    for (auto id = first; id < end && count > 0; ++id) {
      if (next <= id || count > size - next)
        return false;
      std::fill_n(all.parents.begin() + next, count, id);
      next += static_cast<entity_id>(count);
    }
    return true;
  };
  if (!read_runs(body.types, size, add) || !read_runs(body.child_counts, size, link) ||
      next != size)
    return std::nullopt;
  return all;
}

}  // namespace

layout_body body_of(const layout& whole) {
  const auto& shape = whole.shape();
  layout_body body{.types = runs_of(shape.size(), key_type::string,
                                    [&](entity_id id) { return shape.type_of(id); }),
                   .child_counts = runs_of(shape.size(), key_type::uint32, [&](entity_id id) {
                     return std::int64_t{shape.child_count(id)};
                   })};
  for (entity_id id = 0; id < shape.size(); ++id)
    body.names.append(shape.names[id]).append("\n");
  for (key_id key = 0; key < whole.keys().size(); ++key)
    body.columns.push_back(runs_of(shape.size(), whole.keys()[key].type,
                                   [&](entity_id id) { return whole.settled({id, key}); }));
  return body;
}

result<layout> layout_from(const layout_body& body, key_table keys) {
  auto entities = entities_in(body);
  if (!entities || body.columns.size() != keys.size())
    return fail("its tree cannot be read");
  sketch empty{std::move(keys)};
  for (key_id key = 0; key < empty.keys->size(); ++key) {
    const auto& rule = (*empty.keys)[key];
    const auto fill = [&](entity_id first, entity_id end, maybe_text text) {
      const auto content = text ? parse_scalar(rule.type, *text) : scalar{};
      for (auto id = first; id < end && text && content; ++id)
        empty.columns[key].put(id, *content);
      return content.has_value();
    };
    if (!read_runs(body.columns[key], entities->size(), fill))
      return fail("its values of {} cannot be read", rule.name);
  }
  return layout{empty.keys, std::make_shared<const tree>(std::move(*entities)),
                std::move(empty.columns)};
}

}  // namespace muster::layouts
