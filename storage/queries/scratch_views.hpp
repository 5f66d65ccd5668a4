// The query about scratch file systems.
#pragma once

#include "messages/scratch.hpp"
#include "storage/queries/health_views.hpp"

namespace muster::storage {

value scratch_row(const plan_index& names, const scratch_record& record);

/// Those that exist, and those of which a node still owes the clean-up. With `all`, also the last
/// that have ended.
reply list_scratch(const snapshot& view, const api_call& call);

}  // namespace muster::storage
