// The steps of a discovery that a client of HSM has asked for. The hardware subsystem walks the
// controller. Then its nodes enter the plan, it is walked again, and the properties that only HSM
// shows are read and noted.
#pragma once

#include "actors/cray/rules/endpoints.hpp"

namespace muster::cray {

/// Whether a discovery of this controller should begin.
bool is_discovery_due(const snapshot& view, std::string_view controller);

/// Returns the revision that the plan then has.
result<std::uint64_t> adopt_nodes(transaction& change, const surroundings& hub,
                                  const texts& controllers);

struct redfish_resource {
  value body;
  value::array interfaces;
  value::array processors;
  value::array memory;
  /// For a system, that of the chassis with the same Id.
  value power;
};

struct redfish_tree {
  value root;
  std::vector<redfish_resource> systems;
  std::vector<redfish_resource> managers;
  value::array chassis;
};

/// `get` takes a path on the controller, and gives null if that cannot be read.
redfish_tree read_tree(const std::function<value(const std::string&)>& get);

struct discovery {
  std::string controller;
  /// The last request that it answers.
  std::uint64_t asked = 0;
  /// To the first walk, so that its nodes were adopted.
  bool has_answered = false;
  /// Empty if it could not be read.
  redfish_tree tree;
};

void finish_discovery(transaction& change, const discovery& ended, timestamp now);

}  // namespace muster::cray
