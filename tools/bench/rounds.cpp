// A round of checks over many connected agents, beside a bare scatter and gather.
#include <sys/epoll.h>

#include <list>

#include "messages/codec.hpp"
#include "runtime/zmq/agent_socket.hpp"
#include "runtime/zmq/sockets.hpp"
#include "tools/bench/agent_hub.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/forked_agents.hpp"

namespace muster::bench {
namespace {

[[noreturn]] void echo(identities some) {
  const link_context context{some.size()};
  const int epoll = ::epoll_create1(0);
  std::list<std::unique_ptr<agent_socket>> sockets;
  for (auto& one : some) {
    auto* socket =
        sockets.emplace_back(agent_socket::open(context, std::exchange(one, {})).value()).get();
    epoll_event wanted{EPOLLIN, {socket}};
    ::epoll_ctl(epoll, EPOLL_CTL_ADD, socket->descriptor(), &wanted);
    socket->receive();
  }
  for (std::array<epoll_event, 256> ready{};;)
    for (int count = ::epoll_wait(epoll, ready.data(), ready.size(), -1); count > 0;)
      for (auto* socket = static_cast<agent_socket*>(ready[--count].data.ptr);
           const auto frame = socket->receive();)
        socket->send(*frame);
}

/// One ROUTER socket in this process, with no handler, no store and no API.
class bare_hub {
 public:
  /// The agents start first, at a port that is bound later.
  bare_hub(const identities& all, const endpoint& where, const curve_keys& keys)
      : agents_{all, echo} {
    router_.set(zmq::sockopt::backlog, 4096);
    router_.set(zmq::sockopt::rcvtimeo, 60'000);
    router_.set(zmq::sockopt::rcvhwm, 0);
    router_.set(zmq::sockopt::linger, 0);
    router_.set(zmq::sockopt::curve_server, true);
    router_.set(zmq::sockopt::curve_secretkey, keys.secret_key);
    router_.bind(sockets::url_of(where));
    while (peers_.size() < all.size())
      peers_.push_back(gather_one());
  }

  double round() {
    const auto order = encode(hub_message{.check = check_order{1}});
    const stopwatch watch;
    for (const auto& peer : peers_) {
      sockets::send(router_, peer, true);
      sockets::send(router_, order, false);
    }
    for (std::size_t count = 0; count < peers_.size(); ++count)
      gather_one();
    return watch.seconds();
  }

 private:
  std::string gather_one() {
    zmq::message_t peer;
    zmq::message_t content;
    if (!router_.recv(peer) || !router_.recv(content))
      throw failure{"a bare agent does not answer"};
    return peer.to_string();
  }

  forked_agents agents_;
  zmq::context_t context_;
  zmq::socket_t router_{context_, zmq::socket_type::router};
  std::vector<std::string> peers_;
};

endpoint free_endpoint() {
  zmq::context_t context;
  zmq::socket_t socket{context, zmq::socket_type::router};
  endpoint where{"127.0.0.1", 0};
  sockets::serve(socket, where, random_curve_keys());
  return where;
}

figure measure(std::size_t count, int repeats) {
  agent_hub hub{count};
  auto bare_identities = hub.identities();
  const auto where = free_endpoint();
  const auto keys = random_curve_keys();
  for (auto& one : bare_identities) {
    one.hub = to_string(where);
    one.hub_key = keys.public_key;
  }
  const forked_agents agents{hub.identities(), simulate};
  hub.await_agents();
  bare_hub bare{bare_identities, where, keys};
  hub.round();
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    theirs.push_back(1000 * bare.round());
    ours.push_back(1000 * hub.round());
  }
  return {fmt::format("A round over {} connected agents", count),
          "ms",
          {median(ours)},
          "a bare ZeroMQ CURVE scatter and gather",
          {median(theirs)},
          {target::kind::times_at_most, 2}};
}

}  // namespace

std::vector<figure> round_trips(effort size) {
  if (size == effort::quick)
    return {measure(1000, 5)};
  return {measure(1000, 31), measure(10'000, 15)};
}

}  // namespace muster::bench
