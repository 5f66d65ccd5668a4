// The way to change a store. A decision runs on the journal's threads against a snapshot, and runs
// again if a record that it read changes before it commits. Commits that wait together share a
// sync, and nobody hears of one before it is durable.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "storage/writer.hpp"

namespace muster::storage {

class disk_reserve;

clock_reading read_clocks();

class journal {
 public:
  /// It may run several times, and has no effect outside its transaction. An error commits nothing.
  template <class T>
  using decision = std::function<result<T>(transaction&)>;
  /// Gets the records that a batch has changed, before any of its commits is acknowledged.
  using listener = std::function<void(const std::vector<record_change>&)>;

  explicit journal(store& target, std::function<clock_reading()> clock = read_clocks);
  ~journal();

  /// `done` gets what the decision returned, and the number of the first event that it emitted, or
  /// 0. It runs on one of the journal's threads and must not block. The queue's bound is that of
  /// its callers: an actor or a connection has one update outstanding.
  template <class T>
  void update(std::string by, decision<T> decide, std::function<void(result<T>, sequence)> done) {
    auto outcome = std::make_shared<result<T>>();
    submit(
        std::move(by),
        [outcome, decide = std::move(decide)](transaction& change) -> result<> {
          *outcome = decide(change);
          return *outcome ? result<>{} : pass(*outcome);
        },
        [outcome, done = std::move(done)](const result<sequence>& first) {
          done(first ? std::move(*outcome) : pass(first), first.value_or(0));
        });
  }

  /// Blocks, and so is not for actors.
  template <class T>
  result<T> update_and_wait(std::string by, decision<T> decide) {
    auto outcome = std::make_shared<std::promise<result<T>>>();
    update<T>(std::move(by), std::move(decide),
              [outcome](result<T> got, sequence) { outcome->set_value(std::move(got)); });
    return outcome->get_future().get();
  }

  /// The listener runs on the writing thread, and must not block.
  void listen(listener heard);

  /// Call it before the first update.
  void guard_with(std::shared_ptr<commit_gate> gate);

  /// Call it before the first update.
  void draw_on(std::shared_ptr<disk_reserve> reserve);

  /// Why changes are refused: a write has failed, the disk is full, or the gate is shut.
  result<> readiness() const;
  bool takes_changes() const;
  /// The updates that have not been answered.
  std::size_t waiting() const;

  /// Finishes the batch in hand. Updates that have not reached it are dropped unanswered.
  void stop();

 private:
  void submit(std::string by, decision<void> decide, std::function<void(result<sequence>)> done);

  struct implementation;
  std::unique_ptr<implementation> self_;
};

}  // namespace muster::storage
