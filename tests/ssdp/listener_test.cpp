// The parser, and the listener on loopback and on a link between two network namespaces.
#include "runtime/ssdp/listener.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

#include <boost/test/unit_test.hpp>

#include "runtime/ssdp/message.hpp"
#include "runtime/udp/udp.hpp"

using namespace muster;
using namespace muster::ssdp;
using namespace std::chrono_literals;

namespace {

std::string notify(std::string_view rest) {
  return fmt::format("NOTIFY * HTTP/1.1\r\nNT: {}\r\n{}\r\n\r\n", service_type, rest);
}

std::string alive(std::string_view host) {
  return notify(fmt::format("NTS: ssdp:alive\r\nAL: https://{}/redfish/v1/", host));
}

std::string shown(std::string_view datagram) {
  const auto [what, said] = parse(datagram);
  if (what != message::kind::announcement)
    return what == message::kind::malformed ? "malformed" : "ignored";
  return fmt::format("{} {} {} {} {} [{}]", said.alive ? "alive" : "byebye",
                     said.https ? "https" : "http", said.host, said.port, said.max_age_seconds,
                     said.uuid);
}

udp_address at(const std::string& host, std::uint16_t port) {
  return udp_address::resolve(host, port).value();
}

/// Waits for a search, and answers it in the name of `host`.
void answer_search(const udp_socket& socket, std::string_view host) {
  pollfd watched{socket.descriptor(), POLLIN, 0};
  BOOST_REQUIRE(::poll(&watched, 1, 20000) == 1);
  std::array<char, max_datagram_bytes> buffer{};
  udp_address from;
  BOOST_REQUIRE(parse(socket.receive(buffer, from).value()).what == message::kind::search);
  socket.send(
      fmt::format("HTTP/1.1 200 OK\r\nST: {}\r\nAL: https://{}/\r\n\r\n", service_type, host),
      from);
}

struct inbox {
  std::mutex lock;
  std::condition_variable changed;
  std::deque<announcement> waiting;
  options settings{.port = 0, .heard = [this](const std::vector<announcement>& batch) {
                     const std::scoped_lock guard{lock};
                     waiting.insert(waiting.end(), batch.begin(), batch.end());
                     changed.notify_all();
                   }};

  /// "HOST from SOURCE".
  std::string next() {
    std::unique_lock guard{lock};
    BOOST_REQUIRE(changed.wait_for(guard, 20s, [&] { return !waiting.empty(); }));
    const auto said = waiting.front();
    waiting.pop_front();
    return fmt::format("{} from {}{}{}", said.host, said.source, said.zone.empty() ? "" : "%",
                       said.zone);
  }
};

/// A thread in a new network namespace, which goes away with it.
class island {
 public:
  island() {
    std::promise<bool> made;
    thread_ = std::jthread{[&] {
      id_ = ::gettid();
      made.set_value(::unshare(CLONE_NEWNET) == 0);
      closed_.get_future().wait();
    }};
    exists_ = made.get_future().get();
  }
  ~island() { closed_.set_value(); }

  bool exists() const { return exists_; }
  pid_t id() const { return id_; }
  /// Sockets, threads and programs that `work` makes stay in the namespace.
  auto inside(auto work) const {
    return std::async(std::launch::async,
                      [&] {
                        const int space =
                            ::open(fmt::format("/proc/self/task/{}/ns/net", id_).c_str(), O_RDONLY);
                        ensure(exists_ && ::setns(space, CLONE_NEWNET) == 0,
                               "a test enters its own namespace");
                        ::close(space);
                        return work();
                      })
        .get();
  }
  bool run(const std::string& script) const {
    // NOLINTNEXTLINE(bugprone-command-processor): the scripts are the test's own.
    return inside([&] { return std::system(script.c_str()) == 0; });
  }

