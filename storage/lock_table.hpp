// Which nodes no power action may touch. What the hub would lock by itself counts as locked before
// that is stored, so there is no moment after a change of the plan at which it is open.
#pragma once

#include <set>

#include "messages/power_records.hpp"
#include "storage/plan_index.hpp"
#include "storage/transaction.hpp"

namespace muster::storage {

/// The machine that the hub runs on.
struct own_host {
  /// In lower case, without the domain.
  std::set<std::string> names;
  std::set<std::string> ips;
  std::set<std::string> macs;
};

class lock_table {
 public:
  /// Both outlive the table.
  lock_table(const snapshot& view, const own_host& host);
  /// Any change to the locks or the plan before the commit has the decision made again.
  static lock_table guarding(transaction& change, const own_host& host);

  /// The lock that is in force, whether it is stored yet or not.
  std::optional<lock_record> lock_of(const location& node) const;
  /// As `lock_of`, but a reservation counts as a lock too, unless `deputy` is its own.
  std::optional<lock_record> barrier_to(const location& node, std::string_view deputy = "") const;
  /// The lock that the node would have if nothing were stored for its location.
  std::optional<lock_record> due_to(const location& node) const;
  /// Where the node was when it got a lock that has not followed it yet. Empty for none.
  std::string former_place(const location& node) const;
  /// Whether a person has unlocked this very node in the face of its present grounds.
  bool is_waived(const location& node) const;

  const std::map<std::string, lock_record>& stored() const { return stored_; }
  const plan_index& plan() const { return *plan_; }

 private:
  bool is_own_host(const location& node) const;

  const snapshot& view_;
  const own_host& host_;
  std::shared_ptr<const plan_index> plan_;
  std::map<std::string, lock_record> stored_;
  std::map<std::string, reservation_record> reserved_;
  /// The places of locks whose node is now elsewhere, by that node.
  std::map<std::string, std::string> left_behind_;
};

}  // namespace muster::storage
