// The reading side of a store, shared by all threads. `journal` is its one writer.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "storage/clock_eras.hpp"
#include "storage/snapshot.hpp"

namespace muster::storage {

class database;

/// Where the journal ends.
struct head {
  /// Raised by a restore or a takeover, after which sequence numbers may be used again.
  std::uint64_t epoch = 0;
  sequence seq = 0;
  timestamp time;

  static void fields(auto& self, auto&& field) {
    field("epoch", self.epoch);
    field("seq", self.seq);
    field("time", self.time);
  }
};

timestamp wall_clock();

class store {
 public:
  enum class access { read, write };

  /// For reading, `data_dir` may also be the store's own folder. For writing, it is made if need
  /// be.
  static result<std::unique_ptr<store>> open(const std::string& data_dir, access wanted);
  ~store();

  /// Shows only what is durable.
  snapshot latest() const { return {*this, durable_.load()}; }
  std::uint64_t epoch() const { return epoch_; }
  /// A moment within a commit shows that whole commit.
  result<snapshot> at(moment when, timestamp now) const;
  /// Takes what `parse_moment` takes, or nothing for the present.
  result<snapshot> at(std::string_view when) const;

  const database& data() const { return *data_; }

 private:
  friend class snapshot;
  friend class writer;

  store() = default;
  void load();
  std::shared_ptr<const plan_index> plan_as_of(const snapshot& view) const;

  std::unique_ptr<database> data_;
  head head_at_open_;
  std::uint64_t epoch_ = 1;
  std::atomic<sequence> durable_ = 0;

  mutable std::mutex eras_mutex_;
  std::vector<clock_era> eras_;

  /// The newest plan that was asked for, and one older one.
  mutable std::mutex plans_mutex_;
  mutable std::shared_ptr<const plan_index> newest_plan_;
  mutable std::shared_ptr<const plan_index> older_plan_;

  std::shared_ptr<layout_cache> layouts_;
};

}  // namespace muster::storage
