// The two ways to follow the journal: ZeroMQ, with a CURVE key for each token, and a long poll.
#pragma once

#include <list>
#include <mutex>

#include "actors/support/subsystem.hpp"
#include "runtime/zmq/publisher.hpp"

namespace muster::api {

class event_stream {
 public:
  static constexpr std::chrono::seconds longest_wait{20};

  explicit event_stream(hub_context& hub) : hub_{hub} {}

  result<> start();
  /// Answers the long polls that have news, or have waited long enough.
  void release_waiters();

 private:
  struct waiter {
    sequence since;
    instant deadline;
    api_responder respond;
  };

  curve_keys keys_of(std::string_view token_hash) const;
  result<std::string> describe(const api_call& call) const;
  void wait(const api_call& call, api_responder respond);

  hub_context& hub_;
  events::publisher_options options_;
  std::unique_ptr<events::publisher> publisher_;
  std::mutex mutex_;
  /// At most one for each connection.
  std::list<waiter> waiters_;
};

}  // namespace muster::api
