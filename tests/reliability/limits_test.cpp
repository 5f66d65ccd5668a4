// Each limit of docs/limits.md that a caller can reach quickly, at it and just past it, and peers
// that try to wear the hub out. The hub runs under a cap on its memory, and each call on its time.
#include <arpa/inet.h>
#include <sys/resource.h>

#include <deque>

#include <boost/test/unit_test.hpp>
#include <zmq.hpp>

#include "messages/address.hpp"
#include "messages/text.hpp"
#include "runtime/process/descriptor.hpp"
#include "runtime/process/system.hpp"
#include "tests/end_to_end/real_room.hpp"
#include "tests/reliability/direct_client.hpp"

using namespace muster;
using namespace muster::test;

namespace {

#ifdef __SANITIZE_ADDRESS__
/// It reserves terabytes, and keeps what is freed.
constexpr bool can_weigh = false;
#else
constexpr bool can_weigh = true;
#endif
constexpr std::uint64_t mib = 1 << 20;

std::string letters(std::size_t count) {
  std::string text(count, 'a');
  return text;
}

std::string repeated(std::string_view piece, std::size_t count) {
  std::string text;
  while (count-- > 0)
    text += piece;
  return text;
}

struct limit {
  const char* what;
  std::size_t most;
  /// "METHOD PATH".
  std::string_view route;
  std::function<std::string(std::size_t)> body;
  /// Of the refusal.
  std::string_view words;
};

/// A JSON body, with the size's text in the place of "*".
auto with(std::string_view body, const std::function<std::string(std::size_t)>& text = letters) {
  return [=](std::size_t size) { return std::string{body}.replace(body.find('*'), 1, text(size)); };
}

std::string number(std::size_t count) {
  return std::to_string(count);
}

struct fixture : real_room {
  fixture() {
    start_hub();
    muster("plan import " + dir.write("plan.toml", usual_plan));
    client = {client_info()};
    const rlimit cap{2048 * mib, 2048 * mib};
    BOOST_REQUIRE(!can_weigh || ::prlimit(hub->pid(), RLIMIT_DATA, &cap, nullptr) == 0);
  }

  http_reply call(std::string_view route, const std::string& body) const {
    const auto parts = split(route, ' ');
    return client.call(parts[0], parts[1], body).value();
  }

  void check_refusal(const limit& one, const http_reply& reply) const {
    BOOST_TEST((reply.status / 100 == 4 && reply.body.contains(one.words)),
               one.what << ", past it: " << reply.status << " " << reply.body.substr(0, 300));
  }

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

