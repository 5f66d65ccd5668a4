// The writer's own copy of one layout. A change is tried on it, and is either taken back or turned
// into steps for the next commit. So it is ahead of the store by those steps, and no reader sees
// it.
#pragma once

#include <set>

#include "storage/layouts.hpp"
#include "storage/transaction.hpp"

namespace muster::layouts {

/// A part of a commit. It only writes down what is decided, and may run several times.
using step = std::function<void(storage::transaction&)>;
using steps = std::vector<step>;
using inputs = std::map<cell, scalar>;

struct change_order {
  /// Also settles the inputs that were deferred before.
  bool recomputes = true;
  bool is_dry_run = false;
  /// An overflow is no reason to refuse it.
  bool is_measured = false;
  std::string event_type = "layout.updated";
  value event_data;
};

class draft {
 public:
  /// Adds the steps that bring the stored alarms into line with the layout.
  draft(const storage::snapshot& view, storage::layout_view source, layout state, steps& out);

  const storage::layout_view& view() const { return view_; }
  /// Whether it still has the tree of the stored layout. If so, it takes over the rest.
  bool follow(const layout_record& head, std::shared_ptr<const storage::plan_index> plan);

  /// All or nothing. The answer counts and lists the values that changed.
  result<value> apply(const inputs& given, change_order order, steps& out);

  /// Why the cell takes no value from outside. Empty if it does.
  std::string objection_to(cell where) const;

 private:
  result<effect> settle(const inputs& given, bool is_measured);
  value describe(const std::vector<cell_value>& before, const inputs& given) const;
  step storing(const inputs& given, const inputs& settled_too, bool is_deferred) const;
  void check_limit(cell where, steps& out);
  std::string alarm_key(cell where) const;

  std::shared_ptr<layout> state_;
  storage::layout_view view_;
  std::set<cell> over_limit_;
};

}  // namespace muster::layouts
