// What the scheduler has to be told so that it agrees with the holds.
//
// Invariant: a node whose reason there is not ours is neither resumed nor given another reason. The
// scheduler's own word for a hook that scratch has made fail counts as ours.
#pragma once

#include "storage/node_health.hpp"

namespace muster::health {

/// The first word of every reason that we give.
inline constexpr std::string_view drain_mark = "Muster:";

struct drain_orders {
  /// The scheduler's names, by reason.
  std::map<std::string, std::vector<std::string>> drain;
  std::vector<std::string> resume;
};

drain_orders compare_drains(const storage::snapshot& view,
                            const std::vector<scheduler_node>& nodes);

}  // namespace muster::health
