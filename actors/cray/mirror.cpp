#include "actors/cray/mirror.hpp"

#include <utility>

namespace muster::cray {

constexpr std::size_t max_cheap_changes = 128;

bool mirror::hear(const std::vector<storage::record_change>& changes) {
  const std::scoped_lock lock{backlog_mutex_};
  if (!is_following_)
    return false;
  heard_ = store_.latest().seq();
  const bool was_far_behind = is_far_behind_;
  for (const auto& change : changes) {
    if (component_table::follows(change.table))
      backlog_.push_back(change);
    is_far_behind_ |= change.table == revision_record::table;
  }
  is_far_behind_ |= backlog_.size() > max_cheap_changes;
  return is_far_behind_ && !was_far_behind;
}

bool mirror::catch_up(bool only_if_cheap) {
  std::unique_lock lock{backlog_mutex_};
  if (only_if_cheap && is_far_behind_)
    return false;
  const bool is_first = !std::exchange(is_following_, true);
  shown_ = heard_ = is_first ? store_.latest().seq() : heard_;
  is_far_behind_ = false;
  if (!is_first && backlog_.empty())
    return true;
  const auto changes = std::exchange(backlog_, {});
  lock.unlock();
  try {
    table_.advance({store_, shown_}, changes);
  } catch (const storage::read_failure&) {
    lock.lock();
    table_ = {};
    backlog_.clear();
    is_following_ = false;
    is_far_behind_ = true;
    throw;
  }
  return true;
}

void mirror::read(const reader& task) {
  const std::scoped_lock lock{table_mutex_};
  catch_up(false);
  task(table_, {store_, shown_});
}

bool mirror::try_read(const reader& task) {
  const std::unique_lock lock{table_mutex_, std::try_to_lock};
  if (!lock || !catch_up(true))
    return false;
  task(table_, {store_, shown_});
  return true;
}

}  // namespace muster::cray
