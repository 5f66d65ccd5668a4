// What other subsystems may ask of the one that holds the controllers.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "messages/hardware.hpp"

namespace muster {

/// How to talk to a controller, under the same rules of trust as a visit.
struct controller_access {
  /// https://, http:// or ipmi://.
  std::string origin;
  std::string pin;
  /// The one that worked last comes first.
  std::vector<login> logins;
  /// The controller's ids for its nodes, by their numbers. Empty if it has only one.
  std::vector<std::string> node_ids;
};

struct visit_result {
  reach status = reach::unseen;
  /// Empty if all went well.
  std::string fault;
  std::vector<std::string> problems;
};

/// By controller.
using visit_results = std::map<std::string, visit_result>;

struct visit_request {
  enum class kind {
    /// Read power and health; a walk follows if they call for one.
    poll,
    rescan,
    rotate,
    /// Its switch port has been down for long. If it is silent too, it is gone.
    unplugged,
    /// New hardware has been placed there, and answers at one of `origins`.
    adopt,
  };

  kind what = kind::poll;
  std::vector<std::string> controllers;
  std::vector<std::string> origins;
  /// Called once, when all that the visits saw is stored. It must not block, and may be empty.
  std::function<void(visit_results)> done;
};

}  // namespace muster
