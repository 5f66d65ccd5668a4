// The components in memory, following the journal. A hub that nobody asks for them holds none.
// Invariant: a reader sees whole commits, and every one that was acknowledged before it began.
#pragma once

#include <mutex>

#include "actors/cray/rules/component_table.hpp"

namespace muster::cray {

class mirror {
 public:
  using reader = std::function<void(const component_table&, const snapshot&)>;

  explicit mirror(const storage::store& store) : store_{store} {}

  /// For the journal's thread. Returns true when somebody should call `read`, to keep up.
  bool hear(const std::vector<storage::record_change>& changes);

  /// May block.
  void read(const reader& task);
  /// Does nothing, and returns false, unless that takes no time to speak of.
  bool try_read(const reader& task);

 private:
  bool catch_up(bool only_if_cheap);

  const storage::store& store_;

  std::mutex table_mutex_;
  component_table table_;
  sequence shown_ = 0;

  std::mutex backlog_mutex_;
  std::vector<storage::record_change> backlog_;
  sequence heard_ = 0;
  bool is_following_ = false;
  /// Catching up is more than a quick request may wait for.
  bool is_far_behind_ = true;
};

}  // namespace muster::cray
