// A real machine's resources, to be served in the place of simulated hardware.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "messages/value.hpp"

namespace muster::sim {

class recording {
 public:
  /// One JSON object that maps paths to resources.
  static result<recording> parse(std::string_view text);

  /// Null if it was not recorded. The path may be escaped.
  const value& at(std::string_view path) const;

 private:
  std::unordered_map<std::string, value> resources_;
};

}  // namespace muster::sim
