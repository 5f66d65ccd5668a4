// How requests enter and leave the remediation queue.
#pragma once

#include "messages/health.hpp"
#include "messages/jobs.hpp"
#include "messages/power_records.hpp"
#include "messages/repairs.hpp"
#include "storage/transaction.hpp"

namespace muster::storage {

/// Sorts the newest first.
std::string number_key(std::uint64_t number);
std::uint64_t number_of_key(std::string_view key);

std::uint64_t next_number(transaction& change, std::string_view table);

struct filed_request {
  std::uint64_t number = 0;
  /// The node had an open request for the same actions in this boot, and this is its number.
  bool joined = false;
};

/// `reason` is a person's, and goes into the event.
filed_request file_request(transaction& change, repair_request request,
                           const std::string& reason = "");

/// Ends an open request. A step that is running goes on, and no other follows it.
void close_request(transaction& change, std::uint64_t number, request_status status,
                   const std::string& reason);

/// Cancels the node's open requests for which `is_void` holds.
void drop_requests(transaction& change, const std::string& node, const std::string& reason,
                   const std::function<bool(const repair_request&)>& is_void);

/// What a request's next step has to wait for on its node. Empty for nothing.
std::string obstacle_to(const repair_request& request, const std::optional<lock_record>& lock,
                        const node_jobs& jobs, const health_record& health, bool has_power_claim);

/// The bytes of all dumps.
std::uint64_t dump_bytes(const snapshot& view);

}  // namespace muster::storage
