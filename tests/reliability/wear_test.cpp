// Peers that try to wear the hub out.
#include <csignal>
#include <deque>
#include <filesystem>

#include "messages/codec.hpp"
#include "runtime/process/system.hpp"
#include "tests/reliability/capped_hub.hpp"

using namespace muster;
using namespace muster::test;

namespace {

struct fixture : capped_hub {
  std::uint64_t resident() const {
    const auto status = content_of(fmt::format("/proc/{}/status", hub->pid()));
    return std::stoull(status.substr(status.find("RssAnon:") + 8)) * 1024;
  }

  /// More of the same costs no more memory, and changes still go through.
  void check_level(const std::function<void()>& wear, std::uint64_t allowance = 8 * mib) {
    wear();
    const auto before = resident();
    for (int round = 0; round < 3; ++round) {
      wear();
      BOOST_TEST(call("POST /health/down", with(R"({"set": "cn1", "reason": "*"})", number)(round))
                     .status == 200U);
    }
    BOOST_TEST((!can_weigh || resident() < before + allowance),
               "from " << before / mib << " to " << resident() / mib << " MiB");
  }

  /// Whether the boot service answers on this connection, which then waits for the next request.
  static bool is_served(const descriptor& socket) {
    const timeval patience{.tv_sec = 30};
    ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    say(socket, "HEAD /boot/script?name=cn1 HTTP/1.1\r\nHost: x\r\n\r\n");
    std::string reply(4096, ' ');
    return ::recv(socket.get(), reply.data(), reply.size(), 0) > 0 &&
           reply.starts_with("HTTP/1.1 200");
  }

  descriptor connect_to_boot() const {
    return connect_to(client.hub["boot"].text().substr(std::string_view{"http://"}.size()),
                      SOCK_STREAM);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(wear_test, fixture)

BOOST_AUTO_TEST_CASE(slow_and_idle_clients_give_way) {
  prepare_for_sockets();
  std::deque<descriptor> crowd;
  check_level([&] {
    // The hub keeps 4,096.
    for (int count = 0; count < 4500; ++count) {
      const auto& socket = crowd.emplace_back(connect_to(api(), SOCK_STREAM));
      if (count % 3 == 1)
        say(socket, "GET /api/v1/nodes HTTP/1.1\r\nHost: x\r\nX-Slow: " + letters(1000));
      if (count % 3 == 2)
        say(socket, "PUT /api/v1/plan HTTP/1.1\r\nHost: x\r\nContent-Length: 200000000\r\n\r\nx");
      if (crowd.size() > 5000)
        crowd.pop_front();
    }
  });
}

BOOST_AUTO_TEST_CASE(the_boot_service_keeps_to_a_quarter_of_the_hubs_descriptors) {
  prepare_for_sockets();
  stop_hub(SIGTERM);
  std::filesystem::remove(dir / "hub/client.json");
  hub = spawn({"/bin/sh", "-c", R"(ulimit -n 1024 && exec "$MUSTER_BIN/musterd" "$@")", "sh",
               "--data", dir / "hub", "--listen", "127.0.0.1:0", "--config", dir / "muster.toml"},
              "hub");
  wait_until("the hub is ready", [&] { return std::filesystem::exists(dir / "hub/client.json"); });
  client = {client_info()};
  BOOST_REQUIRE(cap_memory(hub->pid()));
  std::deque<descriptor> crowd;
  const auto grow_to = [&](std::size_t size) {
    while (crowd.size() < size)
      BOOST_REQUIRE(is_served(crowd.emplace_back(connect_to_boot())));
  };
  grow_to(256);
  BOOST_TEST(std::ranges::all_of(crowd, is_served));
  grow_to(257);
  BOOST_TEST(!is_served(crowd[0]));
  BOOST_TEST(is_served(crowd[1]));
  grow_to(1025);
  hold_all(1);
}

BOOST_AUTO_TEST_CASE(a_listener_that_is_out_of_descriptors_makes_room) {
  prepare_for_sockets();
  // Its share was set by the limit at the start, as if agents had taken the rest since.
  const rlimit few{256, 256};
  BOOST_REQUIRE(::prlimit(hub->pid(), RLIMIT_NOFILE, &few, nullptr) == 0);
  std::deque<descriptor> crowd;
  while (crowd.size() <= few.rlim_cur)
    BOOST_REQUIRE(is_served(crowd.emplace_back(connect_to_boot())));
  BOOST_TEST(!is_served(crowd.front()));
  crowd.clear();
  hold_all(1);
}

BOOST_AUTO_TEST_CASE(a_flood_of_announcements_changes_nothing) {
  const auto socket = connect_to(client.hub["ssdp"].text(), SOCK_DGRAM);
  std::uint64_t sent = 0;
  check_level(
      [&] {
        for (int count = 0; count < 150'000; ++count, ++sent)
          say(socket,
              sent % 5 == 0
                  ? letters(9000)
                  : fmt::format("NOTIFY * HTTP/1.1\r\nNT: urn:dmtf-org:service:redfish-rest:1\r\n"
                                "NTS: ssdp:alive\r\nUSN: uuid:{0}\r\n"
                                "AL: https://127.{1}.{2}.{3}/redfish/v1/\r\n\r\n",
                                sent, 100 + sent / 65536, sent / 256 % 256, sent % 256));
      },
      32 * mib);
  BOOST_TEST(!json("discovery")["unexpected"].items().empty());
  BOOST_TEST(json("store")["latest"]["seq"].integer() < 11'000);
}

BOOST_AUTO_TEST_CASE(a_subscriber_that_never_reads_holds_up_nothing) {
  plan_2000_nodes();
  auto socket = socket_of(zmq::socket_type::sub);
  socket.set(zmq::sockopt::rcvhwm, 1);
  socket.set(zmq::sockopt::rcvbuf, 4096);
  socket.set(zmq::sockopt::subscribe, "");
  socket.connect(stream()["publish"].text());
  zmq::message_t heartbeat;
  BOOST_REQUIRE(socket.recv(heartbeat));
  std::size_t round = 0;
  // Each wear is 50,000 events of 400 bytes. The first fills the store's tables in memory, whose
  // flushes then move the figure by up to their size.
  check_level(
      [&] {
        for (int count = 0; count < 25; ++count)
          hold_all(200 + ++round % 2);
      },
      80 * mib);
}

BOOST_AUTO_TEST_SUITE_END()
