// What an operation commits, from its request to its end.
#pragma once

#include "actors/power/rules/locks.hpp"
#include "actors/power/rules/operation_machine.hpp"

namespace muster::power {

inline constexpr std::size_t max_open_operations = 1024;
/// An operation that has stood still for this much longer than it would by itself is not resumed.
inline constexpr std::chrono::hours stale_after{1};

/// The operation that `begin_operation` would start, without its number. It changes nothing.
result<stored_operation> plan_operation(storage::transaction& change, power_operation head,
                                        const own_host& host);
/// Commits what `plan_operation` gave in the same transaction, and gives it its number.
result<> begin_operation(storage::transaction& change, stored_operation& planned,
                         const std::string& reason = "");

/// For a person's operation: what the hub had queued for its nodes is dropped. A step that is
/// running is not, since its own command may be what has asked.
void overrule_repairs(storage::transaction& change, const stored_operation& begun);

/// Stores the intents to which there is no objection, under one event.
objections record_intents(storage::transaction& change, std::uint64_t number, const task_map& tasks,
                          const own_host& host, timestamp now);
void record_outcomes(storage::transaction& change, std::uint64_t number, const task_map& tasks,
                     timestamp now);
void record_end(storage::transaction& change, std::uint64_t number);

result<> cancel_operation(storage::transaction& change, std::uint64_t number,
                          const std::string& why);
/// For a hub that starts. Nobody expects nodes to go off hours after the command.
void cancel_stale_operations(storage::transaction& change, timestamp now);

}  // namespace muster::power
