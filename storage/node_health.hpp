// A node's state, health and jobs, for the subsystems that read or change them.
#pragma once

#include "messages/health.hpp"
#include "messages/jobs.hpp"
#include "storage/transaction.hpp"

namespace muster::storage {

/// An agent's word also counts where no controller has shown the node yet.
state state_of(const snapshot& view, std::string_view node);

health_record health_of(transaction& change, std::string_view node);

/// Stores the record, with an event for each hold that has come, changed or gone. Whoever changes
/// another field emits an event for that.
void store_health(transaction& change, const std::string& node, const health_record& record);

/// "runs job 17", or empty.
std::string jobs_on(transaction& change, std::string_view node);

/// For a node that leaves the plan. Its holds go on to `successor`, unless that is empty.
void retire_health(transaction& change, const std::string& node, const std::string& successor);

}  // namespace muster::storage
