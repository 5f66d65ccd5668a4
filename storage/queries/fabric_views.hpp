// The fabric as the journal has it, and its queries.
#pragma once

#include "messages/fabric/views.hpp"
#include "storage/queries/views.hpp"

namespace muster::storage {

/// Of a device, and of its forwarding table.
std::string device_key(std::string_view subnet, fabric::guid id);

std::vector<std::string> subnet_names(const snapshot& view);
/// Empty if it has not been swept.
fabric::subnet read_subnet(const snapshot& view, const std::string& name);
fabric::findings read_findings(const snapshot& view);
std::vector<fabric::partition> read_partitions(const snapshot& view);

/// Accepts the nodes of the plan, or every host where none of them is on the fabric.
fabric::host_filter known_hosts(const std::vector<fabric::subnet>& subnets);
/// Whether its controller or its agent says that it does not run.
bool is_switched_off(const snapshot& view, std::string_view node);
value partition_row(const fabric::partition& one, const plan_index& plan);

reply show_fabric(const snapshot& view, const api_call& call);
reply show_fabric_graph(const snapshot& view, const api_call& call);
reply list_fabric_findings(const snapshot& view, const api_call& call);
reply trace_fabric(const snapshot& view, const api_call& call);
reply export_fabric(const snapshot& view, const api_call& call);
reply place_on_fabric(const snapshot& view, const api_call& call);
reply show_fabric_plan(const snapshot& view, const api_call& call);
reply list_fabric_partitions(const snapshot& view, const api_call& call);
reply list_host_adapters(const snapshot& view, const api_call& call);
reply show_fabric_difference(const snapshot& before, const snapshot& after, const api_call& call);

}  // namespace muster::storage
