// The server, against our own client and against raw bytes.
#include "runtime/http/server.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <future>

#include <boost/test/unit_test.hpp>

#include "runtime/http/engine.hpp"
#include "runtime/http/fetch.hpp"
#include "tests/support/scratch_dir.hpp"

using namespace muster;
using namespace muster::http;
using namespace std::chrono_literals;

namespace {

class raw_peer {
 public:
  explicit raw_peer(std::uint16_t port) {
    const timeval patience{.tv_sec = 20};
    ::setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in to{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    BOOST_REQUIRE(::connect(socket_, reinterpret_cast<const sockaddr*>(&to), sizeof to) == 0);
  }
  ~raw_peer() { ::close(socket_); }

  raw_peer& say(std::string_view bytes) {
    ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    return *this;
  }

  /// Reads until `end` has come, or else until the server closes.
  std::string hear(std::string_view end = "never") const {
    std::string heard;
    for (char letter = 0; !heard.ends_with(end); heard += letter) {
      const auto size = ::recv(socket_, &letter, 1, 0);
      BOOST_REQUIRE(size >= 0 || errno != EAGAIN);
      if (size <= 0)
        break;
    }
    return heard;
  }

 private:
  int socket_ = ::socket(AF_INET, SOCK_STREAM, 0);
};

struct echo {
  std::atomic<int> handled = 0;
  server_options options{
      .max_body_bytes = 4 << 20, .handle = [this](http_request request, const responder& reply) {
        ++handled;
        reply(
            {.body = fmt::format("{} {} q={} #{} [{}]", request.method, request.path,
                                 request.query["q"], request.number_on_connection, request.body)});
      }};
  std::unique_ptr<server> running;

