// What other tools want to know of each node: its names, groups and sizes.
#include <algorithm>
#include <set>

#include "messages/xname.hpp"
#include "storage/queries/room_views.hpp"

namespace muster::storage {
namespace {

/// A size is null if any part does not tell its own.
void add_sizes(value& row, const inventory& held) {
  const auto count = [&](part_kind kind) {
    return std::ranges::count(held.parts, kind, &part::kind);
  };
  const auto sum = [&](part_kind kind, std::string_view detail) {
    std::int64_t total = 0;
    for (const auto& one : held.parts) {
      if (one.kind == kind && !one.details[detail].is_number())
        return value{};
      total += one.kind == kind ? one.details[detail].integer() : 0;
    }
    return total == 0 ? value{} : value{total};
  };
  row.set("cpus", count(part_kind::cpu)).set("cores", sum(part_kind::cpu, "cores"));
  row.set("threads", sum(part_kind::cpu, "threads"));
  row.set("memory_mib", sum(part_kind::dimm, "capacity_mib")).set("gpus", count(part_kind::gpu));
  std::vector<std::string> macs;
  for (const auto& one : held.interfaces)
    if (!one.host_link)
      macs.push_back(one.mac);
  row.set("macs", macs);
}

}  // namespace

reply list_facts(const snapshot& view, const api_call& call) {
  const auto chosen = select(view, call["set"]);
  if (!chosen)
    return pass(chosen);
  std::map<std::string, std::set<std::string>> added;
  view.each<group_record>([&](std::string_view name, const group_record& group) {
    for (const auto& member : group.members)
      added[member].emplace(name);
  });
  json_rows rows;
  for (const auto* node : chosen->nodes()) {
    auto groups = std::move(added[node->xname]);
    for (const auto& group : node->groups)
      groups.insert(to_lower(group));
    auto row = node_row(view, *node);
    row.set("cabinet", chosen->plan->label_of(cabinet_of(node->xname)));
    row.set("ip", or_null(node->ip));
    row.set("groups", std::vector<std::string>{groups.begin(), groups.end()});
    add_sizes(row, view.get<inventory>(node->xname).value_or(inventory{}));
    rows.add(row);
  }
  return rows.finish();
}

}  // namespace muster::storage
