#include "storage/selection.hpp"

#include <algorithm>
#include <iterator>

#include "messages/hardware.hpp"
#include "messages/nodeset.hpp"
#include "messages/xname.hpp"
#include "storage/group_terms.hpp"
#include "storage/layout_sets.hpp"
#include "storage/node_health.hpp"

namespace muster::storage {
namespace {

using places = std::vector<const location*>;

constexpr std::uint64_t max_names = 4'000'000;
constexpr std::size_t max_unknown_text = 200;

places sorted(places found) {
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

places those(const places& all, bool (*wanted)(const location&)) {
  places found;
  std::ranges::copy_if(all, std::back_inserter(found), [&](auto* place) { return wanted(*place); });
  return found;
}

struct resolver {
  const snapshot& view;
  const plan_index& plan;

  /// Returns whether the plan knows the name.
  bool add_name(places& found, std::string_view name) const {
    const auto* named = plan.find(name);
    const auto xname = named != nullptr ? named->xname : normalize_xname(name).value_or("");
    const auto inside = xname.empty() ? std::span<const location>{} : plan.within(xname);
    for (const auto& place : inside)
      found.push_back(&place);
    return !inside.empty();
  }

  places where(const auto& wanted) const {
    places found;
    for (const auto& place : plan.content().locations)
      if (wanted(place))
        found.push_back(&place);
    return found;
  }

  std::optional<places> user_group(std::string_view name) const {
    auto found = where([&](const location& place) {
      return std::ranges::any_of(place.groups,
                                 [&](auto& group) { return equal_ignoring_case(group, name); });
    });
    const auto defined = view.get<group_record>(to_lower(name));
    if (!defined && found.empty() && !view.get<group_terms>(to_lower(name)))
      return std::nullopt;
    for (const auto& member : defined.value_or(group_record{}).members)
      if (const auto* place = plan.at(member))
        found.push_back(place);
    return found;
  }

  std::optional<places> role(std::string_view name) const {
    auto found =
        where([&](const location& place) { return equal_ignoring_case(place.role, name); });
    return found.empty() ? std::nullopt : std::optional{std::move(found)};
  }

  std::optional<places> in_state(std::string_view name) const {
    const auto wanted = parse_enum<state>(name);
    if (!wanted)
      return std::nullopt;
    return where([&](const location& place) {
      return is_node(place) && state_of(view, place.xname) == wanted;
    });
  }

  std::optional<places> in_health(std::string_view name) const {
    const auto wanted = parse_enum<health_state>(name);
    if (!wanted)
      return std::nullopt;
    return where([&](const location& place) {
      return is_node(place) &&
             view.get<health_record>(place.xname).value_or(health_record{}).health() == wanted;
    });
  }

  std::optional<places> cabinet(std::string_view name) const {
    const auto* named = plan.find(name);
    const auto xname = parse_unsigned(name) ? normalize_xname("x" + std::string{name}).value_or("")
                       : named != nullptr   ? named->xname
                                            : normalize_xname(name).value_or("");
    places found;
    if (type_of(xname) != xname_type::cabinet || !add_name(found, xname))
      return std::nullopt;
    return found;
  }

  std::optional<places> behind(std::string_view name) const {
    const auto wanted = parse_enum<reach>(name);
    if (!wanted)
      return std::nullopt;
    places found;
    for (const auto* place : where([](const location& any) { return is_controller(any); }))
      if (view.get<controller_record>(place->xname).value_or(controller_record{}).status == wanted)
        add_name(found, place->xname);
    return found;
  }

  result<places> group(std::string_view text) const {
    if (equal_ignoring_case(text, "all"))
      return where([](const location&) { return true; });
    using source = std::optional<places> (resolver::*)(std::string_view) const;
    constexpr std::pair<std::string_view, source> sources[] = {
        {"group", &resolver::user_group},  {"role", &resolver::role},
        {"state", &resolver::in_state},    {"cabinet", &resolver::cabinet},
        {"controller", &resolver::behind}, {"health", &resolver::in_health}};
    const auto colon = text.find(':');
    for (const auto& [prefix, find] : sources) {
      const bool named = colon != text.npos && equal_ignoring_case(text.substr(0, colon), prefix);
      if (auto found = (this->*find)(named ? text.substr(colon + 1) : text))
        return std::move(*found);
    }
    if (auto enclosed = places_in_layout_group(view, plan, text))
      return std::move(*enclosed);
    return fail(error_kind::not_found, "there is no group, role, state or cabinet @{}",
                printable(text));
  }

  result<places> term(const nodeset_term& given) const {
    if (given.text.starts_with('@'))
      return group(given.text.substr(1));
    const auto names = nodeset::parse(given.text);
    if (!names)
      return pass(names);
    if (names->size() > max_names)
      return fail("{} has more than {} names", printable(given.text), max_names);
    places found;
    std::vector<std::string> unknown;
    names->for_each([&](std::string_view name) {
      if (!add_name(found, name) && unknown.size() < 10'000)
        unknown.emplace_back(name);
    });
    // A range that narrows a set may reach past the plan, as long as it is not wholly a mistake.
    const bool narrows = given.op == set_operator::subtract || given.op == set_operator::intersect;
    if (unknown.empty() || (narrows && !found.empty()))
      return found;
    return fail(error_kind::not_found, "not in the plan: {}",
                printable(fold(unknown).substr(0, max_unknown_text)));
  }
};

places apply(set_operator op, const places& left, const places& right) {
  places both;
  const auto out = std::back_inserter(both);
  if (op == set_operator::subtract)
    std::ranges::set_difference(left, right, out);
  else if (op == set_operator::intersect)
    std::ranges::set_intersection(left, right, out);
  else
    std::ranges::set_symmetric_difference(left, right, out);
  return both;
}

}  // namespace

places selection::nodes() const {
  return those(places, is_node);
}

places selection::controllers() const {
  auto found = those(places, is_controller);
  for (const auto* node : nodes())
    if (const auto* controller = plan->at(parent_of(node->xname)))
      found.push_back(controller);
  return sorted(std::move(found));
}

places selection::holders() const {
  return those(places,
               [](const location& place) { return is_node(place) || is_controller(place); });
}

result<selection> select(const snapshot& view, std::string_view expression) {
  selection chosen{.plan = view.plan()};
  const auto terms = split_terms(expression.empty() ? "@all" : expression);
  if (!terms)
    return pass(terms);
  const resolver names{view, *chosen.plan};
  for (const auto& term : *terms) {
    auto found = names.term(term);
    if (!found)
      return pass(found);
    if (term.op == set_operator::unite)
      chosen.places.insert(chosen.places.end(), found->begin(), found->end());
    else
      chosen.places = apply(term.op, sorted(std::move(chosen.places)), sorted(std::move(*found)));
  }
  chosen.places = sorted(std::move(chosen.places));
  return chosen;
}

result<selection> select_nodes(const snapshot& view, std::string_view expression) {
  auto chosen = trim(expression).empty() ? fail("name the nodes") : select(view, expression);
  if (!chosen)
    return chosen;
  chosen->places = chosen->nodes();
  if (chosen->places.empty())
    return fail(error_kind::not_found, "there is no node in {}", printable(expression));
  return chosen;
}

std::string fold_labels(const places& all) {
  std::vector<std::string> labels;
  for (const auto* place : all)
    labels.push_back(place->name.empty() || place->name.contains(' ') ? place->xname : place->name);
  return fold(labels);
}

}  // namespace muster::storage
