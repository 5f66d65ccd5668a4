// The programs that the fabric deals with: muster-sweep and OpenSM. Everything here blocks.
#pragma once

#include <stop_token>

#include "config/fabric/partition_file.hpp"
#include "config/fabric_settings.hpp"
#include "messages/fabric/sweep.hpp"

namespace muster::fabric {

/// A helper that hangs is killed. That and a crash are faults in the report.
sweep_report run_sweep(const subnet_settings& where, const sweep_order& order,
                       std::chrono::microseconds timeout, const std::stop_token& stop);

result<partition_file> load_partition_file(const subnet_settings& where);
/// Whether the file could be replaced, and OpenSM be told of it.
result<> check_manager_access(const subnet_settings& where);
/// Returns whether the file had to change.
result<bool> save_partitions(const subnet_settings& where, const std::vector<partition>& ours,
                             const subnet& net);
result<> reload_manager(const subnet_settings& where, const std::stop_token& stop);

}  // namespace muster::fabric
