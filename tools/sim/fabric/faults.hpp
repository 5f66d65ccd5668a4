// Faults on demand in a running fabric.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "messages/error.hpp"

namespace muster::sim {

struct fabric_order {
  std::string_view name;
  /// A LINK is a host, or SWITCH:PORT.
  std::string_view arguments;
  std::string_view help;
  result<> (*run)(const std::string& folder, const std::vector<std::string>& arguments);
};

std::span<const fabric_order> fabric_orders();

}  // namespace muster::sim
