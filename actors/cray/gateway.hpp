// From an HTTP request to the rules and back. One component is read on the server's own thread, a
// change goes straight to the journal, and whatever takes longer runs on the gateway's threads.
#pragma once

#include "actors/cray/doorkeeper.hpp"
#include "actors/cray/mirror.hpp"
#include "actors/cray/rules/routes.hpp"
#include "messages/worker_pool.hpp"

namespace muster::cray {

class gateway {
 public:
  gateway(hub_context& hub, const surroundings& around) : hub_{hub}, around_{around} {}

  result<> start();
  void stop();

 private:
  struct admitted {
    match target;
    identity who;
  };

  std::expected<admitted, http_reply> admit(const http_request& request, timestamp now);
  std::optional<http_reply> screen(const http_request& request);
  void handle(http_request request, http::responder respond);
  /// Blocks, unless it is a decision with a small body.
  void serve(const api_route& route, call asked, http_request request, http::responder respond);

  hub_context& hub_;
  const surroundings& around_;
  doorkeeper door_{hub_};
  mirror mirror_{hub_.store};
  worker_pool workers_{4};
};

}  // namespace muster::cray
