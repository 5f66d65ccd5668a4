// Publishes the journal's events over ZeroMQ and replays them on request, on a thread of its own.
// It has no queue: it reads from the journal what it has not sent yet. A subscriber that is too
// slow loses events here, sees the gap in their numbers or in a heartbeat, and asks for a replay.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "messages/address.hpp"
#include "messages/time.hpp"
#include "runtime/zmq/curve.hpp"

namespace muster::events {

struct publisher_options {
  /// Port 0 picks a free one.
  endpoint publish;
  endpoint replay;
  curve_keys keys;
  std::uint64_t epoch = 0;
  /// The last durable event.
  std::function<sequence()> head;
  /// Visits the packed events after one, until the visitor returns false.
  std::function<result<>(sequence, const std::function<bool(std::string_view)>&)> read;
  /// The public keys that may connect.
  std::function<std::set<std::string>()> subscribers;
};

class publisher {
 public:
  static result<std::unique_ptr<publisher>> start(publisher_options options);
  virtual ~publisher() = default;

  virtual std::uint16_t publish_port() const = 0;
  virtual std::uint16_t replay_port() const = 0;
  /// There are new events. Any thread may call it.
  virtual void wake() = 0;
  /// If a key is no longer among the subscribers, every connection is dropped before another event
  /// goes out, since ZeroMQ cannot drop one. The others reconnect by themselves.
  virtual void subscribers_changed() = 0;
};

}  // namespace muster::events
