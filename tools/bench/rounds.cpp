// A round of checks over many connected agents, beside a bare scatter and gather.
#include <sys/epoll.h>
#include <unistd.h>

#include <list>
#include <set>

#include "messages/codec.hpp"
#include "messages/nodeset.hpp"
#include "messages/xname.hpp"
#include "runtime/zmq/agent_socket.hpp"
#include "runtime/zmq/sockets.hpp"
#include "tools/bench/agent_hub.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/forked_agents.hpp"
#include "tools/bench/members.hpp"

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

std::unique_ptr<bare_hub> bare_hub_for(identities all) {
  const auto where = free_endpoint();
  const auto keys = random_curve_keys();
  for (auto& one : all) {
    one.hub = to_string(where);
    one.hub_key = keys.public_key;
    one.others.clear();
  }
  return std::make_unique<bare_hub>(all, where, keys);
}

figure compare(std::string work, const agent_hub& hub, const std::function<double()>& bare,
               int repeats) {
  hub.round();
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    theirs.push_back(1000 * bare());
    ours.push_back(1000 * hub.round());
  }
  return {std::move(work),  "ms",
          {median(ours)},   "a bare ZeroMQ CURVE scatter and gather",
          {median(theirs)}, {target::kind::times_at_most, 2}};
}

figure measure(std::size_t count, int repeats) {
  agent_hub hub{count};
  const forked_agents agents{hub.identities(), simulate};
  hub.await_agents();
  const auto bare = bare_hub_for(hub.identities());
  return compare(
      fmt::format("A round over {} connected agents", count), hub, [&] { return bare->round(); },
      repeats);
}

/// No one process may open a socket for each of 20,000 agents. So each share has a bare hub of its
/// own, which takes its start from one pipe and tells of its end in another.
std::array<int, 2> starts{};
std::array<int, 2> ends{};

[[noreturn]] void run_bare_share(identities some) {
  const auto bare = bare_hub_for(std::move(some));
  const int own = ::getpid();
  for (char go = 0; ::write(ends[1], &own, sizeof own) > 0 && ::read(starts[0], &go, 1) > 0;)
    bare->round();
  ::_exit(1);
}

void await_shares(std::size_t count) {
  std::set<int> ended;
  for (std::size_t turn = 0; turn < count; ++turn)
    if (int pid = 0; ::read(ends[0], &pid, sizeof pid) > 0)
      ended.insert(pid);
  expect_count("bare hubs that have finished", ended.size(), count);
}

/// Each agent begins at its cabinet's worker, since the hub could not take them all.
identities at_their_workers(const agent_hub& hub, const std::map<std::string, member>& workers) {
  auto all = hub.identities();
  const auto members = hub.process().call("GET", "/cluster");
  for (const auto& row : members.items()) {
    const auto cabinets = must(nodeset::parse(row["cabinets"].text()));
    for (auto& one : all)
      if (cabinets.contains(cabinet_of(one.node)))
        one.others = {std::exchange(
            one.hub, workers.at(row["name"].text()).process.description()["agents"].text())};
  }
  return all;
}

}  // namespace

std::vector<figure> round_trips(effort size) {
  if (size == effort::quick)
    return {measure(1000, 5)};
  return {measure(1000, 31), measure(10'000, 15)};
}

std::vector<figure> tree(effort size) {
  const std::size_t count = size == effort::full ? 20'000 : 2000;
  agent_hub hub{count};
  std::map<std::string, member> workers;
  for (const auto* name : {"w1", "w2", "w3", "w4"})
    workers.try_emplace(name, hub.process(), name, "worker");
  const forked_agents agents{at_their_workers(hub, workers), simulate};
  hub.await_agents();
  if (::pipe(starts.data()) != 0 || ::pipe(ends.data()) != 0)
    throw failure{"cannot make a pipe"};
  const forked_agents bare{hub.identities(), run_bare_share};
  await_shares(bare.processes());
  const auto bare_round = [&] {
    const stopwatch watch;
    const std::string go(bare.processes(), 'g');
    expect_count("bare hubs that were started", ::write(starts[1], go.data(), go.size()),
                 go.size());
    await_shares(bare.processes());
    return watch.seconds();
  };
  auto measured =
      compare(fmt::format("A round over {} agents through 4 workers", count), hub, bare_round, 11);
  const auto members = hub.process().call("GET", "/cluster");
  std::uint64_t on_workers = 0;
  for (const auto& row : members.items())
    on_workers += row["agents"].integer();
  // One that had to wait for its worker on the busy cores has turned to the hub.
  return {measured,
          {"Agents on workers",
           "",
           {static_cast<double>(on_workers)},
           "all",
           {static_cast<double>(count)},
           {target::kind::times_at_least, 0.95}}};
}

}  // namespace muster::bench
