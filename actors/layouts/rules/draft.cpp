#include "actors/layouts/rules/draft.hpp"

#include <algorithm>
#include <utility>

#include "messages/nodeset.hpp"

namespace muster::layouts {
namespace {

using storage::transaction;

constexpr std::size_t max_listed_changes = 100;
constexpr std::size_t max_changes_in_an_event = 10;
constexpr std::size_t max_set_bytes = 4096;
/// An event about more locations than this is in the history of none of them.
constexpr std::size_t max_filed_locations = 10'000;

std::vector<entity_id> entities_in(const inputs& given) {
  std::vector<entity_id> ids;
  for (const auto& [where, content] : given)
    if (ids.empty() || ids.back() != where.entity)
      ids.push_back(where.entity);
  return ids;
}

value folded(const tree& shape, const std::vector<entity_id>& ids) {
  nodeset_builder names;
  for (const auto id : ids)
    names.add(shape.names[id]);
  auto text = names.build().to_string();
  return text.size() > max_set_bytes ? value{} : value{std::move(text)};
}

/// The terms under which `history` finds an event.
std::vector<std::string> terms_for(const storage::layout_view& in,
                                   const std::vector<entity_id>& ids) {
  std::vector<std::string> terms{"layout:" + in.name};
  for (std::size_t index = 0; index < ids.size() && ids.size() <= max_filed_locations; ++index) {
    const auto* place = in.location_of(ids[index]);
    if (place != nullptr || (in.head.from_plan && !in.shape().xnames[ids[index]].empty()))
      terms.push_back(place != nullptr ? place->xname : in.shape().xnames[ids[index]]);
  }
  return terms;
}

}  // namespace

draft::draft(const storage::snapshot& view, storage::layout_view source, layout state, steps& out)
    : state_{std::make_shared<layout>(std::move(state))}, view_{std::move(source)} {
  view_.state = state_;
  const auto& keys = state_->keys();
  view.each<layout_alarm>(
      [&](std::string_view record_key, const layout_alarm& alarm) {
        const auto words = split(record_key, ' ');
        const auto key = keys.find(words.at(1));
        const auto id = stored_entity(view_.shape(), words.at(2));
        if (key && id && !keys[*key].limit.empty() && alarm_key({*id, *key}) == record_key) {
          over_limit_.insert({*id, *key});
          return;
        }
        out.emplace_back([record = std::string{record_key}, alarm, name = view_.name,
                          key_name = std::string{words[1]}](transaction& change) {
          change.erase<layout_alarm>(record);
          change.emit("layout.limit_cleared", alarm.entity,
                      value::object{{"layout", name}, {"key", key_name}}, {"layout:" + name});
        });
      },
      view_.name + ' ');
  for (key_id key = 0; key < keys.size(); ++key)
    for (entity_id id = 0; !keys[key].limit.empty() && id < view_.shape().size(); ++id)
      check_limit({id, key}, out);
}

bool draft::follow(const layout_record& head, std::shared_ptr<const storage::plan_index> plan) {
  if (head.edition != view_.head.edition ||
      (head.from_plan && plan->revision() != view_.plan->revision()))
    return false;
  view_.head.manual = head.manual;
  view_.head.priority = head.priority;
  view_.plan = std::move(plan);
  return true;
}

std::string draft::alarm_key(cell where) const {
  return fmt::format("{} {} {}", view_.name, state_->keys()[where.key].name,
                     stored_name(view_.shape(), where.entity));
}

void draft::check_limit(cell where, steps& out) {
  const bool is_over = state_->is_over_limit(where);
  if (is_over ? !over_limit_.insert(where).second : over_limit_.erase(where) == 0)
    return;
  const auto& rule = state_->keys()[where.key];
  const value data = value::object{
      {"layout", view_.name},
      {"key", rule.name},
      {"value", json_of(rule.type, state_->get(where))},
      {"limit",
       json_of(state_->keys()[rule.limit_key.value_or(where.key)].type, state_->limit_of(where))}};
  out.emplace_back([is_over, data, key = alarm_key(where), terms = terms_for(view_, {where.entity}),
                    name = std::string{view_.shape().names[where.entity]}](transaction& change) {
    is_over ? change.put(key, layout_alarm{name}) : change.erase<layout_alarm>(key);
    change.emit(is_over ? "layout.limit_exceeded" : "layout.limit_cleared", name, data, terms);
  });
}

std::string draft::objection_to(cell where) const {
  const auto& rule = state_->keys()[where.key];
  if (!state_->is_derived(where))
    return {};
  return fmt::format(
      "{} is derived, as the {}{}", rule.name, name_of(*rule.mode),
      rule.mode == inheritance::children_count ? "" : " of " + state_->keys()[rule.source].name);
}

result<effect> draft::settle(const inputs& given, bool is_measured) {
  std::vector<cell_value> all;
  all.reserve(given.size() + state_->deferred.size());
  for (const auto* some : {&std::as_const(state_->deferred), &given})
    for (const auto& [where, content] : *some)
      if (some == &given || !given.contains(where))
        all.emplace_back(where, content);
  auto done = state_->set(all);
  if (is_measured)
    return done;
  // One input may have made another derived, by giving it something to inherit.
  const auto overtaken = std::ranges::find_if(given, [&](const auto& input) {
    return state_->settled(input.first) != input.second && state_->is_derived(input.first);
  });
  if (!done.overflow && overtaken == given.end())
    return done;
  const auto where = done.overflow ? *done.overflow : overtaken->first;
  const auto& rule = state_->keys()[where.key];
  const auto cause = done.overflow
                         ? fmt::format("{} would overflow a {}", rule.name, name_of(rule.type))
                         : objection_to(where);
  state_->undo(done);
  return fail("{}: {}", view_.shape().names[where.entity], cause);
}

value draft::describe(const std::vector<cell_value>& before, const inputs& given) const {
  value::array listed;
  for (std::size_t index = 0; index < before.size() && index < max_listed_changes; ++index) {
    const auto& [where, content] = before[index];
    const auto& rule = state_->keys()[where.key];
    const auto after = given.contains(where) ? given.at(where) : state_->settled(where);
    listed.emplace_back(value::object{{"entity", view_.shape().names[where.entity]},
                                      {"key", rule.name},
                                      {"from", json_of(rule.type, content)},
                                      {"to", json_of(rule.type, after)}});
  }
  return listed;
}

step draft::storing(const inputs& given, const inputs& settled_too, bool is_deferred) const {
  auto all = given;
  all.insert(settled_too.begin(), settled_too.end());
  // Only the tree and the keys of `state` are read, and those never change.
  return [all = std::move(all), is_deferred, state = state_, name = view_.name,
          generation = view_.head.generation](transaction& change) {
    auto log = change.get<layout_change>(name).value_or(layout_change{});
    // The record holds an earlier commit's list, unless a step of this one has written it.
    if (const auto follows = change.unchecked().seq() + 1; log.follows != follows)
      log = {follows};
    for (auto next = all.begin(); next != all.end();) {
      const auto id = next->first.entity;
      const auto key =
          values_key(name, generation, log.entities.emplace_back(stored_name(state->shape(), id)));
      auto values = change.get<layout_values>(key).value_or(layout_values{});
      for (; next != all.end() && next->first.entity == id; ++next) {
        const auto& rule = state->keys()[next->first.key];
        const auto key_name = to_lower(rule.name);
        values.deferred.erase(key_name);
        (is_deferred ? values.deferred : values.settled)[key_name] =
            exact_text(rule.type, next->second);
      }
      change.put(key, values);
    }
    change.put(name, log);
  };
}

result<value> draft::apply(const inputs& given, change_order order, steps& out) {
  auto done = order.recomputes ? settle(given, order.is_measured) : effect{};
  if (!done)
    return pass(done);
  for (auto next = given.begin(); !order.recomputes && next != given.end(); ++next)
    if (auto shown = state_->get(next->first); shown != next->second)
      done->before.emplace_back(next->first, std::move(shown));
  const auto ids = entities_in(given);
  value answer = value::object{{"layout", view_.name},
                               {"entities", folded(view_.shape(), ids)},
                               {"count", ids.size()},
                               {"recomputed", order.recomputes},
                               {"changed", done->before.size()}};
  if (!order.is_measured)
    answer.set("values", describe(done->before, given));
  if (order.is_dry_run && order.recomputes)
    state_->undo(*done);
  if (order.is_dry_run)
    return answer;

  const auto settled_too = order.recomputes ? std::exchange(state_->deferred, {}) : inputs{};
  for (auto next = given.begin(); !order.recomputes && next != given.end(); ++next)
    state_->deferred[next->first] = next->second;
  if (!given.empty() || !settled_too.empty())
    out.push_back(storing(given, settled_too, !order.recomputes));
  for (const auto& [key, content] : answer.members())
    if (key != "layout")
      order.event_data.set(key, content);
  if (const auto& listed = answer["values"].items(); listed.size() > max_changes_in_an_event)
    order.event_data.set("values",
                         value::array{listed.begin(), listed.begin() + max_changes_in_an_event});
  out.emplace_back([terms = terms_for(view_, order.is_measured ? std::vector<entity_id>{} : ids),
                    type = std::move(order.event_type), data = std::move(order.event_data),
                    name = view_.name](transaction& change) {
    change.follow({});
    change.emit(type, name, data, terms);
    change.lead();
  });
  const auto check_around = [&](cell where) {
    const auto& rule = state_->keys()[where.key];
    if (!rule.limit.empty())
      check_limit(where, out);
    for (const auto limited : rule.limited)
      check_limit({where.entity, limited}, out);
  };
  for (const auto& [where, content] : given)
    check_around(where);
  for (const auto& [where, content] : done->before)
    check_around(where);
  return answer;
}

}  // namespace muster::layouts
