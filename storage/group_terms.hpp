// What is known of a group beside its members, and the groups that may share none.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "storage/plan_index.hpp"
#include "storage/transaction.hpp"

namespace muster::storage {

/// Under the group's name. A group that has this lasts without members.
struct group_terms {
  static constexpr std::string_view table = "group_terms";

  std::string description;
  std::vector<std::string> tags;
  /// Groups with one such word share no member, and neither do partitions.
  std::string exclusive;
  bool is_partition = false;

  bool operator==(const group_terms&) const = default;
  static void fields(auto& self, auto&& field) {
    field("description", self.description);
    field("tags", self.tags);
    field("exclusive", self.exclusive);
    field("partition", self.is_partition);
  }
};

using member_map = std::map<std::string, std::set<std::string>, std::less<>>;

/// By the names of the plan's own groups, in lower case.
member_map planned_groups(const plan_index& plan);

/// Fails if one of the xnames is in another group that excludes one with these terms.
result<> check_exclusion(transaction& change, std::string_view name, const group_terms& terms,
                         const std::vector<std::string>& joining);

}  // namespace muster::storage
