#include "actors/cray/rules/component_table.hpp"

#include <algorithm>

namespace muster::cray {
namespace {

void render(component_table::row& one) {
  thread_local std::string text;
  text.clear();
  if (one.facts.is_listed())
    append_component(text, *one.place, one.facts);
  one.json = text;
}

}  // namespace

bool component_table::follows(std::string_view table) {
  return table == node_record::table || table == component_record::table ||
         table == controller_record::table || table == lock_record::table ||
         table == agent_record::table || table == revision_record::table;
}

std::vector<bool> component_table::adopt_plan(const snapshot& view) {
  auto next = view.plan();
  std::set<std::string, std::less<>> locked;
  view.each<lock_record>([&](std::string_view xname, const lock_record& lock) {
    if (lock.locked)
      locked.emplace(xname);
  });
  std::vector<row> rows;
  std::vector<bool> is_fresh;
  rows.reserve(next->content().locations.size());
  for (const auto& place : next->content().locations) {
    const auto* known = plan_ ? plan_->at(place.xname) : nullptr;
    is_fresh.push_back(known == nullptr);
    auto& one =
        rows.emplace_back(known != nullptr ? rows_[index_of(*known)]
                                           : row{.facts = read_component(view, place.xname)});
    one.place = &place;
    one.facts.locked = known != nullptr ? one.facts.locked : locked.contains(place.xname);
    if (known == nullptr || *known != place)
      render(one);
  }
  rows_ = std::move(rows);
  plan_ = std::move(next);
  return is_fresh;
}

void component_table::advance(const snapshot& view,
                              const std::vector<storage::record_change>& changes) {
  std::vector<bool> is_fresh;
  if (!plan_ ||
      std::ranges::count(changes, revision_record::table, &storage::record_change::table) > 0)
    is_fresh = adopt_plan(view);
  for (const auto& [table, key, version] : changes) {
    const auto* place = plan_->at(key);
    if (place == nullptr || (!is_fresh.empty() && is_fresh[index_of(*place)]))
      continue;
    auto& one = rows_[index_of(*place)];
    one.facts.read(view, table == agent_record::table ? node_record::table : table, key);
    render(one);
  }
}

const component_table::row* component_table::find(std::string_view xname) const {
  const auto* place = plan_->at(xname);
  return place == nullptr || row_of(*place).json.empty() ? nullptr : &row_of(*place);
}

}  // namespace muster::cray