 private:
  std::promise<void> closed_;
  bool exists_ = false;
  pid_t id_ = 0;
  std::jthread thread_;
};

std::string bring_up(std::string_view link, int network, int host) {
  return fmt::format(
      "ip link set lo up && ip link set {0} addrgenmode none && ip link set {0} up && "
      "ip address add 10.9.{1}.{2}/24 dev {0} && ip address add fe80::{2}/64 dev {0} nodad",
      link, network, host);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(listener_test, inbox)

BOOST_AUTO_TEST_CASE(announcements_are_understood_in_the_forms_that_firmware_sends) {
  BOOST_TEST(
      shown(notify(
          "NTS: ssdp:alive\r\nCACHE-CONTROL: max-age=900\r\nAL: https://X1c0s0b0/redfish/v1/\r\n"
          "USN: uuid:AB384634-2938-2342-8820-489239905423::urn:dmtf-org:service:redfish-rest:1")) ==
      "alive https x1c0s0b0 443 900 [ab384634-2938-2342-8820-489239905423]");
  BOOST_TEST(
      shown(
          "HTTP/1.1 200 "
          "OK\nst:urn:dmtf-org:service:redfish-rest:1:14\nlocation:http://10.0.0.1:8000/redfish/"
          "v1\n"
          "cache-control:no-cache, Max-Age = 60\nusn:ab384634-2938-2342-8820-489239905423\next:") ==
      "alive http 10.0.0.1 8000 60 [ab384634-2938-2342-8820-489239905423]");
  BOOST_TEST(shown("HTTP/1.1 200 OK\r\nST: urn:dmtf-org:service:redfish-rest:1.0\r\nAL: "
                   "<https://[fe80::1%25eth0]:8443/redfish/v1/>\r\n"
                   "USN: uuid:00000000-0000-0000-0000-000000000000\r\n\r\n") ==
             "alive https fe80::1 8443 1800 []");
  BOOST_TEST(shown(notify("NTS: ssdp:byebye")) == "byebye https  0 0 []");
}

BOOST_AUTO_TEST_CASE(other_devices_are_ignored_and_broken_datagrams_are_malformed) {
  BOOST_TEST(shown("NOTIFY * HTTP/1.1\r\nNT: upnp:rootdevice\r\nNTS: ssdp:alive\r\n\r\n") ==
             "ignored");
  BOOST_TEST(shown("NOTIFY * HTTP/1.1\r\nNT: urn:dmtf-org:service:redfish-rest:10\r\n\r\n") ==
             "ignored");
  BOOST_TEST(shown(format_search("239.255.255.250:1900")) == "ignored");
  for (const auto& broken : {std::string{}, std::string(9, '\0'), notify("NTS: ssdp:alive"),
                             alive("a b"), alive("u:p@host"), alive("host:99999"), alive("\x1b[2J"),
                             alive("host") + std::string(9000, ' ')})
    BOOST_TEST(shown(broken) == "malformed");
  const auto whole = alive("[fe80::1%eth0]:1");
  for (std::size_t length = 0; length < whole.size(); ++length)
    BOOST_CHECK_NO_THROW(parse(whole.substr(0, length)));
}

BOOST_AUTO_TEST_CASE(a_listener_searches_its_targets_and_hears_unicast_after_rubbish) {
  const auto device = udp_socket::open({at("127.0.0.1", 0)}).value();
  settings.search_targets = {fmt::format("127.0.0.1:{}", device.address().port())};
  const auto running = listener::start(settings).value();
  answer_search(device, "found");
  BOOST_TEST(next() == "found from 127.0.0.1");
  device.send("rubbish", at("127.0.0.1", running->port()));
  device.send(alive("told"), at("127.0.0.1", running->port()), "127.1.2.3");
  BOOST_TEST(next() == "told from 127.1.2.3");
  BOOST_TEST(running->malformed() == 1U);
  settings.port = running->port();
  BOOST_TEST(listener::start(settings).error().message.contains("in use"));
}

BOOST_AUTO_TEST_CASE(a_datagram_is_heard_at_its_limit_and_dropped_past_it) {
  const auto device = udp_socket::open({at("127.0.0.1", 0)}).value();
  const auto running = listener::start(settings).value();
  for (const std::size_t size : {8193, 8192}) {
    auto datagram = alive(fmt::format("of{}", size));
    datagram.resize(size, ' ');
    device.send(datagram, at("127.0.0.1", running->port()));
  }
  BOOST_TEST(next() == "of8192 from 127.0.0.1");
  BOOST_TEST(running->malformed() == 1U);
}

BOOST_AUTO_TEST_CASE(multicast_is_heard_and_searched_on_the_chosen_interface_only) {
  const island hub;
  const island room;
  const auto link = [&](int number) {
    return hub.run(fmt::format("ip link add hub{0} type veth peer name bmc{0} netns {1}", number,
                               room.id())) &&
           hub.run(bring_up(fmt::format("hub{}", number), number, 1)) &&
           room.run(bring_up(fmt::format("bmc{}", number), number, 2));
  };
  if (!hub.exists() || !room.exists() || !link(0) || !link(1)) {
    BOOST_TEST_MESSAGE("SKIPPED: the multicast test needs root, iproute2 and IPv6");
    return;
  }
  const auto device_on = [&](const std::string& interface, const std::string& any,
                             const std::string& group) {
    return room.inside([&] {
      auto socket = udp_socket::open({at(any, group_port), interface, true}).value();
      socket.join(at(group, group_port), interface).value();
      return socket;
    });
  };
  const auto chosen = device_on("bmc0", "0.0.0.0", "239.255.255.250");
  const auto other = device_on("bmc1", "0.0.0.0", "239.255.255.250");
  const auto chosen_v6 = device_on("bmc0", "::", "ff02::c");
  settings.port = group_port;
  settings.interfaces = {"missing"};
  BOOST_TEST(
      hub.inside([&] { return listener::start(settings); }).error().message.contains("missing"));
  settings.interfaces = {"hub0"};
  const auto running = hub.inside([&] { return listener::start(settings).value(); });

  answer_search(chosen, "found");
  BOOST_TEST(next() == "found from 10.9.0.2");
  answer_search(chosen_v6, "found6");
  BOOST_TEST(next() == "found6 from fe80::2%hub0");
  other.send(alive("stranger"), at("239.255.255.250", group_port));
  chosen.send(alive("told"), at("239.255.255.250", group_port));
  BOOST_TEST(next() == "told from 10.9.0.2");
  chosen_v6.send(alive("told6"), at("ff02::c", group_port));
  BOOST_TEST(next() == "told6 from fe80::2%hub0");
}

BOOST_AUTO_TEST_SUITE_END()
