#include "actors/power/rules/budgets.hpp"

#include <algorithm>

#include "messages/hardware.hpp"

namespace muster::power {
namespace {

using namespace layouts;

long double watts_of(const layout& whole, entity_id id, std::string_view key_name) {
  const auto key = whole.keys().find(key_name);
  return key ? as_number(whole.get({id, *key})) : 0;
}

/// What a node may come to draw beyond its reading.
long double headroom_of(const layout& whole, entity_id id, long double usual) {
  const auto most = watts_of(whole, id, "MaxWatts");
  return std::max((most > 0 ? most : usual) - watts_of(whole, id, "CurrentPower"), 0.0L);
}

long double highest_reading_in(const layout& whole) {
  const auto key = whole.keys().find("CurrentPower");
  long double highest = 0;
  for (entity_id id = 0; key && id < whole.shape().size(); ++id)
    if (equal_ignoring_case(whole.shape().type_of(id), "Node"))
      highest = std::max(highest, as_number(whole.get({id, *key})));
  return highest;
}

}  // namespace

budgets::budgets(storage::transaction& change, power_action action) : view_{change.unchecked()} {
  if (action != power_action::on && action != power_action::cycle)
    return;
  for (const auto& name : storage::power_layout_names(view_)) {
    auto from = storage::read_layout(view_, name).value();
    if (const auto total = from.state->keys().find("CurrentSumPower"))
      books_.push_back({std::move(from), *total});
  }
  if (books_.empty())
    return;
  // Through the transaction, so that two requests cannot spend the same watts.
  const auto ledger = change.get<power_ledger>(power_ledger::key).value_or(power_ledger{});
  for (const auto number : ledger.open)
    actions_[number] =
        view_.get<power_operation>(std::to_string(number)).value_or(power_operation{}).order.action;
}

bool budgets::is_on(const location& node) const {
  const auto power = view_.get<node_record>(node.xname).value_or(node_record{}).power;
  return power != state::empty && power != state::populated && power != state::off;
}

bool budgets::is_rising(const book& in, entity_id id, const location& node) const {
  const auto claim = actions_.empty() ? std::nullopt : view_.get<power_claim>(node.xname);
  const auto action = claim && actions_.contains(claim->operation)
                          ? std::optional{actions_.at(claim->operation)}
                          : std::nullopt;
  if (action == power_action::cycle)
    return true;
  if (!is_on(node))
    return action == power_action::on;
  const auto key =
      values_key(in.from.name, in.from.head.generation, stored_name(in.from.shape(), id));
  return watts_of(*in.from.state, id, "CurrentPower") == 0 ||
         view_.get<layout_values>(key).value_or(layout_values{}).read_while_off;
}

budgets::account& budgets::account_of(book& in, entity_id id) {
  const auto [place, is_new] = in.accounts.try_emplace(id);
  auto& made = place->second;
  if (!is_new)
    return made;
  const auto& whole = *in.from.state;
  std::vector<entity_id> rising;
  bool has_running = false;
  made.watts = as_number(whole.get({id, in.total}));
  whole.shape().walk(id, [&](entity_id inside) {
    // While the automatic update is off, the total lacks the latest readings.
    const cell reading{inside, whole.keys()[in.total].source};
    if (whole.shape().child_count(inside) == 0)
      made.watts += as_number(whole.get(reading)) - as_number(whole.settled(reading));
    const auto* node = in.from.location_of(inside);
    if (node == nullptr || !storage::is_node(*node))
      return;
    made.highest = std::max(made.highest, watts_of(whole, inside, "CurrentPower"));
    if (is_rising(in, inside, *node))
      rising.push_back(inside);
    else
      has_running = has_running || is_on(*node);
  });
  // Standby readings say nothing of a running node. The account of no entity keeps the fallback.
  if (!has_running) {
    const auto [anywhere, is_unknown] = in.accounts.try_emplace(no_entity);
    if (is_unknown)
      anywhere->second.highest = highest_reading_in(whole);
    made.highest = anywhere->second.highest;
  }
  for (const auto node : rising)
    made.watts += headroom_of(whole, node, made.highest);
  return made;
}

std::string budgets::admit(const location& node) {
  if (books_.empty() || is_on(node))
    return {};
  std::vector<std::pair<account*, long double>> charges;
  for (auto& in : books_) {
    const auto& shape = in.from.shape();
    const auto id = in.from.find(node).value_or(root_entity);
    for (auto above = shape.parents[id]; above != no_entity; above = shape.parents[above]) {
      const auto limit = in.from.state->limit_of({above, in.total});
      if (!is_set(limit))
        continue;
      auto& spent = account_of(in, above);
      const auto more = headroom_of(*in.from.state, id, spent.highest);
      if (spent.watts + more > as_number(limit))
        return fmt::format("it would take {} to {:.0f} W, over its budget of {:.0f} W",
                           shape.names[above], spent.watts + more, as_number(limit));
      charges.emplace_back(&spent, more);
    }
  }
  for (const auto& [spent, more] : charges)
    spent->watts += more;
  return {};
}

}  // namespace muster::power
