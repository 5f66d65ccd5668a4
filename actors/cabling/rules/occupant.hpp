// What the store knows of the hardware at one controller's location.
#pragma once

#include <set>

#include "messages/cabling.hpp"
#include "messages/placement.hpp"
#include "messages/plan.hpp"
#include "storage/transaction.hpp"

namespace muster::cabling {

struct occupant {
  occupant(storage::transaction& change, const std::string& controller);

  location place;
  std::vector<location> nodes;
  controller_record record;
  std::optional<placement_record> placed;
  std::set<std::string> controller_macs;
  std::set<std::string> node_macs;
  /// Of the nodes, in lower case, as the controller and the discovery image have told them.
  std::set<std::string> serials;
  /// No node is recorded, and no controller answers.
  bool is_empty = true;

  /// For people: its one node, or else the controller.
  std::string label() const;
};

/// The location at which the controller with this MAC is placed, or nothing.
std::string where_placed(storage::transaction& change, const std::string& mac);

/// Stores a placement, and takes the controller from any other location.
void place(storage::transaction& change, const std::string& controller, const placement_record& is);

}  // namespace muster::cabling
