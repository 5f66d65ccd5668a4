// How a batch begins and ends in the store, and what becomes of a built-in one meanwhile.
#pragma once

#include "actors/remediation/rules/review.hpp"

namespace muster::remediation {

struct batch_plan {
  std::string action;
  std::string partition;
  std::vector<std::string> nodes;
};

struct stored_batch {
  std::uint64_t number = 0;
  batch_record record;
};

/// Takes those of the nodes that are still ready for the action. The number is 0 if none is. A
/// power operation is committed along with the batch, and so survives a crash with it.
result<stored_batch> begin_batch(reviewer& queue, const batch_plan& plan);

struct step_result {
  step_outcome outcome = step_outcome::done;
  std::string detail;
};

struct batch_result {
  /// For all nodes but those in `nodes`.
  step_result usual;
  std::map<std::string, step_result> nodes;
  std::optional<std::int32_t> status;
  std::string output;
};

void end_batch(reviewer& queue, std::uint64_t number, const batch_result& outcome);

/// The result of a built-in action, once it has one. When it is overdue, it always has.
std::optional<batch_result> look_at(const storage::snapshot& view, const stored_batch& batch,
                                    bool is_overdue);

}  // namespace muster::remediation
