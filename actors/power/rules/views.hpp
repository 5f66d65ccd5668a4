// Operations as the API shows them. The queries need no running hub.
#pragma once

#include "actors/power/rules/operations.hpp"

namespace muster::power {

/// One with the number 0 is a dry run. A brief one has counts, and neither chunks nor nodes.
value describe(const stored_operation& stored, const storage::plan_index& plan, bool brief);

/// GET /power/operation, with the parameters `id` and `brief`.
result<std::string> show_operation(const storage::snapshot& view, const api_call& call);
/// GET /power/operations: those that run and the latest others, newest first.
result<std::string> list_operations(const storage::snapshot& view, const api_call& call);

}  // namespace muster::power
