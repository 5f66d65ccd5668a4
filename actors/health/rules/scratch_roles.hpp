// Turns a request into a plan: which nodes serve what, and on which ports.
#pragma once

#include "messages/checks.hpp"
#include "messages/scratch.hpp"
#include "storage/snapshot.hpp"

namespace muster::health {

/// Fails for a bad SPEC, and for what the site or the nodes cannot give. It has no generation yet.
result<scratch_plan> plan_scratch(const storage::snapshot& view, const job_on_node& job,
                                  const scratch_request& request, const scratch_policy& site);

/// The first block of ports beyond `plan.port` that no file system on any of its nodes has.
result<std::uint16_t> free_ports(const storage::snapshot& view, const scratch_plan& plan,
                                 const scratch_policy& site);

}  // namespace muster::health
