#include "actors/layouts/rules/workbench.hpp"

#include <algorithm>

namespace muster::layouts {

result<draft*> workbench::open(std::string_view name) {
  const auto resolved = storage::resolve_layout_name(view, name);
  if (!resolved)
    return pass(resolved);
  if (const auto found = drafts.find(*resolved); found != drafts.end()) {
    if (found->second.follow(storage::layout_head(view, *resolved).value(), view.plan()))
      return &found->second;
    drafts.erase(found);
  }
  const auto stored = storage::read_layout(view, *resolved).value();
  return &drafts.try_emplace(*resolved, view, stored, *stored.state, out).first->second;
}

void review_limits(workbench& bench) {
  bench.view.each<layout_record>([&](std::string_view name, const layout_record& head) {
    if (head.from_plan &&
        std::ranges::any_of(head.spec.keys, [](const key_spec& key) { return !key.limit.empty(); }))
      std::ignore = bench.open(name);
  });
}

}  // namespace muster::layouts
