// What `scontrol show layouts` printed, and the same as JSON and as a tree.
#include <algorithm>

#include "messages/layouts/text.hpp"
#include "messages/nodeset.hpp"
#include "storage/layout_sets.hpp"
#include "storage/queries/layout_views.hpp"

namespace muster::storage {
namespace {

using namespace layouts;

struct listing {
  /// Depth first, and parents first.
  std::vector<entity_id> ids;
  bool has_root_line = false;
};

result<listing> common_entity(const snapshot& view, const layout_view& from, const api_call& call) {
  const auto chosen = choose_entities(view, from, call["entity"]);
  if (const auto known = chosen ? chosen->require_known(from) : pass(chosen); !known)
    return pass(known);
  if (chosen->ids.empty())
    return fail(error_kind::not_found, "there is no entity in {}", printable(call["entity"]));
  auto common = from.common_ancestor(chosen->ids);
  while (common != no_entity && !call["type"].empty() &&
         !equal_ignoring_case(from.shape().type_of(common), call["type"]))
    common = from.shape().parents[common];
  return common == no_entity ? listing{} : listing{{common}};
}

result<listing> entities_to_show(const snapshot& view, const layout_view& from,
                                 const api_call& call) {
  if (call.is_true("ancestors"))
    return common_entity(view, from, call);
  const auto& shape = from.shape();
  const auto& type = call["type"];
  const bool is_all = trim(call["entity"]) == "*";
  const bool has_names = !is_all && !call["entity"].empty();
  const bool is_bare = call.is_true("nolayout");
  std::vector<bool> named(has_names ? shape.size() : 0);
  const auto chosen = choose_entities(view, from, has_names ? call["entity"] : "");
  if (!chosen)
    return pass(chosen);
  for (const auto id : chosen->ids)
    named[id] = true;
  listing found{.has_root_line = !is_bare && type.empty() && (!has_names || named[root_entity])};
  shape.walk(root_entity, [&](entity_id id) {
    const bool is_wanted = has_names ? named[id] : shape.child_count(id) > 0 ? !is_bare : is_all;
    if (is_wanted && (type.empty() || equal_ignoring_case(shape.type_of(id), type)))
      found.ids.push_back(id);
  });
  return found;
}

std::string as_lines(const layout_view& from, const listing& shown) {
  auto text = shown.has_root_line ? fmt::format("Root={}\n", from.shape().names[root_entity]) : "";
  for (const auto id : shown.ids)
    text += entity_line(*from.state, id);
  return text;
}

std::string facts_of(const layout& whole, entity_id id) {
  return fmt::format(" ({}){}\n", whole.shape().type_of(id), values_text(whole, id));
}

/// Leaves that are alike share a line. The depth of a tree is bounded.
void draw_children(std::string& text, const layout& whole, entity_id parent,
                   const std::string& margin) {
  const auto& shape = whole.shape();
  std::vector<std::pair<entity_id, std::vector<std::string>>> branches;
  std::unordered_map<std::string, std::size_t> alike;
  for (auto id = shape.first_child(parent); id < shape.end_of_children(parent); ++id) {
    const auto index = shape.child_count(id) > 0
                           ? branches.size()
                           : alike.try_emplace(facts_of(whole, id), branches.size()).first->second;
    if (index == branches.size())
      branches.emplace_back().first = id;
    branches[index].second.emplace_back(shape.names[id]);
  }
  for (const auto& [id, names] : branches) {
    const bool is_last = id == branches.back().first;
    text.append(margin).append(is_last ? "└─ " : "├─ ");
    text.append(names.size() == 1 ? names[0] : fold(names)).append(facts_of(whole, id));
    draw_children(text, whole, id, margin + (is_last ? "   " : "│  "));
  }
}

/// Each entity with all that it encloses.
std::string as_trees(const layout_view& from, const listing& shown) {
  std::string text;
  auto top = no_entity;
  for (const auto id : shown.ids) {
    if (top != no_entity && from.shape().common_ancestor(top, id) == top)
      continue;
    top = id;
    text.append(from.shape().names[id]).append(facts_of(*from.state, id));
    draw_children(text, *from.state, id, "");
  }
  return text;
}

std::string as_json(const layout_view& from, const listing& shown) {
  const auto& shape = from.shape();
  json_rows rows;
  for (const auto id : shown.ids)
    rows.add(entity_row(from, id)
                 .set("parent", id == root_entity ? value{} : shape.names[shape.parents[id]])
                 .set("enclosed", or_null(enclosed_by(shape, id))));
  return fmt::format(R"({{"layout":{},"root":{},"entities":{}}})", to_json(from.name),
                     to_json(shape.names[root_entity]), rows.finish());
}

}  // namespace

reply show_layouts(const snapshot& view, const api_call& call) {
  const auto format = call["format"].empty() ? "json" : call["format"];
  if (format != "json" && format != "text" && format != "tree")
    return fail("format is json, text or tree, not '{}'", printable(format));
  if (call.is_true("ancestors") && call["entity"].empty())
    return fail("ancestors needs entity=SET");
  const bool is_one = !call["name"].empty();
  std::vector<std::string> answers;
  std::vector<std::string> misses;
  for (const auto& name : is_one ? std::vector{call["name"]} : layout_names(view)) {
    const auto from = layout_in(view, call, name);
    const auto shown = from ? entities_to_show(view, *from, call) : pass(from);
    if (!shown && (is_one || shown.error().kind != error_kind::not_found))
      return pass(shown);
    if (!shown && std::ranges::count(misses, shown.error().message) == 0)
      misses.push_back(shown.error().message);
    if (!shown || (!is_one && shown->ids.empty()))
      continue;
    if (format == "json")
      answers.push_back(as_json(*from, *shown));
    else
      answers.push_back((is_one ? "" : fmt::format("Layout={}\n", from->name)) +
                        (format == "tree" ? as_trees : as_lines)(*from, *shown));
  }
  if (answers.empty() && !misses.empty())
    return fail(error_kind::not_found, "{}", join(misses, "\n"));
  return format == "json" ? '[' + join(answers, ",") + ']'
                          : to_json(value{}.set("text", join(answers, "")));
}

}  // namespace muster::storage
