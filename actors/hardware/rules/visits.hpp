// What the outcome of a visit does to a controller's record, and what it means for its nodes.
//
// Invariant: silence is not absence. Only a silent controller whose chassis also reports the slot
// empty or whose switch port has long been down, or an operator's word, makes a location Empty.
#pragma once

#include <expected>
#include <memory>
#include <string>
#include <vector>

#include "actors/hardware/rules/holders.hpp"
#include "actors/hardware/rules/trust.hpp"

namespace muster::hardware {

/// Nodes are numbered in the controller's order. If it stops listing one of those in `ids`, the
/// others keep their numbers. Otherwise `ids` becomes what it lists now.
void keep_node_numbers(observation& walked, std::vector<std::string>& ids);

struct visit_outcome {
  std::string origin;
  access used;
  std::expected<observation, failure> seen;
  bool walked = false;
  std::vector<std::string> node_ids;
  /// One of its parts has been seen elsewhere.
  bool rechecking = false;
  /// Its chassis controller has just reported the slot as empty.
  bool slot_absent = false;
  /// Its switch port has been down for long.
  bool unplugged = false;
};

/// What the visit means for a node of this controller; nothing if it says nothing about it.
std::optional<holder_news> news_for(const visit_outcome& outcome, const std::string& node);

struct recorded_visit {
  controller_record record;
  rechecks others;
  std::optional<std::string> placed_origin;
  inventory in_band;

  static void fields(auto& self, auto&& field) {
    field("record", self.record);
    field("others", self.others);
    field("placed_origin", self.placed_origin);
    field("in_band", self.in_band);
  }
};

result<recorded_visit> record_visit(storage::transaction& change, const std::string& controller,
                                    const visit_outcome& outcome, bool needs_approval);

/// An operator says that a silent controller's hardware has gone.
void declare_absent(storage::transaction& change, const std::string& controller);

}  // namespace muster::hardware
