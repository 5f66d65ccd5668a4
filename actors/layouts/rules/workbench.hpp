// What the requests of one commit work on: a snapshot, the drafts, and the steps so far.
#pragma once

#include "actors/layouts/rules/draft.hpp"

namespace muster::layouts {

/// By layout. They outlast a commit, unless it fails.
using draft_map = std::map<std::string, draft>;

struct workbench {
  const storage::snapshot& view;
  draft_map& drafts;
  steps out;

  /// Takes a name as a person may spell it.
  result<draft*> open(std::string_view name);
};

/// Raises and clears the alarms of the layouts whose tree has changed with the plan.
void review_limits(workbench& bench);

}  // namespace muster::layouts
