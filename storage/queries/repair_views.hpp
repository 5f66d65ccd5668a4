// The queries about the remediation queue and its dumps.
#pragma once

#include "storage/queries/views.hpp"

namespace muster::storage {

reply list_requests(const snapshot& view, const api_call& call);
reply show_request(const snapshot& view, const api_call& call);
reply show_guards(const snapshot& view, const api_call& call);
reply list_dumps(const snapshot& view, const api_call& call);

}  // namespace muster::storage
