#include "messages/layouts/keys.hpp"

#include <algorithm>

namespace muster::layouts {

std::optional<key_id> key_table::find(std::string_view name) const {
  for (key_id key = 0; key < size(); ++key)
    if (equal_ignoring_case(rules_[key].name, name))
      return key;
  return std::nullopt;
}

result<key_id> key_table::require(std::string_view name) const {
  if (const auto key = find(name))
    return *key;
  constexpr std::size_t most_listed = 12;
  std::vector<std::string> names;
  for (key_id key = 0; key < size() && key <= most_listed; ++key)
    names.push_back(key < most_listed ? rules_[key].name : "...");
  return fail("unknown key {}; the layout has {}", printable(name.substr(0, 80)),
              names.empty() ? "none, and a Key= line declares one" : join(names, ", "));
}

result<> key_table::link_source(key_id key) {
  auto& rule = rules_[key];
  rule.source = key;
  if (!rule.mode)
    return rule.reference.empty() && rule.on.empty() && !rule.nested
               ? result<>{}
               : fail("Ref, On and Nested need Inherit");
  if (!is_number(rule.type))
    return fail("only numbers are inherited, and this is a {}", name_of(rule.type));
  if (rule.nested && (!rule.looks_down() || rule.mode == inheritance::children_count))
    return fail("Nested does not go with {}", name_of(*rule.mode));
  for (const auto& type : rule.on)
    if (!spec_.types.empty() && std::ranges::none_of(spec_.types, [&](const auto& allowed) {
          return equal_ignoring_case(allowed, type);
        }))
      return fail("On: unknown type {}", type);
  const auto source = rule.reference.empty() ? key : require(rule.reference);
  if (!source)
    return fail("Ref: {}", source.error().message);
  if (rule.mode == inheritance::children_count)
    return {};
  if (rules_[*source].type != rule.type)
    return fail("it is a {}, and its reference key {} a {}", name_of(rule.type),
                rules_[*source].name, name_of(rules_[*source].type));
  rule.source = *source;
  if (rule.looks_down())
    rules_[*source].gatherers.push_back(key);
  if (rule.nested && *source != key)
    rule.gatherers.push_back(key);
  return {};
}

result<> key_table::link_limit(key_id key) {
  auto& rule = rules_[key];
  if (rule.limit.empty())
    return {};
  if (!is_number(rule.type))
    return fail("only a number can have a limit");
  rule.limit_key = find(rule.limit);
  if (rule.limit_key && (rule.limit_key == key || !is_number(rules_[*rule.limit_key].type)))
    return fail("its limit must be another key that is a number");
  if (rule.limit_key) {
    rules_[*rule.limit_key].limited.push_back(key);
    return {};
  }
  auto fixed = parse_scalar(rule.type, rule.limit);
  if (!fixed)
    return fail("its limit is no key, and {}", fixed.error().message);
  rule.fixed_limit = std::move(*fixed);
  return {};
}

std::expected<key_table, std::vector<key_table::fault>> key_table::compile(
    const layout_spec& spec) {
  key_table table;
  table.spec_ = spec;
  table.rules_.reserve(spec.keys.size());
  for (const auto& key : spec.keys)
    table.rules_.push_back({key});
  std::vector<fault> faults;
  for (key_id key = 0; key < table.size(); ++key)
    for (const auto& linked : {table.link_source(key), table.link_limit(key)})
      if (!linked)
        faults.emplace_back(key, linked.error().message);

  std::vector<key_id> distance(table.size());
  for (key_id key = 0; key < table.size(); ++key) {
    for (auto at = key; table[at].source != at && distance[key] < table.size(); ++distance[key])
      at = table[at].source;
    if (distance[key] == table.size())
      faults.emplace_back(key, "its reference keys lead into a cycle");
    if (table[key].mode)
      table.order_.push_back(key);
  }
  if (!faults.empty())
    return std::unexpected{std::move(faults)};
  std::ranges::stable_sort(table.order_, {}, [&](key_id key) { return distance[key]; });
  return table;
}

}  // namespace muster::layouts
