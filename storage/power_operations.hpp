// Power operations as the store holds them.
#pragma once

#include "messages/power_records.hpp"
#include "storage/snapshot.hpp"

namespace muster::storage {

/// By node.
using task_map = std::map<std::string, power_task>;

struct stored_operation {
  std::uint64_t number = 0;
  power_operation head;
  power_schedule schedule;
  task_map tasks;
};

std::string task_key(std::uint64_t number, std::string_view node);

result<stored_operation> load_operation(const snapshot& view, std::uint64_t number);
power_ledger ledger_in(const snapshot& view);

}  // namespace muster::storage
