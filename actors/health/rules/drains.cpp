#include "actors/health/rules/drains.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "messages/restoration.hpp"
#include "storage/plan_index.hpp"

namespace muster::health {
namespace {

constexpr std::size_t max_reason_bytes = 200;

/// In a form that the scheduler gives back unchanged.
std::string reason_for(const node_hold& hold) {
  auto reason = fmt::format("{} {}: {}{}", drain_mark, name_of(hold.health), hold.reason,
                            hold.is_automatic() ? "" : " (" + hold.owner + ")");
  std::ranges::replace(reason, '"', '\'');
  std::ranges::replace_if(
      reason, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  return std::string{trim(std::string_view{reason}.substr(0, max_reason_bytes))};
}

}  // namespace

drain_orders compare_drains(const storage::snapshot& view,
                            const std::vector<scheduler_node>& nodes) {
  std::unordered_map<std::string, std::string> wanted;
  std::set<std::string, std::less<>> failed_hooks;
  view.each<health_record>([&](std::string_view node, const health_record& record) {
    if (const auto* hold = record.gravest())
      wanted.emplace(node, reason_for(*hold));
    if (record.hold_of(scratch_owner) != nullptr)
      failed_hooks.emplace(node);
  });
  const auto plan = view.plan();
  const bool may_resume = !view.get<restoration_record>(restoration_record::key);
  drain_orders orders;
  for (const auto& [name, drained, reason] : nodes) {
    const auto* place = plan->find(name);
    const bool is_ours = reason.starts_with(drain_mark) ||
                         (place != nullptr && failed_hooks.contains(place->xname) &&
                          (reason == "Prolog error" || reason == "Epilog error"));
    // Another hub may run the nodes that our plan lacks.
    if (place == nullptr || (!is_ours && (drained || !reason.empty())))
      continue;
    const auto held = wanted.find(place->xname);
    if (held == wanted.end() && is_ours && may_resume)
      orders.resume.push_back(name);
    else if (held != wanted.end() && (!drained || reason != held->second))
      orders.drain[held->second].push_back(name);
  }
  return orders;
}

}  // namespace muster::health
