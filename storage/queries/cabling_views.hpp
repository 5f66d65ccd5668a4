// The queries on switches, their ports, and the machines that are discovered through them.
#pragma once

#include "storage/queries/views.hpp"

namespace muster::storage {

std::vector<const location*> switches_of(const selection& chosen);

/// Why the hub cannot say what is on this switch; empty if it can.
std::string fault_of_switch(const snapshot& view, const location& place);

/// Those that are not done.
value list_arrivals(const snapshot& view, const plan_index& plan);

reply list_switches(const snapshot& view, const api_call& call);
reply list_ports(const snapshot& view, const api_call& call);
reply verify_plan(const snapshot& view, const api_call& call);

}  // namespace muster::storage
