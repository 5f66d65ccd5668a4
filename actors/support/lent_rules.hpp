// The decisions of other subsystems that a translating API makes part of its own, so that a change
// follows the same rules whichever way it comes. Any thread may call them, and none blocks.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "messages/boot.hpp"
#include "messages/http.hpp"
#include "messages/inventory.hpp"
#include "messages/plan.hpp"
#include "storage/power_operations.hpp"
#include "storage/transaction.hpp"

namespace muster {

struct lent_rules {
  using transaction = storage::transaction;

  // By `hardware`.

  /// Takes a valid plan, once in a transaction. Fails if a node that runs a job would leave.
  std::function<result<>(transaction&, const plan& wanted)> store_plan;
  /// Records that a node or a controller holds just this.
  std::function<void(transaction&, const std::string& holder, inventory held)> restock;
  std::function<void(transaction&, const std::string& holder, const std::string& reason)> vacate;
  /// Forgets where a controller was reached and how that went. Its key stays on record.
  std::function<void(transaction&, const std::string& controller)> forget_controller;
  /// Walks it under this revision of the plan or a later one, and calls back once all is stored.
  std::function<void(std::string controller, std::uint64_t revision, std::function<void()>)> rescan;

  // By `power`.

  /// As `hub_context::begin_power`, for a person.
  std::function<result<storage::stored_operation>(transaction&, power_operation)> request_power;
  std::function<void(transaction&, std::uint64_t operation, const std::string& why)> cancel_power;

  // By `boot`.

  /// Gives the entry in its normal form.
  std::function<result<boot_entry>(transaction&, const boot_entry&)> check_boot_entry;
  /// Stores a checked entry under its `boot_key`, or removes it.
  std::function<void(transaction&, const std::string& key, const std::optional<boot_entry>&)>
      store_boot_entry;
  /// Answers as the boot service does at BSS's path.
  std::function<void(http_request, std::function<void(http_reply)>)> send_boot_script;
  /// When each node last got a script, since the hub started.
  std::function<std::map<std::string, timestamp>()> scripts_sent;
};

}  // namespace muster
