#include "actors/layouts/rules/loading.hpp"

#include <algorithm>
#include <utility>

#include "actors/layouts/rules/updates.hpp"
#include "config/layout_file.hpp"
#include "messages/xname.hpp"
#include "storage/layout_cache.hpp"

namespace muster::layouts {
namespace {

using storage::transaction;

/// In a nodeset, these come before a colon already.
constexpr auto group_sources = name_list("group", "role", "state", "cabinet", "controller");

/// The plan's locations, and the entities of the other layouts that were loaded from files.
entity_pool pool_beside(const storage::snapshot& view, const std::string& name) {
  std::vector<storage::layout_view> others;
  view.each<layout_record>([&](std::string_view other, const layout_record& head) {
    if (other != name && !head.from_plan)
      others.push_back(storage::read_layout(view, other).value());
  });
  return [others = std::move(others),
          plan = view.plan()](std::string_view entity) -> std::optional<pooled_entity> {
    if (const auto* place = plan->find(entity)) {
      const bool by_name = is_plain_name(place->name) && normalize_xname(entity) != place->xname;
      return pooled_entity{place->xname, by_name ? place->name : place->xname,
                           std::string{storage::entity_type_of(*place)}, "the plan"};
    }
    for (const auto& other : others)
      if (const auto id = other.shape().names.find(entity))
        return pooled_entity{"", std::string{entity}, other.shape().type_of(*id),
                             "the layout " + other.name};
    return std::nullopt;
  };
}

/// Files that declare nothing keep the keys that the layout has.
result<layout_heading> heading_for(const std::string& name, const load_request& asked,
                                   const std::optional<layout_record>& before) {
  auto heading = read_heading(asked.files, built_in_spec(name).value_or(layout_spec{}));
  if (heading && !heading->declares && before)
    heading->keys = key_table::compile(before->spec).value();
  return heading;
}

void announce(workbench& bench, std::string type, const std::string& name, value data,
              std::optional<layout_record> head) {
  bench.out.emplace_back([type = std::move(type), name, data = std::move(data),
                          head = std::move(head)](transaction& change) {
    head ? change.put(name, *head) : change.erase<layout_record>(name);
    change.emit(type, name, data, {"layout:" + name});
    change.lead();
  });
}

void drop_body(workbench& bench, const std::string& name) {
  bench.out.emplace_back([name](transaction& change) { change.erase<layout_body>(name); });
}

/// Raises and clears alarms as the layout that takes the name calls for.
void take_over(workbench& bench, const std::string& name, const layout_record& head, layout state) {
  const draft reviewed{
      bench.view, {name, head, nullptr, bench.view.plan()}, std::move(state), bench.out};
  bench.drafts.erase(name);
  bench.view.layouts().forget(name);
}

result<value> import_values(workbench& bench, draft& target, const load_request& asked,
                            const layout_heading& heading) {
  const auto& source = asked.files.back();
  auto head = target.view().head;
  if (heading.keys.spec() != head.spec)
    return fail("{}: its keys differ from the layout's, and this import changes values only",
                printable(source.file));
  if (!heading.has_entities)
    return fail("{}: there is no Entity= line", printable(source.file));
  const auto found = inputs_in(source, target);
  if (!found)
    return pass(found);
  head.priority = heading.priority.value_or(head.priority);
  head.manual = !heading.autoupdate.value_or(!head.manual);
  auto answer = target.apply(
      *found,
      {.recomputes = !head.manual, .is_dry_run = asked.is_dry_run, .event_type = "layout.imported"},
      bench.out);
  if (!answer)
    return fail("{}: {}", printable(source.file), answer.error().message);
  if (!asked.is_dry_run)
    bench.out.emplace_back(
        [head, name = target.view().name](transaction& change) { change.put(name, head); });
  return answer;
}

/// A key may be given another type only if the values that stay can have it.
result<> check_kept_values(const storage::snapshot& view, const std::string& prefix,
                           const key_table& keys) {
  result<> outcome;
  const auto check = [&](std::string_view stored_as, const layout_values& values) {
    for (const auto* texts : {&values.settled, &values.deferred})
      for (const auto& [name, text] : *texts)
        if (const auto key = keys.find(name);
            outcome && key && !parse_scalar(keys[*key].type, text))
          outcome = fail(
              "{} has {}={}, which does not fit that key's new type; change it, or remove the "
              "layout first",
              printable(stored_as.substr(prefix.size())), keys[*key].name,
              printable(text.substr(0, 80)));
  };
  view.each<layout_values>(check, prefix);
  return outcome;
}

}  // namespace

result<value> load_layout(workbench& bench, const load_request& asked) {
  const auto name = storage::normalize_layout_name(asked.name);
  if (!name)
    return pass(name);
  if (std::ranges::count(group_sources, split(*name, '/')[0]) > 0)
    return fail("{} cannot name a layout: nodesets use it for another kind of group", *name);
  const auto before = storage::layout_head(bench.view, *name);
  const auto heading = heading_for(*name, asked, before);
  if (!heading)
    return pass(heading);
  if (asked.from_plan && (heading->has_entities || !heading->root.text.empty()))
    return fail("{}: a layout that follows the plan takes keys from a file, and no entities",
                printable(asked.files.back().file));
  const auto edition = bench.view.seq() + 1;
  const bool keeps_values = asked.from_plan && before && before->from_plan;
  if (keeps_values)
    if (const auto fit =
            check_kept_values(bench.view, values_key(*name, before->generation, ""), heading->keys);
        !fit)
      return pass(fit);
  const layout_record head{
      .spec = heading->keys.spec(),
      .priority = heading->priority.value_or(keeps_values ? before->priority : 0),
      .manual = !heading->autoupdate.value_or(!keeps_values || !before->manual),
      .from_plan = asked.from_plan,
      .edition = edition,
      .generation = keeps_values ? before->generation : edition};
  auto state = asked.from_plan
                   ? storage::build_layout(bench.view, *name, head)
                   : read_layout(asked.files.back(), *heading, pool_beside(bench.view, *name));
  if (!state)
    return pass(state);
  value answer = value::object{{"source", head.from_plan ? "plan" : "file"},
                               {"root", state->shape().names[root_entity]},
                               {"count", state->shape().size()},
                               {"replaced", before.has_value()}};
  if (!asked.is_dry_run) {
    announce(bench, "layout.loaded", *name, answer, head);
    if (asked.from_plan)
      drop_body(bench, *name);
    else
      bench.out.emplace_back(
          [key = *name, body = body_of(*state)](transaction& change) { change.put(key, body); });
    take_over(bench, *name, head, std::move(*state));
  }
  return answer.set("layout", *name);
}

result<value> import_layout(workbench& bench, load_request asked) {
  const auto name = storage::resolve_layout_name(bench.view, asked.name);
  if (!name)
    return load_layout(bench, asked);
  const auto before = storage::layout_head(bench.view, *name);
  const auto heading = heading_for(*name, asked, before);
  if (!heading)
    return pass(heading);
  if (before->from_plan || heading->root.text.empty())
    return import_values(bench, *bench.open(*name).value(), asked, *heading);
  asked.name = *name;
  return load_layout(bench, asked);
}

result<value> remove_layout(workbench& bench, std::string_view name) {
  const auto resolved = storage::resolve_layout_name(bench.view, name);
  if (!resolved)
    return pass(resolved);
  auto fresh = storage::layout_head(bench.view.earlier(0), *resolved);
  if (fresh)
    fresh->edition = fresh->generation = bench.view.seq() + 1;
  value answer = value::object{{"reset", fresh.has_value()}};
  announce(bench, "layout.removed", *resolved, answer, fresh);
  drop_body(bench, *resolved);
  sketch nothing{key_table{}};
  take_over(bench, *resolved, {}, nothing.finish(nothing.add(*resolved, "")));
  return answer.set("layout", *resolved);
}

result<value> switch_autoupdate(workbench& bench, std::string_view name, bool is_on) {
  const auto target = bench.open(name);
  if (!target)
    return pass(target);
  if (const auto settled = is_on ? recompute(bench, **target) : value{}; !settled)
    return pass(settled);
  auto head = (*target)->view().head;
  value answer = value::object{{"autoupdate", is_on}};
  if (std::exchange(head.manual, !is_on) == is_on)
    announce(bench, "layout.autoupdate", (*target)->view().name, answer, head);
  return answer.set("layout", (*target)->view().name);
}

}  // namespace muster::layouts
