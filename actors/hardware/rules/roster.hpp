// Which actors the plan calls for, with the stored records from which they start.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "actors/hardware/rules/controller_protocol.hpp"
#include "storage/plan_index.hpp"

namespace muster::hardware {

struct saved_node {
  std::string xname;
  node_record record;
};

struct saved_controller {
  std::string xname;
  controller_plan planned;
  controller_record record;
  std::optional<std::string> placed_origin;

  // From `residences`.
  std::string announced_origin;
  /// Of its first visit, if that is not at once.
  std::optional<instant> due;
  /// Of its cabinet's assignment to a worker, or 0 on the hub.
  std::uint64_t generation = 0;
  std::uint64_t life = 0;
};

struct roster_change {
  std::shared_ptr<const storage::plan_index> plan;
  sequence as_of = 0;
  /// Those that need an actor; a controller also if the plan says something new about it.
  std::vector<saved_node> nodes;
  std::vector<saved_controller> controllers;
  std::vector<std::string> removed;
};

/// `known` is the plan that the running actors follow, if any. Those in `restarting` have none.
roster_change change_of_roster(const storage::snapshot& view, const storage::plan_index* known,
                               const std::vector<std::string>& restarting);

}  // namespace muster::hardware
