// Each inherited key has one sweep, top-down or bottom-up, after that of the key which it refers
// to. So no value is ever an update behind.
#include "messages/layouts/layout.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace muster::layouts {

layout::layout(std::shared_ptr<const key_table> keys, std::shared_ptr<const tree> shape,
               std::vector<column> columns)
    : keys_{std::move(keys)},
      shape_{std::move(shape)},
      columns_{std::move(columns)},
      inherits_(keys_->size()),
      tallies_(keys_->size()) {
  for (const auto key : keys_->order())
    for (const auto& type : shape_->type_names)
      inherits_[key].push_back(std::ranges::any_of(
          (*keys_)[key].on, [&](const auto& named) { return equal_ignoring_case(named, type); }));
}

scalar layout::get(cell where) const {
  const auto waiting = deferred.find(where);
  return waiting == deferred.end() ? settled(where) : waiting->second;
}

bool layout::is_derived(cell where) const {
  const auto& rule = keys()[where.key];
  if (!rule.mode || rule.source != where.key || rule.mode == inheritance::children_count)
    return rule.mode.has_value();
  const auto& values = columns_[where.key];
  if (!rule.looks_down())
    return where.entity != root_entity && values.holds(shape_->parents[where.entity]);
  return std::ranges::any_of(
      std::views::iota(shape_->first_child(where.entity), shape_->end_of_children(where.entity)),
      [&](entity_id child) { return values.holds(child); });
}

scalar layout::limit_of(cell where) const {
  const auto& rule = keys()[where.key];
  return rule.limit_key ? get({where.entity, *rule.limit_key}) : rule.fixed_limit;
}

bool layout::is_over_limit(cell where) const {
  const auto limit = limit_of(where);
  const auto content = is_set(limit) ? get(where) : scalar{};
  return is_set(content) && as_number(content) > as_number(limit);
}

tally_source layout::children_of(cell where) const {
  const auto& rule = keys()[where.key];
  return {*rule.mode, columns_[rule.source], rule.nested ? &columns_[where.key] : nullptr,
          shape_->first_child(where.entity), shape_->child_count(where.entity)};
}

fitted layout::from_children(cell where) {
  const auto from = children_of(where);
  const auto type = keys()[where.key].type;
  if (from.count == 0)
    return {};
  subtotal total{from.count, static_cast<long double>(from.count), true};
  if (from.mode != inheritance::children_count)
    total = from.count <= tally::block_size
                ? tally::of_few(from)
                : tallies_[where.key].try_emplace(where.entity, from).first->second.total();
  if (!total.has_any)
    return {};
  const entity_id shares = from.mode == inheritance::children_avg ? from.count : 1;
  return is_integer(type) ? fit(type, total.whole / shares)
                          : fit(type, total.real / shares, total.has_infinite);
}

fitted layout::derive(cell where) {
  const auto& rule = keys()[where.key];
  if (!columns_[where.key].holds(where.entity) &&
      !inherits_[where.key][shape_->types[where.entity]])
    return {};
  if (rule.looks_down())
    return from_children(where);
  if (where.entity == root_entity)
    return {};
  const auto parent = shape_->parents[where.entity];
  auto whole = columns_[rule.source].get(parent);
  if (rule.mode != inheritance::parents_fshare || !is_set(whole))
    return {std::move(whole)};
  auto shares = is_integer(rule.type)
                    ? fit(key_type::int64, wide_integer{shape_->child_count(parent)})
                    : fit(rule.type, shape_->child_count(parent), false);
  return {calculate(rule.type, whole, '/', shares.content).value()};
}

bool layout::store(cell where, const scalar& content, effect* log) {
  auto before = settled(where);
  if (before == content)
    return false;
  columns_[where.key].put(where.entity, content);
  if (log != nullptr)
    log->before.emplace_back(where, std::move(before));
  const auto parent = shape_->parents[where.entity];
  for (const auto gatherer : keys()[where.key].gatherers)
    if (const auto found = tallies_[gatherer].find(parent); found != tallies_[gatherer].end())
      found->second.refresh(children_of({parent, gatherer}), where.entity);
  return true;
}

void layout::spread(key_id key, effect& log) {
  const auto& rule = keys()[key];
  const bool feeds_itself = rule.source == key || rule.nested;
  // A heap that gives children before their parents, or the reverse.
  std::vector<entity_id> due;
  const auto later = [upwards = rule.looks_down()](entity_id one, entity_id other) {
    return upwards ? one < other : one > other;
  };
  const auto add = [&](entity_id id) {
    due.push_back(id);
    std::ranges::push_heap(due, later);
  };
  const auto add_heirs_of = [&](entity_id id) {
    if (!rule.looks_down())
      for (auto child = shape_->first_child(id); child < shape_->end_of_children(id); ++child)
        add(child);
    else if (id != root_entity)
      add(shape_->parents[id]);
  };
  for (const auto& [where, before] : log.before) {
    if (where.key == key)
      add(where.entity);
    if (where.key == rule.source || (where.key == key && feeds_itself))
      add_heirs_of(where.entity);
  }
  for (auto last = no_entity; !due.empty();) {
    std::ranges::pop_heap(due, later);
    const cell next{due.back(), key};
    due.pop_back();
    if (std::exchange(last, next.entity) == next.entity)
      continue;
    const auto made = derive(next);
    if (made.overflowed && !log.overflow)
      log.overflow = next;
    if (is_set(made.content) && store(next, made.content, &log) && feeds_itself)
      add_heirs_of(next.entity);
  }
}

effect layout::set(std::span<const cell_value> inputs) {
  effect log;
  for (const auto& [where, content] : inputs)
    store(where, content, &log);
  for (const auto key : keys().order())
    spread(key, log);
  return log;
}

void layout::undo(const effect& done) {
  for (const auto& [where, content] : std::views::reverse(done.before))
    store(where, content, nullptr);
}

std::optional<cell> layout::recompute() {
  std::optional<cell> overflow;
  const auto size = shape_->size();
  for (const auto key : keys().order()) {
    tallies_[key].clear();
    const bool upwards = keys()[key].looks_down();
    for (entity_id step = 0; step < size; ++step) {
      const cell next{upwards ? size - 1 - step : step, key};
      if (upwards && shape_->child_count(next.entity) == 0)
        continue;
      const auto made = derive(next);
      if (made.overflowed && !overflow)
        overflow = next;
      if (is_set(made.content))
        columns_[key].put(next.entity, made.content);
    }
  }
  return overflow;
}

}  // namespace muster::layouts
