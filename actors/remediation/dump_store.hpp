// The cores that kdump kernels send, in the artifact store.
//
// Invariant: the cores that are kept and those on their way in stay within the quota together.
#pragma once

#include <thread>

#include "actors/support/subsystem.hpp"
#include "messages/worker_pool.hpp"
#include "runtime/artifacts/shelf.hpp"

namespace muster::remediation {

class dump_store {
 public:
  static constexpr std::uint64_t max_piece_bytes = 32 << 20;

  explicit dump_store(hub_context& hub) : hub_{hub} {}

  result<> start();
  void stop();

 private:
  class upload;

  /// The node that the request's token is good for, and its request that waits for a core, or 0.
  result<std::pair<std::string, std::uint64_t>> sender_of(const http_request& request) const;
  result<std::string> read_piece(const api_call& call) const;
  void remove(std::string by, const std::function<result<value>(storage::transaction&)>& decide,
              api_responder respond);

  hub_context& hub_;
  std::shared_ptr<artifacts::shelf> shelf_;
  std::shared_ptr<std::atomic<std::uint64_t>> arriving_bytes_ =
      std::make_shared<std::atomic<std::uint64_t>>();
  /// One thread, so that a core is counted either as arriving or as kept.
  worker_pool worker_{1};
  std::jthread expiry_;
};

}  // namespace muster::remediation
