// HSM's groups and partitions are both Muster's groups, so each works as @name.
#pragma once

#include "actors/cray/rules/call.hpp"
#include "storage/group_terms.hpp"

namespace muster::cray {

struct group {
  storage::group_terms terms;
  /// Those that the plan names too.
  std::set<std::string> members;
};

using group_map = std::map<std::string, group, std::less<>>;

group_map groups_in(const snapshot& view, const storage::plan_index& plan, bool partitions);

struct posted_group {
  std::string name;
  storage::group_terms terms;
  texts members;
};

result<posted_group> read_group(const value& entry, bool is_partition);

/// Sets its terms and adds its members, which are components. The group may exist.
result<> store_group(transaction& change, const posted_group& posted);

}  // namespace muster::cray
