// A thread that reads the journal and hands on the events of some topics, in order and at least
// once. The journal is its queue, so a slow receiver costs the hub nothing.
#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "storage/store.hpp"

namespace muster::monitoring {

/// A topic such as `node.health` takes what begins with those whole words, and `*` takes all.
bool has_topic(const std::vector<std::string>& topics, std::string_view packed_event);

class follower {
 public:
  static constexpr std::size_t max_batch = 100;
  static constexpr std::chrono::seconds longest_pause{60};

  struct orders {
    std::vector<std::string> topics;
    sequence since = 0;
    /// After a failure it gets the same events again, and perhaps more.
    std::function<result<>(const value::array&)> deliver;
    /// Gets the last event that is dealt with, after each delivery and now and then. It may be
    /// null.
    std::function<void(sequence)> remember;
  };
  struct progress {
    sequence position = 0;
    /// Why the last attempt failed.
    std::string fault;
  };

  follower(const storage::store& store, orders given);

  progress now() const;
  /// Destroying it waits for a delivery that is under way.
  void request_stop() { thread_.request_stop(); }

 private:
  void run(const std::stop_token& stop);
  /// Returns how far it has got.
  result<sequence> advance(sequence from) const;

  const storage::store& store_;
  orders orders_;
  mutable std::mutex mutex_;
  progress progress_{orders_.since};
  std::jthread thread_{std::bind_front(&follower::run, this)};
};

}  // namespace muster::monitoring
