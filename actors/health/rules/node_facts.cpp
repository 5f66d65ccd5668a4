#include "actors/health/rules/node_facts.hpp"

#include <set>

#include "messages/hardware.hpp"

namespace muster::health {
namespace {

/// A total counts only if every part has told its share.
std::uint64_t total_of(const inventory& held, part_kind kind, std::string_view detail) {
  std::uint64_t total = 0;
  for (const auto& one : held.parts) {
    if (one.kind != kind)
      continue;
    const auto share = detail.empty() ? 1 : one.details[detail].integer();
    if (share <= 0)
      return 0;
    total += static_cast<std::uint64_t>(share);
  }
  return total;
}

}  // namespace

facts_changed facts_among(const std::vector<storage::record_change>& changes) {
  facts_changed news;
  for (const auto& [table, key, version] : changes) {
    if (table == node_record::table || table == inventory::table)
      news.hardware.push_back(key);
    else if (table == identity_record::table || table == agent_record::table ||
             table == health_record::table || table == node_jobs::table)
      news.nodes.push_back(key);
  }
  return news;
}

node_facts read_facts(const storage::snapshot& view, const std::string& node) {
  const auto held = view.get<inventory>(node).value_or(inventory{});
  return {.xname = node,
          .key = view.get<identity_record>(node).value_or(identity_record{}).public_key,
          .agent = view.get<agent_record>(node),
          .power = storage::state_of(view, node),
          .health = view.get<health_record>(node).value_or(health_record{}),
          .jobs = view.get<node_jobs>(node).value_or(node_jobs{}),
          .sockets = static_cast<std::uint32_t>(total_of(held, part_kind::cpu, "")),
          .cores = static_cast<std::uint32_t>(total_of(held, part_kind::cpu, "cores")),
          .memory_mib = total_of(held, part_kind::dimm, "capacity_mib")};
}

std::vector<std::string> nodes_to_watch(const storage::snapshot& view) {
  std::set<std::string> nodes;
  for (const auto table : {identity_record::table, health_record::table})
    view.scan(table, "", [&](const storage::stored_version& found) {
      nodes.emplace(found.key);
      return true;
    });
  return {nodes.begin(), nodes.end()};
}

}  // namespace muster::health
