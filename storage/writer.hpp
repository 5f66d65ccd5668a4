// Turns transactions into atomic, synced batches. One thread uses it. Invariant: sequence numbers
// have no gaps, and readers see a commit only once it is durable.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "storage/store.hpp"
#include "storage/transaction.hpp"

namespace rocksdb {
class WriteBatch;
}

namespace muster::storage {

struct clock_reading {
  timestamp wall;
  /// From a clock that never steps.
  std::chrono::microseconds elapsed;
};

struct record_change {
  std::string table;
  std::string key;
  sequence version = 0;
};

/// Has a say in each batch. The writing thread calls it, and it may block.
class commit_gate {
 public:
  virtual ~commit_gate() = default;
  /// Any thread may ask.
  virtual result<> may_write() const = 0;
  /// The batch is on this disk, and nobody sees it until this has succeeded.
  virtual result<> written(sequence last, std::string_view batch) = 0;
};

class writer {
 public:
  /// Tells the wall clock from the steady one by more than this, and it has stepped.
  static constexpr std::chrono::seconds step_tolerance{2};

  explicit writer(store& target);
  ~writer();

  /// Starts a batch. If the clock has stepped, the batch's first event says so.
  void begin(clock_reading now);
  /// Whether a record that the transaction read has a newer version, be it in this batch.
  bool conflicts(const transaction& decided) const;
  /// Returns the number of the commit's first event.
  sequence add(const transaction& decided);
  bool has_commits() const { return next_.seq != head_.seq; }
  std::size_t bytes() const;
  /// Writes and syncs the batch, and returns the records that it changed. After a failure the
  /// log may or may not hold this one, so later batches fail too: for good, or, if space was
  /// lacking, until RocksDB has left that log behind.
  result<std::vector<record_change>> finish(commit_gate* gate = nullptr);

 private:
  void begin_era(timestamp start, timestamp expected);
  bool is_in_batch(const std::string& record_key) const;
  result<> write(rocksdb::WriteBatch& batch, commit_gate* gate);

  store& store_;
  head head_;
  std::optional<clock_reading> last_reading_;
  std::optional<error> broken_;
  bool lacked_space_ = false;
  /// The last version written to any record or table that hashes to a slot. It spares the
  /// conflict check nearly all its reads.
  std::vector<sequence> written_;

  head next_;
  std::string time_text_;
  std::vector<clock_era> eras_;
  std::unique_ptr<rocksdb::WriteBatch> batch_;
  std::vector<record_change> changes_;
  /// The keys of the first `indexed_` of them. Most batches never need it.
  mutable std::unordered_set<std::string> keys_in_batch_;
  mutable std::size_t indexed_ = 0;
};

}  // namespace muster::storage
