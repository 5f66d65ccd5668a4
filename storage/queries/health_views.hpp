// The queries about health, agents and jobs.
#pragma once

#include "messages/checks.hpp"
#include "storage/queries/views.hpp"

namespace muster::storage {

/// A nodeset of xnames as one of host names.
std::string labels_of(const plan_index& plan, const std::string& xnames);
value result_row(const check_result& found);

reply list_health(const snapshot& view, const api_call& call);
reply show_checks(const snapshot& view, const api_call& call);
reply list_agents(const snapshot& view, const api_call& call);
reply list_jobs(const snapshot& view, const api_call& call);

}  // namespace muster::storage
