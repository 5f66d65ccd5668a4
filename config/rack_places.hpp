// Gives xnames to the rows of a spreadsheet that know only a rack and a height unit. Unit U of
// rack R is xRc0sU. Whatever has to be made up is first looked for in the current plan, so that
// adding or removing a row moves no other.
#pragma once

#include <string>
#include <vector>

#include "config/plan_block.hpp"

namespace muster {

struct racked_block {
  plan_block block;
  /// Empty for a block that has its xnames.
  std::string rack;
  std::uint32_t unit = 0;
};

/// Takes 12, U12, 12U, RU 12, and 12-13 for the lowest of several units.
result<std::uint32_t> parse_unit(std::string_view text);

/// Fills in the xnames, and tells the draft of the racks that have names.
void place_in_racks(std::vector<racked_block>& rows, plan_draft& draft);

}  // namespace muster
