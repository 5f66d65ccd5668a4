// The walk of one column: what to ask next, and when it has ended. Rows may come in any order. The
// walk always ends, since each reply adds a row, lowers the repetitions, or is the last.
#pragma once

#include <map>

#include "runtime/snmp/exchange.hpp"

namespace muster::snmp {

/// By index: what follows the column's own id.
using rows = std::map<object_id, datum>;

class walk {
 public:
  walk(object_id root, unsigned repetitions, std::size_t max_rows);

  request next() const { return {.after = last_, .repetitions = repetitions_}; }
  void take(reply answer);

  bool has_ended() const { return ended_; }
  /// Why it ended before the column did.
  const std::optional<failure>& fault() const { return fault_; }
  /// Lower than at the start if the switch found a reply too big.
  unsigned repetitions() const { return repetitions_; }
  rows release() { return std::move(rows_); }

 private:
  void take_status(error_status status);
  void take_binding(binding found);
  void give_up(failure_kind kind, std::string reason);

  object_id root_;
  object_id last_;
  unsigned repetitions_;
  std::size_t max_rows_;
  rows rows_;
  bool ended_ = false;
  std::optional<failure> fault_;
};

}  // namespace muster::snmp
