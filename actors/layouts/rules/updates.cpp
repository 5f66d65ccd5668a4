#include "actors/layouts/rules/updates.hpp"

#include <algorithm>
#include <cmath>

#include "config/sequences.hpp"
#include "messages/nodeset.hpp"
#include "storage/layout_sets.hpp"

namespace muster::layouts {
namespace {

constexpr std::size_t max_shown_bytes = 4096;

result<std::vector<std::string>> in_written_order(std::string_view pattern) {
  return expand_sequence(pattern, max_entities);
}

/// Gathers inputs, and every reason to refuse them.
struct input_reader {
  const draft& target;
  fault_list faults;
  /// A file restores a state: it may hold read-only and derived keys, and the tree.
  bool is_file = false;
  inputs found;
  text_budget texts;

  const layout& state() const { return *target.view().state; }

  result<> check_types(const token& given, const std::vector<entity_id>& ids) const {
    const auto types = items_for(given.text, ids.size());
    if (!types)
      return pass(types);
    for (std::size_t index = 0; index < ids.size(); ++index)
      if (const auto& type = state().shape().type_of(ids[index]);
          !equal_ignoring_case(type, (*types)[index % types->size()]))
        return fail("{} is a {}, and its type cannot change", state().shape().names[ids[index]],
                    type);
    return {};
  }

  result<> check_children(const token& given, const std::vector<entity_id>& ids) const {
    if (!is_file)
      return fail("an update changes values only; to change Enclosed, load the layout again");
    const auto names = items_for(given.text, ids.size());
    if (!names)
      return pass(names);
    const auto share = std::max<std::size_t>(names->size() / ids.size(), 1);
    // A child that has left the layout since an export does no harm.
    for (std::size_t index = 0; index < names->size(); ++index)
      if (const auto child = target.view().find((*names)[index]);
          child && state().shape().parents[*child] != ids[index / share])
        return fail("{} is not inside {}, and this import changes values only", (*names)[index],
                    state().shape().names[ids[index / share]]);
    return {};
  }

  result<> assign(cell where, char operation, const scalar& operand) {
    const auto& rule = state().keys()[where.key];
    if (state().is_derived(where))
      return is_file ? result<>{} : fail("{}", target.objection_to(where));
    const auto staged = found.find(where);
    const auto before = staged != found.end() ? staged->second : state().get(where);
    if (is_file && before == operand)
      return {};
    if (operation == '=' || (operation == '+' && !is_set(before))) {
      found[where] = operand;
      return {};
    }
    if (!is_set(before))
      return fail("{} has no value to apply {}= to", rule.name, operation);
    auto after = calculate(rule.type, before, operation, operand);
    if (!after)
      return fail("{}: {}", rule.name, after.error().message);
    found[where] = std::move(*after);
    return {};
  }

  result<> assign_all(const token& given, const std::vector<entity_id>& ids) {
    const auto key = state().keys().require(given.key);
    if (!key)
      return pass(key);
    const auto& rule = state().keys()[*key];
    if (rule.read_only && !is_file)
      return fail("{} is read-only", rule.name);
    if (given.operation != '=' && !is_number(rule.type))
      return fail("{} is a {}, and {}= needs a number", rule.name, name_of(rule.type),
                  given.operation);
    const auto values = values_for(given, rule.type, ids.size());
    if (!values)
      return fail("{}: {}", rule.name, values.error().message);
    if (const auto charged = texts.charge(*values, ids.size()); !charged)
      return fail("{}: {}", rule.name, charged.error().message);
    std::map<std::string, nodeset_builder> refused;
    for (std::size_t index = 0; index < ids.size(); ++index)
      if (const auto done =
              assign({ids[index], *key}, given.operation, (*values)[index % values->size()]);
          !done)
        refused[done.error().message].add(state().shape().names[ids[index]]);
    for (auto& [cause, names] : refused)
      faults.add(given.line,
                 fmt::format("{}: {}", names.build().to_string().substr(0, 200), cause));
    return {};
  }

