// What keeps a hub and a restore from harming a data directory.
#pragma once

#include <string>

#include "messages/error.hpp"
#include "runtime/process/descriptor.hpp"

namespace muster::care {

/// Lists a backup's files, and is written last.
inline constexpr const char* manifest_name = "backup.json";

/// Fails for a backup, which a hub would change and act on as if it were the present. Fails also
/// for a folder that has lost its store, whose images and dumps a new store would sweep away.
result<> check_fit_for_hub(const std::string& data_dir);

enum class occupant { hub, restore };

/// Keeps the other kind out for as long as the descriptor is open. The store's own lock cannot,
/// since it goes along with a store that is moved away.
result<descriptor> occupy(const std::string& data_dir, occupant who);

}  // namespace muster::care
