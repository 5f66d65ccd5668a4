// The plan's cables beside what the switches last said, for the checks of `plan verify`.
#pragma once

#include <map>

#include "storage/queries/views.hpp"
#include "storage/wiring.hpp"

namespace muster::storage {

struct surveyed_port {
  std::string switch_xname;
  port_record seen;
  /// Null if the plan has nothing there.
  const cable* planned = nullptr;
};

struct finding {
  std::string_view kind;
  /// An xname; empty for hardware that nobody knows.
  std::string device;
  const surveyed_port* port = nullptr;
  std::string detail;
  std::string swapped_with;
};

struct cable_survey {
  explicit cable_survey(const snapshot& store);

  /// "SWITCH port NAME".
  std::string describe(const surveyed_port& port) const;
  /// For a controller with one node, that node's name is the one that people know.
  std::string label_of(const std::string& device) const;

  const snapshot& view;
  std::shared_ptr<const plan_index> plan;
  /// By switch, for those that have been read.
  std::map<std::string, std::vector<surveyed_port>> ports;
};

void check_placements(const cable_survey& survey, std::vector<finding>& found);
void check_mtus(const cable_survey& survey, std::vector<finding>& found);

}  // namespace muster::storage
