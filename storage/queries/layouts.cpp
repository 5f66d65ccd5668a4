// The list of layouts, their keys, single values and the export.
#include <algorithm>

#include "messages/layouts/text.hpp"
#include "messages/nodeset.hpp"
#include "storage/layout_sets.hpp"
#include "storage/queries/layout_views.hpp"

namespace muster::storage {

using namespace layouts;

result<layout_view> layout_in(const snapshot& view, const api_call& call, std::string_view name) {
  return read_layout(view, name, call["at"].empty() ? as_of::or_newer : as_of::snapshot);
}

value entity_row(const layout_view& from, entity_id id, const std::vector<key_id>& keys) {
  value::object values;
  const auto add = [&](key_id key) {
    const auto& rule = from.state->keys()[key];
    if (const auto content = from.state->get({id, key}); is_set(content) || !keys.empty())
      values.push_back({rule.name, json_of(rule.type, content)});
  };
  std::ranges::for_each(keys, add);
  for (key_id key = 0; keys.empty() && key < from.state->keys().size(); ++key)
    add(key);
  const auto* place = from.location_of(id);
  return value::object{{"name", from.shape().names[id]},
                       {"type", from.shape().type_of(id)},
                       {"xname", from.head.from_plan ? or_null(from.shape().xnames[id])
                                 : place != nullptr  ? value{place->xname}
                                                     : value{}},
                       {"values", std::move(values)}};
}

reply list_layouts(const snapshot& view, const api_call& /*call*/) {
  json_rows rows;
  for (const auto& name : layout_names(view)) {
    const auto head = layout_head(view, name).value();
    rows.add(value::object{{"name", name},
                           {"source", head.from_plan ? "plan" : "file"},
                           {"priority", head.priority},
                           {"autoupdate", !head.manual}});
  }
  return rows.finish();
}

reply layout_values_in(const snapshot& view, const layout_view& from, const api_call& call) {
  const auto chosen = choose_entities(view, from, call["entity"]);
  if (const auto known = chosen ? chosen->require_known(from) : pass(chosen); !known)
    return pass(known);
  const auto terms = split_terms(call["keys"]);
  if (!terms)
    return pass(terms);
  std::vector<key_id> keys;
  for (const auto& term : *terms) {
    const auto names = nodeset::parse(term.text);
    if (!names || names->size() > max_keys)
      return names ? fail("a layout has at most {} keys", max_keys) : pass(names);
    result<> found;
    names->for_each([&](std::string_view name) {
      const auto key = from.state->keys().require(name);
      if (!key)
        found = pass(key);
      else if (std::ranges::count(keys, *key) == 0)
        keys.push_back(*key);
    });
    if (!found)
      return pass(found);
  }
  json_rows rows;
  for (const auto id : chosen->ids)
    rows.add(entity_row(from, id, keys));
  return rows.finish();
}

reply show_layout_values(const snapshot& view, const api_call& call) {
  const auto from = layout_in(view, call, call["name"]);
  return from ? layout_values_in(view, *from, call) : pass(from);
}

reply show_layout_keys(const snapshot& view, const api_call& call) {
  const auto name = resolve_layout_name(view, call["name"]);
  // A spec that is built in can be looked at before there is a file for it.
  const auto spec = name ? layout_head(view, *name)->spec
                         : built_in_spec(normalize_layout_name(call["name"]).value_or(""));
  if (!spec)
    return pass(name);
  value keys = value::array{};
  for (const auto& key : spec->keys)
    keys.push(to_value(key));
  return to_json(
      value::object{{"types", spec->types}, {"keys", std::move(keys)}, {"text", spec_text(*spec)}});
}

reply export_layout(const snapshot& view, const api_call& call) {
  const auto from = layout_in(view, call, call["name"]);
  if (!from)
    return pass(from);
  return to_json(value{}.set("text", state_text(from->name, from->head, *from->state)));
}

}  // namespace muster::storage
