// The lists of locations in a TOML plan.
#pragma once

#include "messages/names_of.hpp"
#include "messages/xname.hpp"

namespace muster {

/// `locations` takes any type.
enum class plan_section { cabinets, chassis, nodes, controllers, switches, locations };

constexpr auto names_of(plan_section) {
  return name_list("cabinets", "chassis", "nodes", "controllers", "switches", "locations");
}

inline plan_section section_of(xname_type type) {
  if (type == xname_type::cabinet)
    return plan_section::cabinets;
  if (type == xname_type::chassis)
    return plan_section::chassis;
  if (type == xname_type::node)
    return plan_section::nodes;
  if (is_controller(type))
    return plan_section::controllers;
  return is_switch(type) ? plan_section::switches : plan_section::locations;
}

}  // namespace muster
