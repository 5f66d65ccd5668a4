// The plan's cables, held against the ports that switches say they have.
#pragma once

#include <string_view>
#include <vector>

#include "messages/cabling.hpp"
#include "storage/plan_index.hpp"

namespace muster::storage {

bool is_switch(const location& place);

/// The port that the plan calls `name`. Case does not count, and the letters before a port's number
/// may be left out or cut short, as in 1/1/7 or Eth1/1/7 for ethernet1/1/7, if one port fits.
const port_record* port_named(const std::vector<port_record>& ports, std::string_view name);

/// For each of the ports, its cable in the plan or null.
std::vector<const cable*> cables_at(const plan_index& plan, std::string_view switch_xname,
                                    const std::vector<port_record>& ports);

/// The planned switch that goes by this name in LLDP, or null.
const location* switch_called(const plan_index& plan, std::string_view system_name);

/// The controller of a cable's device, which may be that controller or one of its nodes; else
/// empty.
std::string controller_behind(const cable& wire);

}  // namespace muster::storage
