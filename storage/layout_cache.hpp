// The layouts that are in memory: of each the newest that was asked for, and one older one.
#pragma once

#include <map>
#include <mutex>

#include "messages/layouts/records.hpp"
#include "storage/snapshot.hpp"

namespace muster::storage {

/// From the store alone, with all derived values. `head` need not be stored yet if it derives from
/// the plan.
layouts::layout build_layout(const snapshot& view, const std::string& name,
                             const layouts::layout_record& head);

class layout_cache {
 public:
  std::shared_ptr<const layouts::layout> state_of(const snapshot& view, const std::string& name,
                                                  const layouts::layout_record& head,
                                                  bool may_be_newer);
  /// Frees the memory of a layout that is removed or replaced.
  void forget(const std::string& name);

 private:
  struct slot {
    std::shared_ptr<layouts::layout> state;
    sequence edition = 0;
    std::uint64_t plan_revision = 0;
    /// Of the last `layout_change` that it holds.
    sequence version = 0;
    /// Of the latest snapshot that it has served.
    sequence seq = 0;
  };
  struct entry {
    std::mutex mutex;
    slot newest;
    slot older;
  };

  std::shared_ptr<entry> entry_of(const std::string& name);

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<entry>> entries_;
};

}  // namespace muster::storage
