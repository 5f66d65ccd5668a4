// Stores the locks that the hub sets by itself, whenever the plan or an inventory changes.
#pragma once

#include <mutex>

#include "actors/power/rules/locks.hpp"
#include "storage/journal.hpp"

namespace muster::power {

/// As it is now: interfaces and addresses come and go.
own_host read_own_host();

/// It has one update outstanding, and gathers what changes meanwhile.
class lock_keeper {
 public:
  explicit lock_keeper(storage::journal& journal) : journal_{journal} {}

  /// Nothing waits for its first update: a lock that is due holds before it is stored.
  void start();

 private:
  void hear(const std::vector<storage::record_change>& changes);
  /// The caller holds the mutex.
  void settle();

  storage::journal& journal_;
  std::mutex mutex_;
  bool is_settling_ = false;
  bool plan_changed_ = false;
  std::set<std::string> inventories_;
};

}  // namespace muster::power
