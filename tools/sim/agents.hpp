// Agents by the thousand, each with a real socket, on one thread. They read the hub's check files
// and pass every check that has been given no fault.
#pragma once

#include <memory>

#include "messages/agent_link.hpp"

namespace muster::sim {

struct check_fault {
  /// A check that hangs is reported at its timeout. One that flaps fails every other time.
  enum class kind { fails, hangs, flaps };

  kind what = kind::fails;
  std::string check;
  bool survives_reboot = false;
};

/// Any thread may call these. They take effect in order, and have when they return. Nodes are
/// xnames, and one without an identity is passed over.
class agent_crowd {
 public:
  /// `silent` is for a kernel that has stopped, and `shut_down` says goodbye.
  enum class ending { silent, shut_down };

  static std::unique_ptr<agent_crowd> start();
  virtual ~agent_crowd() = default;

  /// Each takes the place of the node's earlier one. A new node is off.
  virtual void add(std::vector<agent_identity> identities) = 0;
  virtual void boot(std::vector<std::string> nodes) = 0;
  virtual void stop(std::vector<std::string> nodes, ending how) = 0;
  virtual void inject(std::vector<std::string> nodes, check_fault fault) = 0;
  virtual void heal(std::vector<std::string> nodes) = 0;
  /// The running agents that know a second address.
  virtual std::size_t with_fallback() = 0;
};

}  // namespace muster::sim
