// What the general way to change a component shares with the quick one for the states of nodes.
#pragma once

#include "actors/cray/rules/component.hpp"

namespace muster::cray {

/// Under the xname of a node whose flag is one that only HSM has, so that a change of state need
/// not read the component records of all the others. A mark that is no longer true does no harm.
struct odd_flag {
  static constexpr std::string_view table = "odd_flag";

  static void fields(auto& /*self*/, auto&& /*field*/) {}
};

/// The data of a node.state or component.state event.
value state_news(const condition& was, const condition& is);

}  // namespace muster::cray
