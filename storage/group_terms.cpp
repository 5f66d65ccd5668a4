#include "storage/group_terms.hpp"

#include <algorithm>

#include "messages/hardware.hpp"

namespace muster::storage {

member_map planned_groups(const plan_index& plan) {
  member_map groups;
  for (const auto& place : plan.content().locations)
    for (const auto& name : place.groups)
      groups[to_lower(name)].insert(place.xname);
  return groups;
}

result<> check_exclusion(transaction& change, std::string_view name, const group_terms& terms,
                         const std::vector<std::string>& joining) {
  if (joining.empty() || (terms.exclusive.empty() && !terms.is_partition))
    return {};
  std::vector<std::string> rivals;
  change.whole<group_terms>().each<group_terms>([&](std::string_view other, const auto& its) {
    if (other != name && its.is_partition == terms.is_partition && its.exclusive == terms.exclusive)
      rivals.emplace_back(other);
  });
  const auto plan = change.plan();
  for (const auto& rival : rivals) {
    const auto stored = change.get<group_record>(rival).value_or(group_record{}).members;
    const auto is_rival = [&](const auto& group) { return equal_ignoring_case(group, rival); };
    for (const auto& xname : joining)
      if (const auto* place = plan->at(xname);
          std::ranges::binary_search(stored, xname) ||
          (place != nullptr && std::ranges::any_of(place->groups, is_rival)))
        return fail(error_kind::conflict, "{} is in {} already, which shares no member with {}",
                    xname, rival, name);
  }
  return {};
}

}  // namespace muster::storage
