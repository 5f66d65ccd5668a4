#include "storage/layout_sets.hpp"

#include <algorithm>
#include <unordered_set>

#include "messages/nodeset.hpp"
#include "storage/selection.hpp"
#include "storage/wiring.hpp"

namespace muster::storage {
namespace {

using namespace layouts;

constexpr std::size_t max_unknown_names = 10'000;
constexpr std::size_t max_unknown_text = 200;

result<std::vector<std::string>> expand_sorted(std::string_view pattern) {
  const auto set = nodeset::parse(pattern);
  if (!set)
    return pass(set);
  if (set->size() > max_entities)
    return fail("{} has more than {} names", printable(pattern), max_entities);
  std::vector<std::string> names;
  set->for_each([&](std::string_view name) { names.emplace_back(name); });
  return names;
}

/// Calls `visit` for all that the entities of LAYOUT:ENTITIES enclose.
std::optional<result<>> walk_group(
    const snapshot& view, std::string_view text,
    const std::function<void(const layout_view&, entity_id)>& visit) {
  const auto colon = text.find(':');
  const auto source = colon == text.npos ? fail("") : read_layout(view, text.substr(0, colon));
  if (!source)
    return std::nullopt;
  const auto names = expand_sorted(text.substr(colon + 1));
  if (!names || names->empty())
    return result<>{names ? fail("@{} needs the name of an entity", printable(text)) : pass(names)};
  for (const auto& name : *names) {
    const auto top = source->find(name);
    if (!top)
      return entity_choice{.unknown = {name}}.require_known(*source);
    source->shape().walk(*top, [&](entity_id id) { visit(*source, id); });
  }
  return result<>{};
}

struct chooser {
  const snapshot& view;
  const layout_view& within;
  const pattern_expander& expand;

  result<> add_group(std::string_view text, entity_choice& into) const {
    const auto add = [&](std::optional<entity_id> id, std::string_view name) {
      if (id)
        into.ids.push_back(*id);
      else if (into.unknown.size() < max_unknown_names)
        into.unknown.emplace_back(name);
    };
    // Its nodes need not be in the plan, and a layout without nodes has its leaves.
    const auto walked = walk_group(view, text.substr(1), [&](const auto& source, entity_id id) {
      const auto& shape = source.shape();
      const auto is_node = [](const auto& type) { return equal_ignoring_case(type, "Node"); };
      if (std::ranges::any_of(shape.type_names, is_node) ? is_node(shape.type_of(id))
                                                         : shape.child_count(id) == 0)
        add(within.find(shape.names[id]), shape.names[id]);
    });
    if (walked)
      return *walked;
    const auto chosen = select(view, text);
    if (!chosen)
      return pass(chosen);
    for (const auto* node : chosen->nodes())
      add(within.find(*node), chosen->plan->label_of(node->xname));
    return {};
  }

  result<> add_term(std::string_view text, entity_choice& into) const {
    if (text.starts_with('@'))
      return add_group(text, into);
    const auto names = expand ? expand(text) : expand_sorted(text);
    if (!names)
      return pass(names);
    for (const auto& name : *names) {
      if (const auto id = within.find(name))
        into.ids.push_back(*id);
      else if (into.unknown.size() < max_unknown_names)
        into.unknown.push_back(name);
    }
    return {};
  }
};

void combine(std::vector<entity_id>& ids, set_operator op, const std::vector<entity_id>& other) {
  const std::unordered_set<entity_id> theirs{other.begin(), other.end()};
  const auto ours = op == set_operator::toggle ? std::unordered_set(ids.begin(), ids.end())
                                               : std::unordered_set<entity_id>{};
  std::erase_if(ids,
                [&](auto id) { return theirs.contains(id) != (op == set_operator::intersect); });
  if (op == set_operator::toggle)
    std::ranges::copy_if(other, std::back_inserter(ids),
                         [&](auto id) { return !ours.contains(id); });
}

void drop_repeats(std::vector<entity_id>& ids, entity_id size) {
  std::vector<bool> seen(size);
  std::erase_if(ids, [&](entity_id id) {
    const bool is_repeat = seen[id];
    seen[id] = true;
    return is_repeat;
  });
}

}  // namespace

result<> entity_choice::require_known(const layout_view& within) const {
  if (unknown.empty())
    return {};
  return fail(error_kind::not_found, "not in the layout {}: {}", within.name,
              printable(fold(unknown).substr(0, max_unknown_text)));
}

result<entity_choice> choose_entities(const snapshot& view, const layout_view& within,
                                      std::string_view expression, const pattern_expander& expand) {
  entity_choice chosen;
  if (trim(expression) == "*") {
    within.shape().walk(root_entity, [&](entity_id id) { chosen.ids.push_back(id); });
    return chosen;
  }
  // An entity's name may hold letters that no nodeset does.
  if (const auto id = within.shape().names.find(expression))
    return entity_choice{.ids = {*id}};
  const auto terms = split_terms(expression);
  if (!terms)
    return pass(terms);
  const chooser names{view, within, expand};
  for (const auto& term : *terms) {
    const bool unites = term.op == set_operator::unite;
    entity_choice operand;
    if (const auto added = names.add_term(term.text, unites ? chosen : operand); !added)
      return pass(added);
    if (chosen.ids.size() > max_entities)
      drop_repeats(chosen.ids, within.shape().size());
    if (unites)
      continue;
    // A range that narrows a set may reach past the layout, as long as it is not wholly a mistake.
    if (operand.ids.empty() || term.op == set_operator::toggle)
      std::ranges::move(operand.unknown, std::back_inserter(chosen.unknown));
    combine(chosen.ids, term.op, operand.ids);
  }
  if (chosen.ids.size() > 1)
    drop_repeats(chosen.ids, within.shape().size());
  return chosen;
}

std::optional<result<std::vector<const location*>>> places_in_layout_group(const snapshot& view,
                                                                           const plan_index& plan,
                                                                           std::string_view text) {
  std::vector<const location*> places;
  const auto walked = walk_group(view, text, [&](const layout_view& source, entity_id id) {
    const auto* named = source.location_of(id);
    if (named == nullptr)
      return;
    // A rack that the layout does not divide stands for all that is in it.
    if (is_node(*named) || is_controller(*named) || is_switch(*named))
      places.push_back(plan.at(named->xname));
    else if (source.shape().child_count(id) == 0)
      for (const auto& inside : plan.within(named->xname))
        places.push_back(&inside);
  });
  if (!walked)
    return std::nullopt;
  return *walked ? result<std::vector<const location*>>{std::move(places)} : pass(*walked);
}

}  // namespace muster::storage