  direct_client client;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(limits_test, fixture)

BOOST_AUTO_TEST_CASE(a_size_is_taken_at_its_limit_and_refused_past_it) {
  muster("agent enroll cn1 --out " + dir / "ids");
  const auto* check_csv = "POST /plan/check?format=csv";
  const std::vector<limit> limits{
      {"a JSON body", 16 * mib, "POST /queue/resume",
       [](std::size_t size) { return "{}" + std::string(size - 2, ' '); },
       "at most 16777216 bytes"},
      {"a reason", 256, "POST /locks", with(R"({"set": "cn8", "reason": "*"})"), "256"},
      {"an owner", 64, "POST /health/down", with(R"({"set": "cn1", "reason": "r", "owner": "*"})"),
       "64"},
      {"a token's name", 64, "POST /tokens", with(R"({"name": "*"})"), "64"},
      {"a password", 256, "PUT /credentials",
       with(R"({"kind": "site", "user": "u", "password": "*"})"), "256"},
      {"a chunk", 1'000'000, "POST /power",
       with(R"({"set": "cn1", "action": "on", "dry_run": true, "chunk": *})", number), "1000000"},
      {"a stagger", 86'400, "POST /power",
       with(R"({"set": "cn1", "action": "on", "dry_run": true, "stagger": "*s"})", number),
       "24 hours"},
      {"a kernel's parameters", 4096, "PUT /boot",
       with(R"({"default": true, "kernel": "http://localhost/k", "params": "*"})"), "4096"},
      {"a kernel's URL", 2048, "PUT /boot",
       with(R"({"default": true, "kernel": "http://localhost/*"})",
            [](auto size) { return letters(size - 17); }),
       "2048"},
      {"a command's time", 3600, "POST /exec",
       with(R"({"set": "cn1", "command": ["true"], "dry_run": true, "timeout": "*s"})", number),
       "hour"},
      {"a request's partition", 64, "POST /queue",
       with(R"({"set": "cn1", "actions": "reboot", "dry_run": true, "partition": "*"})"), "64"},
      {"a request's steps", 64, "POST /queue",
       with(R"({"set": "cn1", "dry_run": true, "actions": "*halt"})",
            [](auto size) { return repeated("halt,", size - 1); }),
       "64"},
      {"a job's id", 64, "POST /queue",
       with(R"({"set": "cn1", "actions": "reboot", "dry_run": true, "job": "*"})"), "job"},
      {"a scratch's options, which count with the default ram=1G", 4096 - 7, "POST /scratch",
       with(R"({"set": "cn1", "job": "1", "uid": 1000, "dry_run": true, "spec": "in=/*"})",
            [](auto size) { return letters(size - 4); }),
       "4096"},
      {"a webhook's name", 64, "POST /webhooks",
       with(R"({"name": "*", "url": "http://127.0.0.1:9/", "topics": "none"})"), "64"},
      {"a member's name", 64, "POST /cluster/invite", with(R"({"name": "*", "role": "worker"})"),
       "64"},
      {"an invitation's days", 30, "POST /cluster/invite",
       with(R"({"name": "w", "role": "worker", "valid": "*d"})", number), "30"},
      {"a group's name", 100, check_csv, with("xname,groups\nx1c0s0b0n0,*\n"), "100"},
      {"a host name", 253, check_csv, with("xname,name\nx1c0s0b0n0,*\n"), "name"},
      {"a sheet's columns", 16'384, check_csv,
       with("xname\nx1c0s0b0n0*\n", [](auto size) { return repeated(",", size - 1); }), "16384"}};
  for (const auto& one : limits) {
    const auto taken = call(one.route, one.body(one.most));
    BOOST_TEST(taken.status == 200U, one.what << ", at the limit: " << taken.body.substr(0, 300));
    check_refusal(one, call(one.route, one.body(one.most + 1)));
  }
}

BOOST_AUTO_TEST_CASE(a_count_is_reached_and_not_passed) {
  muster("queue pause");
  const std::vector<limit> limits{
      {"holds of a node", 64, "POST /health/down",
       with(R"({"set": "cn1", "reason": "r", "owner": "o*"})", number), "64 holds"},
      {"webhooks", 32, "POST /webhooks",
       with(R"({"name": "w*", "url": "http://127.0.0.1:9/", "topics": "none"})", number),
       "32 webhooks"},
      {"requests of a node", 32, "POST /queue",
       with(R"({"set": "cn2", "actions": "*reboot"})",
            [](auto size) { return repeated("halt,", size); }),
       "32 requests"}};
  for (const auto& one : limits) {
    for (std::size_t count = 0; count < one.most; ++count)
      BOOST_REQUIRE_EQUAL(call(one.route, one.body(count)).status, 200U);
    check_refusal(one, call(one.route, one.body(one.most)));
  }
}

BOOST_AUTO_TEST_CASE(a_short_text_that_stands_for_too_much_is_refused) {
  const std::vector<limit> limits{
      {"JSON's depth", 64, "POST /plan/add",
       with(R"({"row": *})", [](auto size) { return repeated("[", size) + repeated("]", size); }),
       "JSON"},
      {"names in a set", 4'000'000, "POST /locks", with(R"({"set": "cn[1-*]"})", number),
       "4000000"},
      {"numbers in a set", 1 << 22, "POST /locks",
       with(R"({"set": "cn[1-*/2]"})", [](auto size) { return number(2 * size); }), "4194304"},
      {"a name in a set", 1024, "POST /locks", with(R"({"set": "*"})"), "1024"},
      {"a plan's locations", 1'000'000, "POST /plan/check?format=toml",
       with("[[nodes]]\nxname = 'x1c0s0b0n[1-*]'", number), "1000000"},
      {"a key's parts", 256, "POST /plan/check?format=toml",
       with("a* = 1", [](auto size) { return repeated(".a", size); }), "256"}};
  for (const auto& one : limits)
    check_refusal(one, call(one.route, one.body(one.most + 1)));
  BOOST_TEST(client.call("GET", "/nodes?set=" + letters(64 << 10)).value().status == 431U);
  const auto big = dir.write("big.conf", repeated("#\n", mib / 2) + "\n");
  BOOST_TEST(run({"musterd", "--check-config", "--config", big}).errors.contains("big.conf"));
  BOOST_TEST(attempt("health lint " + big).status != 0);
}

BOOST_AUTO_TEST_CASE(slow_and_idle_clients_give_way) {
  prepare_for_sockets();
  const auto api = client.hub["url"].text().substr(std::string_view{"http://"}.size());
  std::deque<descriptor> crowd;
  check_level([&] {
    // The hub keeps 4,096.
    for (int count = 0; count < 4500; ++count) {
      const auto& socket = crowd.emplace_back(connect_to(api, SOCK_STREAM));
      if (count % 3 == 1)
        say(socket, "GET /api/v1/nodes HTTP/1.1\r\nHost: x\r\nX-Slow: " + letters(1000));
      if (count % 3 == 2)
        say(socket, "PUT /api/v1/plan HTTP/1.1\r\nHost: x\r\nContent-Length: 200000000\r\n\r\nx");
      if (crowd.size() > 5000)
        crowd.pop_front();
    }
  });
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
  muster("plan import --force --yes " +
         dir.write("big.toml",
                   "[[nodes]]\nxname = 'x[1-25]c[0-7]s[0-4]b0n[0-1]'\nname = 'cn[1-2000]'"));
  const auto stream = parse_json(call("GET /events/stream", "").body).value();
  zmq::context_t context;
  zmq::socket_t socket{context, zmq::socket_type::sub};
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::rcvhwm, 1);
  socket.set(zmq::sockopt::rcvbuf, 4096);
  socket.set(zmq::sockopt::rcvtimeo, 60'000);
  socket.set(zmq::sockopt::curve_serverkey, stream["server_key"].text());
  socket.set(zmq::sockopt::curve_publickey, stream["public_key"].text());
  socket.set(zmq::sockopt::curve_secretkey, stream["secret_key"].text());
  socket.set(zmq::sockopt::subscribe, "");
  socket.connect(stream["publish"].text());
  zmq::message_t heartbeat;
  BOOST_REQUIRE(socket.recv(heartbeat));
  std::size_t round = 0;
  // Each wear is 50,000 events of 400 bytes. The first fills the store's tables in memory, whose
  // flushes then move the figure by up to their size.
  check_level(
      [&] {
        for (int count = 0; count < 25; ++count)
          BOOST_REQUIRE_EQUAL(call("POST /health/down",
                                   with(R"({"set": "@all", "reason": "*"})")(200 + ++round % 2))
                                  .status,
                              200U);
      },
      80 * mib);
}

BOOST_AUTO_TEST_SUITE_END()
