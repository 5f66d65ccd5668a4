#include "storage/power_operations.hpp"

namespace muster::storage {

std::string task_key(std::uint64_t number, std::string_view node) {
  return fmt::format("{}/{}", number, node);
}

result<stored_operation> load_operation(const snapshot& view, std::uint64_t number) {
  const auto key = std::to_string(number);
  auto head = view.get<power_operation>(key);
  auto schedule = view.get<power_schedule>(key);
  if (!head || !schedule)
    return fail(error_kind::not_found, "there is no power operation {}", number);
  stored_operation stored{number, std::move(*head), std::move(*schedule)};
  const auto prefix = task_key(number, "");
  view.each<power_task>(
      [&](std::string_view found, const power_task& task) {
        stored.tasks.emplace(found.substr(prefix.size()), task);
      },
      prefix);
  return stored;
}

power_ledger ledger_in(const snapshot& view) {
  return view.get<power_ledger>(power_ledger::key).value_or(power_ledger{});
}

}  // namespace muster::storage
