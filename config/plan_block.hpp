// A block describes many locations at once: a table in TOML, or a row of a spreadsheet. Its cells
// hold one value for all the locations, or a sequence with a value for each.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/plan_draft.hpp"
#include "config/plan_fields.hpp"

namespace muster {

struct block_cell {
  plan_field field;
  std::string text;
  std::size_t line = 0;
};

struct plan_block {
  std::size_t line = 0;
  /// In normal form. With none, the cells are only checked.
  std::vector<std::string> xnames;
  /// Groups and aliases have a cell for each item.
  std::vector<block_cell> cells;
  std::map<std::string, std::string> labels;
  value extra;
};

/// The xnames of a nodeset in the order written, or none after a fault.
std::vector<std::string> read_xnames(std::string_view text, std::size_t line, plan_draft& draft);

void add_block(const plan_block& block, plan_draft& draft);

/// Cables that take the devices in order and share them evenly among the switches. The ports are
/// those of all the cables, or those that every switch uses.
result<std::vector<cable>> lay_cables(const std::vector<std::string>& devices,
                                      std::string_view switches, std::string_view ports);

}  // namespace muster
