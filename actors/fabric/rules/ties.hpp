// Which node an adapter is in.
#pragma once

#include <unordered_map>

#include "messages/fabric/model.hpp"
#include "storage/plan_index.hpp"
#include "storage/snapshot.hpp"

namespace muster::fabric {

/// Null if the plan has no such node. A bare number is not taken for a nid.
const location* node_named(const storage::plan_index& plan, const std::string& host);

/// The GUIDs that agents and controllers have shown.
class guid_owners {
 public:
  guid_owners() = default;
  explicit guid_owners(const storage::snapshot& view);

  /// The adapters have their hosts by name already. A GUID counts for more.
  void tie(subnet& net, const storage::plan_index& plan) const;

 private:
  struct owner {
    /// Empty if two nodes claim it.
    std::string node;
    std::string_view source;
  };

  void add(guid id, std::string_view node, std::string_view source);

  std::unordered_map<guid, owner> owners_;
};

}  // namespace muster::fabric
