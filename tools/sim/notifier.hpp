// Delivers controllers' events to their subscribers, a few at a time and once each.
#pragma once

#include <atomic>
#include <deque>

#include "runtime/http/engine.hpp"
#include "tools/sim/room.hpp"

namespace muster::sim {

class notifier {
 public:
  notifier();

  /// Says that something about the controller's hardware has changed.
  void notify(site& controller);
  std::uint64_t delivered() const { return delivered_; }
  std::uint64_t lost() const { return lost_; }

 private:
  void send_waiting();

  std::atomic<std::uint64_t> delivered_ = 0;
  std::atomic<std::uint64_t> lost_ = 0;
  // These two belong to the engine's thread.
  std::deque<http::outgoing> waiting_;
  std::size_t under_way_ = 0;
  http::engine engine_;
};

}  // namespace muster::sim