  std::string start() {
    running = server::start(options).value();
    return fmt::format("{}://127.0.0.1:{}", options.tls ? "https" : "http", running->port());
  }
  std::string reply_to(std::string_view bytes) const {
    return raw_peer{running->port()}.say(bytes).hear();
  }
};

outcome send_and_wait(engine& sender, const outgoing& request) {
  const auto answer = std::make_shared<std::promise<outcome>>();
  sender.post([&, answer] {
    sender.send(request, [answer](outcome done) { answer->set_value(std::move(done)); });
  });
  return answer->get_future().get();
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(server_test, echo)

BOOST_AUTO_TEST_CASE(a_request_arrives_with_its_query_decoded) {
  const auto url = start() + "/a%2Fb?q=" + percent_encode("n[1-3],@up &+%");
  BOOST_TEST(fetch({.method = "PUT", .url = url, .body = "x"})->body ==
             "PUT /a%2Fb q=n[1-3],@up &+% #1 [x]");
}

BOOST_AUTO_TEST_CASE(requests_sent_together_are_answered_in_order) {
  start();
  const auto heard = reply_to(
      "POST /1 HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"
      "HEAD /2 HTTP/1.1\r\n\r\nGET /3 HTTP/1.0\r\n\r\n");
  BOOST_TEST(heard.contains("POST /1 q= #1 [abc]HTTP/1.1 200"));
  BOOST_TEST(!heard.contains("HEAD /2"));
  BOOST_TEST(heard.ends_with("GET /3 q= #3 []"));
}

BOOST_AUTO_TEST_CASE(a_peer_that_expects_100_continue_gets_it_unless_it_is_screened_out) {
  options.screen = [](const http_request& request) {
    return request.path == "/shut" ? std::optional{http_reply{.status = 401}} : std::nullopt;
  };
  start();
  const std::string rest = " HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n";
  raw_peer peer{running->port()};
  BOOST_TEST(peer.say("PUT /open" + rest).hear("\r\n\r\n") == "HTTP/1.1 100 Continue\r\n\r\n");
  BOOST_TEST(peer.say("hi").hear("]").ends_with("[hi]"));
  BOOST_TEST(reply_to("PUT /shut" + rest).starts_with("HTTP/1.1 401"));
  BOOST_TEST(handled == 1);
}

BOOST_AUTO_TEST_CASE(oversized_and_malformed_requests_are_refused) {
  options.max_body_bytes = 10;
  const auto url = start();
  BOOST_TEST(fetch({.method = "PUT", .url = url, .body = std::string(10, 'x')})->status == 200U);
  BOOST_TEST(fetch({.method = "PUT", .url = url, .body = std::string(900000, 'x')})->status ==
             413U);
  BOOST_TEST(reply_to("PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nff\r\n")
                 .starts_with("HTTP/1.1 413"));
  std::string many = "GET / HTTP/1.1\r\n";
  while (many.size() < 100000)
    many += "Name: text\r\n";
  BOOST_TEST(reply_to(many + "\r\n").starts_with("HTTP/1.1 431"));
  BOOST_TEST(reply_to("\x16\x03\x01 hello\r\n\r\n").starts_with("HTTP/1.1 400"));
  BOOST_TEST(handled == 1);
}

BOOST_AUTO_TEST_CASE(idle_peers_make_room_for_new_ones_and_time_out) {
  options.max_connections = 2;
  options.timeout = 1s;
  const auto url = start();
  const raw_peer first{running->port()};
  const raw_peer second{running->port()};
  BOOST_TEST(fetch({.url = url})->status == 200U);
  BOOST_TEST(first.hear().empty());
  BOOST_TEST(second.hear().empty());
}

BOOST_AUTO_TEST_CASE(a_dropped_responder_answers_500_and_a_kept_one_outlives_the_server) {
  std::promise<responder> kept;
  options.handle = [&](const http_request& request, responder reply) {
    if (request.path == "/keep")
      kept.set_value(std::move(reply));
  };
  BOOST_TEST(fetch({.url = start()})->status == 500U);
  raw_peer peer{running->port()};
  peer.say("GET /keep HTTP/1.1\r\n\r\n");
  const auto reply = kept.get_future().get();
  running.reset();
  reply({});
  BOOST_TEST(peer.hear().empty());
}

BOOST_AUTO_TEST_CASE(https_is_verified_by_pin_or_by_authority_before_anything_is_sent) {
  options.tls = make_self_signed("127.0.0.1");
  const auto url = start();
  const auto other = make_self_signed("127.0.0.1");
  const test::scratch_dir dir;
  BOOST_TEST(!fetch({.url = url}));
  BOOST_TEST(!fetch({.url = url, .ca_file = dir.write("other", other.certificate)}));
  BOOST_TEST(fetch({.url = url, .pin = *pin_of(other)}).error().message ==
             url + ": the certificate's key is not the pinned one");
  BOOST_TEST(handled == 0);

  BOOST_CHECK(fetch({.url = url, .ca_file = dir.write("own", options.tls->certificate)}));
  const std::string large(3 << 20, 'x');
  const auto echoed =
      fetch({.method = "PUT", .url = url, .body = large, .pin = *pin_of(*options.tls)});
  BOOST_CHECK(echoed.value().body == "PUT / q= #1 [" + large + "]");
}

BOOST_AUTO_TEST_CASE(a_server_that_cannot_start_says_why) {
  start();
  options.port = running->port();
  BOOST_TEST(server::start(options).error().message.contains("in use"));
  options.tls = {make_self_signed("a").certificate, make_self_signed("b").key};
  BOOST_TEST(server::start(options).error().message ==
             "the TLS key does not belong to the certificate");
}

BOOST_AUTO_TEST_CASE(the_engine_reuses_a_connection_once_its_key_is_pinned) {
  options.tls = make_self_signed("localhost");
  const auto url = start();
  const test::scratch_dir dir;
  engine sender{4};
  const auto first = send_and_wait(
      sender, {.url = url,
               .peer = trust::anyone,
               .ask = authority::load(dir.write("ca", options.tls->certificate)).value()});
  BOOST_TEST(first.value().pin == *pin_of(*options.tls));
  BOOST_TEST(!first->vouched_for, "the certificate names another host");
  BOOST_TEST(send_and_wait(sender, {.url = url, .pin = first->pin})->reply.body ==
             "GET / q= #2 []");
  BOOST_CHECK(send_and_wait(sender, {.url = url}).error().what ==
              transport_fault::cause::untrusted);
  BOOST_TEST(handled == 2);
}

BOOST_AUTO_TEST_CASE(the_client_ignores_proxies_redirects_and_other_protocols) {
  options.handle = [](const http_request&, const responder& reply) {
    reply({.status = 302, .headers = {{"Location", "/elsewhere\r\nInjected: yes"}}});
  };
  const auto url = start();
  echo proxy;
  ::setenv("http_proxy", proxy.start().c_str(), 1);
  const auto reply = fetch({.url = url}).value();
  ::unsetenv("http_proxy");
  BOOST_TEST(reply.status == 302U);
  BOOST_TEST(header_of(reply, "injected").empty());
  BOOST_TEST(proxy.handled == 0);
  const test::scratch_dir dir;
  BOOST_TEST(!fetch({.url = "file://" + dir.write("local", "text")}));
}

BOOST_AUTO_TEST_SUITE_END()
