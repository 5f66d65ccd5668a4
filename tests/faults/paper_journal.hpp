// The real store and writer, with the journal's threads replaced by steps of the world: a decision
// and its commit are apart, so others come between them, and so do crashes.
#pragma once

#include <deque>

#include "storage/writer.hpp"
#include "tests/faults/world.hpp"
#include "tests/support/scratch_dir.hpp"

namespace muster::faults {

using storage::transaction;
using changes = std::vector<storage::record_change>;

class paper_journal {
 public:
  explicit paper_journal(world& within);

  template <class T>
  void update(std::string by, std::function<result<T>(transaction&)> decide,
              std::function<void(result<T>, sequence)> done) {
    auto outcome = std::make_shared<result<T>>();
    submit({std::move(by),
            [outcome, decide = std::move(decide)](transaction& change) -> result<> {
              *outcome = decide(change);
              return *outcome ? result<>{} : pass(*outcome);
            },
            [outcome, done = std::move(done)](const result<sequence>& first) {
              done(first ? std::move(*outcome) : pass(first), first.value_or(0));
            }});
  }

  /// For the set-up, before there is a hub.
  void commit_now(const std::function<void(transaction&)>& decide);
  /// After a crash, once the hub's tasks are gone.
  void recover();
  /// Keeps what the store shows now, for `check_past`.
  void remember();
  void check_past() const;
  /// Of all events.
  std::uint64_t digest() const;

  /// Without a batch that waits at the gate.
  storage::snapshot latest() const;
  const storage::store& store() const { return *store_; }
  /// The standby's.
  const std::string& other_dir() const { return dirs_.at(1 - own_dir_).path(); }

  /// The first sees each commit, and the second is the hub's listener.
  std::function<void(const changes&)> witness;
  std::function<void(const changes&)> listener;
  /// If the hub has one, it is given each batch that is on the disk, and says when that counts.
  std::function<void(sequence last, const std::string& batch, task acknowledge)> gate;
  /// Asked after a crash: whether the next hub is the one of `other_dir`.
  std::function<bool()> is_taken_over;
  bool is_full = false;

 private:
  struct job {
    std::string by;
    std::function<result<>(transaction&)> decide;
    std::function<void(result<sequence>)> done;
    std::shared_ptr<transaction> decided;
  };

  void open();
  void submit(job asked);
  void write_soon();
  void write_batch();
  void acknowledge(const changes& written);
  storage::clock_reading clocks() const;

  world& world_;
  std::array<test::scratch_dir, 2> dirs_;
  std::size_t own_dir_ = 0;
  std::unique_ptr<storage::store> store_;
  std::unique_ptr<storage::writer> writer_;
  std::deque<job> ready_;
  /// While a batch waits at the gate: the event before it.
  std::optional<sequence> shown_;
  /// A hash of each event that was acknowledged, and of the records at some moments.
  std::vector<std::uint64_t> events_;
  std::map<sequence, std::uint64_t> moments_;
};

}  // namespace muster::faults
