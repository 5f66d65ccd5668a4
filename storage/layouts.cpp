#include "storage/layouts.hpp"

#include <algorithm>
#include <set>

#include "messages/xname.hpp"
#include "storage/layout_cache.hpp"
#include "storage/wiring.hpp"

namespace muster::storage {
namespace {

using namespace layouts;

constexpr auto always_there = name_list("network", "racking");
constexpr std::size_t max_layout_name_bytes = 64;

bool is_word(std::string_view text) {
  return !text.empty() && text[0] >= 'a' && text[0] <= 'z' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == text.npos;
}

std::vector<std::string> variants_of(const snapshot& view, const std::string& type) {
  std::vector<std::string> names;
  view.scan(layout_record::table, type, [&](const stored_version& found) {
    if (found.key == type || found.key[type.size()] == '/')
      names.emplace_back(found.key);
    return true;
  });
  return names;
}

}  // namespace

std::optional<entity_id> layout_view::find(const location& place) const {
  if (head.from_plan)
    return shape().at_xname(place.xname);
  for (const auto* spelled : {&place.xname, &place.name})
    if (const auto id = shape().names.find(*spelled))
      return id;
  for (const auto& alias : place.aliases)
    if (const auto id = shape().names.find(alias))
      return id;
  return std::nullopt;
}

std::optional<entity_id> layout_view::find(std::string_view entity) const {
  if (const auto id = stored_entity(shape(), entity))
    return id;
  if (const auto* place = plan->find(entity))
    return find(*place);
  // A cabinet needs no entry in the plan, and x4 is also Rack4.
  const bool is_rack = equal_ignoring_case(entity.substr(0, 4), "rack");
  const auto xname = normalize_xname(is_rack ? fmt::format("x{}", entity.substr(4)) : entity);
  return xname && head.from_plan ? shape().at_xname(*xname) : std::nullopt;
}

const location* layout_view::location_of(entity_id id) const {
  return head.from_plan ? plan->at(shape().xnames[id]) : plan->find(shape().names[id]);
}

entity_id layout_view::common_ancestor(std::span<const entity_id> ids) const {
  auto common = ids.front();
  for (const auto id : ids)
    common = shape().common_ancestor(common, id);
  return common;
}

result<std::string> normalize_layout_name(std::string_view text) {
  const auto name = to_lower(trim(text));
  const auto pieces = split(name, '/');
  if (name.size() > max_layout_name_bytes || pieces.size() > 2 ||
      !std::ranges::all_of(pieces, is_word))
    return fail(
        "'{}' cannot name a layout: that is TYPE or TYPE/VARIANT, each a letter and then "
        "letters, digits, '_' and '-'",
        printable(text.substr(0, 80)));
  return pieces.back() == "default" ? std::string{pieces[0]} : name;
}

std::vector<std::string> layout_names(const snapshot& view) {
  std::set<std::string> names{always_there.begin(), always_there.end()};
  view.scan(layout_record::table, "", [&](const stored_version& found) {
    names.emplace(found.key);
    return true;
  });
  return {names.begin(), names.end()};
}

std::vector<std::string> power_layout_names(const snapshot& view) {
  return variants_of(view, "power");
}

std::optional<layout_record> layout_head(const snapshot& view, std::string_view name) {
  auto head = view.get<layout_record>(name);
  if (!head && std::ranges::count(always_there, name) > 0)
    head = {.spec = *built_in_spec(name), .from_plan = true};
  return head;
}

result<std::string> resolve_layout_name(const snapshot& view, std::string_view text) {
  auto name = normalize_layout_name(text);
  if (!name || std::ranges::count(always_there, *name) > 0 ||
      !view.find(layout_record::table, *name).bytes.empty())
    return name;
  // TYPE/default names no other variant.
  if (const auto variants = variants_of(view, *name); variants.size() == 1 && !text.contains('/'))
    return variants.front();
  return fail(error_kind::not_found, "there is no layout {}, only {}{}", *name,
              join(layout_names(view), ", "),
              name == "power" ? "; `muster layout load power --from-plan` makes it" : "");
}

result<layout_view> read_layout(const snapshot& view, std::string_view name, as_of when) {
  auto resolved = resolve_layout_name(view, name);
  if (!resolved)
    return pass(resolved);
  auto head = layout_head(view, *resolved).value();
  auto state = view.layouts().state_of(view, *resolved, head, when == as_of::or_newer);
  return layout_view{std::move(*resolved), std::move(head), std::move(state), view.plan()};
}

std::string_view entity_type_of(const location& place) {
  const auto type = *type_of(place.xname);
  return type == xname_type::cabinet ? "Rack"
         : is_switch(place)          ? "Switch"
         : is_controller(place)      ? "Controller"
                                     : name_of(type);
}

}  // namespace muster::storage
