// How requests enter and leave the remediation queue.
#pragma once

#include "messages/repairs.hpp"
#include "storage/transaction.hpp"

namespace muster::storage {

/// Sorts the newest first.
std::string number_key(std::uint64_t number);
std::uint64_t number_of_key(std::string_view key);

std::uint64_t next_number(transaction& change, std::string_view table);

struct filed_request {
  std::uint64_t number = 0;
  /// The node had an open request for the same actions, and this is its number.
  bool joined = false;
};

filed_request file_request(transaction& change, repair_request request);

/// Ends an open request. A step that is running goes on, and no other follows it.
void close_request(transaction& change, std::uint64_t number, request_status status,
                   const std::string& reason);

/// Cancels the node's open requests for which `is_void` holds.
void drop_requests(transaction& change, const std::string& node, const std::string& reason,
                   const std::function<bool(const repair_request&)>& is_void);

}  // namespace muster::storage