  void take(const statement& tokens, const std::vector<entity_id>& ids) {
    for (const auto& given : tokens) {
      if (is_file && given.is("Entity"))
        continue;
      const auto done = given.is("Type")       ? check_types(given, ids)
                        : given.is("Enclosed") ? check_children(given, ids)
                                               : assign_all(given, ids);
      if (!done)
        faults.add(given.line, done.error().message);
    }
  }
};

/// A node that has gone on or off since its last reading, or has come to draw nothing, is stored
/// even within the dead band.
void add_sample(inputs& found, std::vector<std::pair<std::string, bool>>& marks,
                const storage::snapshot& view, const storage::layout_view& in, key_id key,
                const power_sample& sample, std::uint32_t dead_band) {
  const auto* node = in.plan->at(sample.node);
  const auto id = node == nullptr ? std::nullopt : in.find(*node);
  if (!id || (in.shape().child_count(*id) > 0 && in.state->is_derived({*id, key})))
    return;
  auto watts = parse_scalar(in.state->keys()[key].type, std::to_string(sample.watts));
  const auto stored = in.state->get({*id, key});
  auto record = values_key(in.name, in.head.generation, stored_name(in.shape(), *id));
  const bool was_off = view.get<layout_values>(record).value_or(layout_values{}).read_while_off;
  const auto band = sample.watts == 0 ? 1 : dead_band;
  if (!watts || (is_set(stored) && was_off != sample.is_on &&
                 std::abs(as_number(stored) - sample.watts) < band))
    return;
  found[{*id, key}] = std::move(*watts);
  if (was_off == sample.is_on)
    marks.emplace_back(std::move(record), !sample.is_on);
}

}  // namespace

result<value> update_values(workbench& bench, draft& target, const update_request& asked) {
  const auto chosen =
      storage::choose_entities(bench.view, target.view(), asked.entities, in_written_order);
  if (const auto known = chosen ? chosen->require_known(target.view()) : pass(chosen); !known)
    return pass(known);
  if (chosen->ids.empty())
    return fail(error_kind::not_found, "there is no entity in {}", printable(asked.entities));
  input_reader reader{target, fault_list{}};
  read_statements(asked.assignments, reader.faults,
                  [&](const statement& tokens) { reader.take(tokens, chosen->ids); });
  if (!reader.faults.empty())
    return reader.faults.failure();
  if (reader.found.empty())
    return fail("an update needs at least one Key=value");
  return target.apply(
      reader.found,
      {.recomputes = asked.recomputes.value_or(!target.view().head.manual),
       .is_dry_run = asked.is_dry_run,
       .event_data = value::object{{"set", asked.assignments.substr(0, max_shown_bytes)}}},
      bench.out);
}

result<value> recompute(workbench& bench, draft& target) {
  return target.apply(
      {}, {.is_dry_run = target.view().state->deferred.empty(), .event_type = "layout.recomputed"},
      bench.out);
}

result<inputs> inputs_in(const layout_source& source, const draft& target) {
  input_reader reader{target, fault_list{source.file}, true};
  read_statements(source.text, reader.faults, [&](const statement& tokens) {
    const auto* named = token_named(tokens, "Entity");
    if (named == nullptr)
      return;
    const auto names = in_written_order(named->text);
    if (!names)
      return reader.faults.add(named->line, names.error().message);
    storage::entity_choice chosen;
    for (const auto& name : *names) {
      const auto id = target.view().find(name);
      id ? chosen.ids.push_back(*id) : chosen.unknown.push_back(name);
    }
    if (const auto known = chosen.require_known(target.view()); !known)
      return reader.faults.add(named->line, known.error().message);
    reader.take(tokens, chosen.ids);
  });
  if (!reader.faults.empty())
    return reader.faults.failure();
  return std::move(reader.found);
}

bool record_samples(workbench& bench, const std::vector<power_sample>& samples,
                    std::uint32_t dead_band) {
  bool has_news = false;
  for (const auto& name : storage::power_layout_names(bench.view)) {
    auto& target = *bench.open(name).value();
    const auto key = target.view().state->keys().find("CurrentPower");
    if (!key || !is_number(target.view().state->keys()[*key].type))
      continue;
    inputs found;
    std::vector<std::pair<std::string, bool>> marks;
    for (const auto& sample : samples)
      add_sample(found, marks, bench.view, target.view(), *key, sample, dead_band);
    if (found.empty())
      continue;
    has_news = true;
    std::ignore = target.apply(found,
                               {.recomputes = !target.view().head.manual,
                                .is_measured = true,
                                .event_type = "layout.measured"},
                               bench.out);
    bench.out.emplace_back([marks = std::move(marks)](storage::transaction& change) {
      for (const auto& [record, is_off] : marks) {
        auto values = change.get<layout_values>(record).value_or(layout_values{});
        values.read_while_off = is_off;
        change.put(record, values);
      }
    });
  }
  return has_news;
}

}  // namespace muster::layouts
