// The real hub under a cap on its memory, and each call to it under one on its time.
#pragma once

#include <arpa/inet.h>

#include <boost/test/unit_test.hpp>
#include <zmq.hpp>

#include "messages/address.hpp"
#include "messages/text.hpp"
#include "runtime/process/descriptor.hpp"
#include "tests/end_to_end/real_room.hpp"
#include "tests/reliability/direct_client.hpp"
#include "tests/reliability/sizes.hpp"

namespace muster::test {

/// A JSON body, with the size's text in the place of "*".
inline auto with(std::string_view body,
                 const std::function<std::string(std::size_t)>& text = letters) {
  return [=](std::size_t size) { return std::string{body}.replace(body.find('*'), 1, text(size)); };
}

inline std::string number(std::size_t count) {
  return std::to_string(count);
}

struct capped_hub : real_room {
  capped_hub() {
    start_hub();
    muster("plan import " + dir.write("plan.toml", usual_plan));
    client = {client_info()};
    BOOST_REQUIRE(cap_memory(hub->pid()));
  }

  http_reply call(std::string_view route, const std::string& body) const {
    const auto parts = split(route, ' ');
    return client.call(parts[0], parts[1], body).value();
  }

  std::string api() const {
    return client.hub["url"].text().substr(std::string_view{"http://"}.size());
  }

  static descriptor connect_to(const std::string& where, int kind) {
    sockaddr_in address{
        AF_INET, htons(parse_endpoint(where).value().port), {htonl(INADDR_LOOPBACK)}};
    descriptor socket{::socket(AF_INET, kind | SOCK_CLOEXEC, 0)};
    BOOST_REQUIRE(::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) ==
                  0);
    return socket;
  }

  static void say(const descriptor& socket, std::string_view text) {
    std::ignore = ::send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  }

  void plan_2000_nodes() {
    muster("plan import --force --yes " +
           dir.write("big.toml",
                     "[[nodes]]\nxname = 'x[1-25]c[0-7]s[0-4]b0n[0-1]'\nname = 'cn[1-2000]'"));
  }

  /// An event for each node, if the reason has changed.
  void hold_all(std::size_t reason_bytes) const {
    const auto body = with(R"({"set": "@all", "reason": "*"})")(reason_bytes);
    BOOST_REQUIRE_EQUAL(call("POST /health/down", body).status, 200U);
  }

  value stream() const { return parse_json(call("GET /events/stream", "").body).value(); }

  zmq::socket_t socket_of(zmq::socket_type kind) {
    const auto keys = stream();
    zmq::socket_t socket{context, kind};
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::rcvtimeo, 60'000);
    socket.set(zmq::sockopt::curve_serverkey, keys["server_key"].text());
    socket.set(zmq::sockopt::curve_publickey, keys["public_key"].text());
    socket.set(zmq::sockopt::curve_secretkey, keys["secret_key"].text());
    return socket;
  }

  direct_client client;
  zmq::context_t context;
};

}  // namespace muster::test
