// Nodes and controllers that differ from their siblings: those of the same model and role.
#include <algorithm>
#include <cstdlib>

#include "messages/xname.hpp"
#include "storage/queries/views.hpp"

namespace muster::storage {
namespace {

using holders = std::vector<const location*>;

constexpr std::string_view memory_trait = "memory in MiB";
/// Makers round a DIMM's size differently: 16 GiB may read 15625 MiB.
constexpr double memory_tolerance = 0.05;

/// For each trait, who has which value.
using family = std::map<std::string, std::map<std::string, holders>>;

/// A size that is close to a sibling's counts as that one.
std::string memory_among(const std::map<std::string, holders>& sizes, std::int64_t mib) {
  for (const auto& [size, who] : sizes)
    if (std::abs(std::stod(size) - static_cast<double>(mib)) <= memory_tolerance * std::stod(size))
      return size;
  return std::to_string(mib);
}

void enter(family& siblings, const location& holder, const inventory& held) {
  const auto note = [&](std::string_view trait, const std::string& found) {
    siblings[std::string{trait}][found].push_back(&holder);
  };
  for (const auto kind : {part_kind::cpu, part_kind::gpu, part_kind::dimm, part_kind::drive,
                          part_kind::nic, part_kind::psu})
    note(fmt::format("{} count", name_of(kind)),
         std::to_string(std::ranges::count(held.parts, kind, &part::kind)));
  std::int64_t memory = 0;
  for (const auto& found : held.parts)
    if (found.kind == part_kind::dimm)
      memory += std::clamp<std::int64_t>(found.details["capacity_mib"].integer(), 0, INT32_MAX);
  note(memory_trait, memory_among(siblings[std::string{memory_trait}], memory));
  if (const auto cpu = std::ranges::find(held.parts, part_kind::cpu, &part::kind);
      cpu != held.parts.end())
    note("cpu model", cpu->model);
  for (const auto& [component, version] : held.firmware)
    note("firmware " + component, version);
}

std::map<std::string, family> families_of(const snapshot& view, const plan_index& plan) {
  std::map<std::string, family> families;
  view.each<inventory>([&](std::string_view xname, const inventory& held) {
    const auto* holder = plan.at(xname);
    if (holder == nullptr || held.parts.empty())
      return;
    auto family_name = fmt::format("{}/{}", name_of(*type_of(xname)), holder->role);
    for (const auto& found : held.parts)
      if (found.location == xname || found.kind == part_kind::chassis)
        family_name += "/" + found.model;
    enter(families[family_name], *holder, held);
  });
  return families;
}

}  // namespace

reply list_outliers(const snapshot& view, const api_call& call) {
  const auto chosen = select(view, call["set"]);
  if (!chosen)
    return pass(chosen);
  std::multimap<const location*, value> outliers;
  for (const auto& [name, siblings] : families_of(view, *chosen->plan)) {
    for (const auto& [trait, by_value] : siblings) {
      std::size_t total = 0;
      for (const auto& [found, who] : by_value)
        total += who.size();
      const auto usual =
          std::ranges::max_element(by_value, {}, [](auto& entry) { return entry.second.size(); });
      // Without a majority, nobody is the odd one out.
      if (usual->second.size() * 2 <= total)
        continue;
      for (const auto& [found, who] : by_value)
        for (const auto* holder : who)
          if (found != usual->first && std::ranges::binary_search(chosen->places, holder))
            outliers.emplace(holder, value::object{{"xname", holder->xname},
                                                   {"name", or_null(holder->name)},
                                                   {"trait", trait},
                                                   {"value", found},
                                                   {"usual", usual->first},
                                                   {"siblings", usual->second.size()}});
    }
  }
  json_rows rows;
  for (const auto& [holder, row] : outliers)
    rows.add(row);
  return rows.finish();
}

}  // namespace muster::storage
