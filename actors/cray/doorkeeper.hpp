// Who a request comes from: one of Muster's tokens, a JWT, or nobody. Those that it has let in are
// remembered until a token or the JWKS changes.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "actors/cray/key_set.hpp"
#include "actors/cray/rules/claims.hpp"
#include "actors/support/subsystem.hpp"

namespace muster::cray {

class doorkeeper {
 public:
  explicit doorkeeper(const hub_context& hub) : hub_{hub} {}

  result<> start();
  void stop() { refresher_ = {}; }
  /// Call it before the change to a token is acknowledged.
  void forget();

  result<identity> identify(const http_request& request, timestamp now);

 private:
  result<identity> check(std::string_view token, const std::string& digest, timestamp now);
  result<> load_keys();
  void refresh(const std::stop_token& stop);

  const hub_context& hub_;
  /// Of the keys in use. Only the thread that loads them touches it.
  std::string jwks_text_;

  std::mutex mutex_;
  /// By the digest of the token.
  std::unordered_map<std::string, identity> known_;
  std::uint64_t generation_ = 0;
  std::shared_ptr<const key_set> keys_;
  bool misses_a_key_ = false;
  std::condition_variable_any wake_;
  std::jthread refresher_;
};

}  // namespace muster::cray
