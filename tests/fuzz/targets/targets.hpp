// Our parsers, each as a function of any bytes. It stops the process if a property does not hold.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace muster::fuzz {

struct target {
  std::string_view name;
  /// Returns whether the parser took the input.
  bool (*run)(std::string_view bytes);
  /// Inputs that it takes, from which the fuzzer starts.
  std::vector<std::string> (*seeds)();
};

/// The seeds need MUSTER_SOURCE.
std::span<const target> all_targets();

}  // namespace muster::fuzz
