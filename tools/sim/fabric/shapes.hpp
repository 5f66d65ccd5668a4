// Builds a subnet of each topology.
#pragma once

#include "messages/fabric/model.hpp"

namespace muster::sim {

inline constexpr std::string_view shape_forms =
    "fat-tree:LEAVESxSPINES, fat-tree:PODSxLEAVESxSPINES, dragonfly:GROUPSxSWITCHES, "
    "dragonfly:GROUPSxLEAVESxSPINES, torus:AxBx.., mesh:AxBx.., hypercube:DIMENSIONS, "
    "butterfly:RADIXxSTAGES, all-to-all:SWITCHES or irregular:SWITCHES";

struct fabric_design {
  /// One of `shape_forms`. A kind alone has a small size.
  std::string shape;
  /// On each switch that takes hosts. 0 for 2, or for as many as `names` needs.
  unsigned hosts = 0;
  /// Between two switches that are joined.
  unsigned cables = 1;
  std::string rate = "4xHDR";
  /// Empty for cn1, cn2 and so on.
  std::vector<std::string> names;
};

result<fabric::subnet> make_fabric(const fabric_design& design);

}  // namespace muster::sim
