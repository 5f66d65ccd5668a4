// Power operations and locks as the API shows them.
#pragma once

#include "storage/power_operations.hpp"
#include "storage/queries/views.hpp"

namespace muster::storage {

/// One with the number 0 is a dry run. A brief one has counts, and neither chunks nor nodes.
value describe(const stored_operation& stored, const plan_index& plan, bool brief);

/// GET /power/operation, with the parameters `id` and `brief`.
reply show_operation(const snapshot& view, const api_call& call);
/// GET /power/operations: those that run and the latest others, newest first.
reply list_operations(const snapshot& view, const api_call& call);
reply list_locks(const snapshot& view, const api_call& call);

}  // namespace muster::storage
