// The client against a scripted controller on loopback.
#include "runtime/redfish/client.hpp"

#include <arpa/inet.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <set>
#include <thread>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "runtime/http/fetch.hpp"
#include "runtime/http/server.hpp"
#include "runtime/redfish/turns.hpp"
#include "tests/redfish/machine.hpp"
#include "tests/support/scratch_dir.hpp"

using namespace muster;
using namespace muster::redfish;
using namespace muster::test;
using namespace std::chrono_literals;

namespace {

template <class T>
std::expected<T, failure> await(const std::function<void(callback<T>)>& call) {
  const auto answer = std::make_shared<std::promise<std::expected<T, failure>>>();
  call([answer](std::expected<T, failure> done) { answer->set_value(std::move(done)); });
  return answer->get_future().get();
}

template <class T>
std::string fault_of(const std::expected<T, failure>& outcome) {
  return outcome ? "none"
                 : fmt::format("{}: {}", name_of(outcome.error().kind), outcome.error().reason);
}

/// Its members are shared with the server's thread only while a test waits for a call.
struct scripted : machine {
  bool basic = true;
  bool challenges = true;
  /// The status of a request for a session; 401 if it is to be treated as any other request.
  unsigned session_status = 201;
  std::string password = "secret";
  std::set<std::string> tokens;
  int refused = 0;
  int connections = 0;
  bool dead = false;
  std::vector<std::string> log;
  /// Sees each authorised request, and may answer it or keep the responder.
  std::function<bool(http_request&, const http::responder&)> intercept;
  std::vector<http::responder> kept;

  http::tls_identity identity = http::make_self_signed("127.0.0.1");
  std::unique_ptr<http::server> server =
      http::server::start(
          {.tls = identity,
           .greet =
               [this](const std::string&) {
                 return http::welcome{dead ? http::welcome::action::reset
                                           : http::welcome::action::serve};
               },
           .handle = [this](http_request request,
                            const http::responder& reply) { handle(request, reply); }})
          .value();
  target to{fmt::format("https://127.0.0.1:{}", server->port()),
            *http::pin_of(identity),
            {{"root", "secret"}}};
  std::optional<client> caller{options{.retry_pause = 1ms}};

  void handle(http_request& request, const http::responder& reply) {
    connections += request.number_on_connection == 1 ? 1 : 0;
    log.push_back(request.method + " " + request.path);
    const bool by_basic =
        basic && request.headers["authorization"] == http::basic_authorization("root", password);
    if (request.method == "POST" && request.path.ends_with("Sessions") &&
        (session_status != 401 || by_basic))
      return reply(open_session(request));
    if (request.path != "/redfish/v1/" && !by_basic &&
        !tokens.contains(request.headers["x-auth-token"])) {
      refused += request.headers["authorization"].empty() ? 0 : 1;
      return reply(
          {.status = 401, .headers = {{"WWW-Authenticate", challenges ? "Basic" : "Token"}}});
    }
    if (request.method == "DELETE" &&
        request.path == "/redfish/v1/Sessions/" + request.headers["x-auth-token"])
      tokens.erase(request.headers["x-auth-token"]);
    if (intercept && intercept(request, reply))
      return;
    const auto body = find(request.path);
    reply({.status = body.is_null() ? 404U : 200U, .body = to_json(body)});
  }

  http_reply open_session(const http_request& request) {
    if (session_status != 201)
      return {.status = session_status == 401 ? 405 : session_status};
    if (parse_json(request.body).value()["Password"].text() != password) {
      ++refused;
      return {.status = 401};
    }
    const auto token = *tokens.insert(std::to_string(log.size())).first;
    return {.status = 201,
            .headers = {{"X-Auth-Token", token},
                        {"Location", "https://own-name.test/redfish/v1/Sessions/" + token}}};
  }

  /// Answers so many requests for a resource with `reply`.
  void fails(const std::string& end, int times, const http_reply& reply) {
    intercept = [=](const http_request& request, const http::responder& respond) mutable {
      if (!request.path.ends_with(end) || times-- <= 0)
        return false;
      respond(reply);
      return true;
    };
  }

  std::expected<observation, failure> walk() {
    return await<observation>([&](auto done) { caller->walk(to, std::move(done)); });
  }
  std::expected<certificate, failure> contact() {
    return await<certificate>([&](auto done) { caller->contact(to, std::move(done)); });
  }
  std::string dimms() { return parts_of(walk().value().nodes.at(0).contents, part_kind::dimm); }
  std::ptrdiff_t count(std::string_view end) const {
    return std::ranges::count_if(log, [&](const std::string& line) { return line.ends_with(end); });
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(client_test, scripted)

BOOST_AUTO_TEST_CASE(contact_walk_and_poll_share_one_connection_and_leave_no_session) {
  BOOST_TEST(contact().value().pin == to.pin);
  const auto seen = walk().value();
  BOOST_TEST(seen.login.value() == 0U);
  BOOST_TEST(tokens.empty());
  amend("Systems/S", "{'PowerState': 'Off', 'Status': {'Health': 'Critical'}}");
  log.clear();
  const auto polled = await<observation>([&](auto done) {
                        caller->poll(to, seen.poll_sources, std::move(done));
                      }).value();
  BOOST_TEST(name_of(polled.nodes.at(0).power) == "Off");
  BOOST_TEST(name_of(polled.nodes[0].health) == "Alert");
  BOOST_TEST(polled.nodes[0].serial == "N1");
  BOOST_TEST(join(log, ", ") == "GET /redfish/v1/Systems/S");
  BOOST_TEST(connections == 1);
}

BOOST_AUTO_TEST_CASE(nothing_is_sent_to_a_peer_with_another_key_or_without_a_pin) {
  to.pin = std::string(64, 'a');
  BOOST_TEST(fault_of(walk()) == "certificate: the certificate's key is not the pinned one");
  to.pin.clear();
  BOOST_TEST(fault_of(walk()) == "certificate: no certificate is pinned");
  BOOST_TEST(log.empty());
}

BOOST_AUTO_TEST_CASE(contact_says_whether_the_sites_authority_signed_the_certificate) {
  const scratch_dir dir;
  caller.emplace(options{.ca_file = dir.write("ours", identity.certificate)});
  BOOST_TEST(contact().value().signed_by_ca);
  caller.emplace(
      options{.ca_file = dir.write("other", http::make_self_signed("127.0.0.1").certificate)});
  BOOST_TEST(!contact().value().signed_by_ca);
  caller.emplace(options{.ca_file = dir / "missing"});
  BOOST_TEST(fault_of(contact()).starts_with("certificate: cannot read"));
}

BOOST_AUTO_TEST_CASE(each_wrong_login_is_refused_once_however_the_controller_takes_logins) {
  const std::vector<std::tuple<bool, bool, unsigned>> habits{{true, true, 201},
                                                             {false, false, 201},
                                                             {true, false, 404},
                                                             {true, true, 501},
                                                             {true, true, 401}};
  for (const auto& habit : habits) {
    std::tie(basic, challenges, session_status) = habit;
    caller.emplace(options{});
    to.logins = {{"root", "wrong"}, {"root", "secret"}};
    for (int call = 0; call < 2; ++call) {
      BOOST_TEST(walk().value().login.value() == 1U);
      BOOST_TEST(std::exchange(refused, 0) == 1);
    }
    to.logins = {{"root", "wrong"}, {"root", "worse"}};
    BOOST_TEST(fault_of(walk()) == "login: the login was refused: HTTP 401");
    BOOST_TEST(std::exchange(refused, 0) == 2);
    BOOST_TEST(tokens.empty());
  }
  to.logins.clear();
  BOOST_TEST(fault_of(walk()) == "login: a login is needed: HTTP 401");
}

BOOST_AUTO_TEST_CASE(a_controller_that_offers_basic_and_takes_only_sessions_is_found_out_once) {
  basic = false;
  BOOST_TEST(dimms() == "d0=D1 d1=D2");
  BOOST_TEST(dimms() == "d0=D1 d1=D2");
  BOOST_TEST(refused == 1);
  BOOST_TEST(tokens.empty());
}

BOOST_AUTO_TEST_CASE(one_forbidden_resource_is_a_problem_and_an_expired_session_is_renewed) {
  basic = challenges = false;
  for (const unsigned status : {401U, 403U}) {
    fails("DIMM1", 9, {.status = status});
    BOOST_TEST(walk().value().problems.at(0) ==
               fmt::format("/redfish/v1/Systems/S/Memory/DIMM1: HTTP {}", status));
  }
  intercept = [&](const http_request& request, const http::responder&) {
    if (request.path.ends_with("Memory"))
      tokens.clear();
    return false;
  };
  BOOST_TEST(dimms() == "d0=D1 d1=D2");
  BOOST_TEST(tokens.empty());
}

BOOST_AUTO_TEST_CASE(passing_errors_are_retried_and_lasting_ones_are_not) {
  fails("DIMM1", 4,
        {.status = 400, .body = to_json(json("{'error': {'code': 'IDRAC.2.8.SYS518'}}"))});
  BOOST_TEST(dimms() == "d0=D1 d1=D2");
  log.clear();
  fails("DIMM1", 9, {.status = 404});
  BOOST_TEST(dimms() == "d1=D2");
  BOOST_TEST(count("DIMM1") == 1);
  fails("DIMM1", 99, {.status = 503});
  BOOST_TEST(dimms() == "d1=D2");
  BOOST_TEST(count("DIMM1") == 6);
}

BOOST_AUTO_TEST_CASE(a_redirect_is_taken_only_to_add_a_slash) {
  scripted other;
  fails("DIMM1", 9,
        {.status = 307,
         .headers = {{"Location", other.to.origin + "/redfish/v1/Systems/S/Memory/DIMM1"}}});
  BOOST_TEST(
      walk().value().problems.at(0).ends_with("HTTP 307, a redirect, which is not followed"));
  BOOST_TEST(other.connections == 0);
  fails("DIMM1", 9,
        {.status = 308, .headers = {{"Location", "/redfish/v1/Systems/S/Memory/DIMM1/"}}});
  BOOST_TEST(dimms() == "d0=D1 d1=D2");
}

BOOST_AUTO_TEST_CASE(a_huge_deep_or_hanging_resource_costs_only_itself) {
  fails("DIMM1", 9, {.body = std::string(5 << 20, ' ')});
  BOOST_TEST(walk().value().problems.at(0).ends_with("DIMM1: the reply is too large"));
  fails("DIMM1", 9, {.body = std::string(100000, '[')});
  BOOST_TEST(dimms() == "d1=D2");
  intercept = [&](const http_request& request, const http::responder& reply) {
    kept.push_back(reply);
    return request.path.ends_with("DIMM1");
  };
  caller.emplace(options{.request_timeout = 2s});
  const auto seen = walk().value();
  BOOST_TEST(seen.problems.at(0).ends_with("DIMM1: no answer in time"));
  BOOST_TEST(parts_of(seen.nodes.at(0).contents, part_kind::dimm) == "d1=D2");
}

BOOST_AUTO_TEST_CASE(an_endless_reply_is_cut_off) {
  const int listener = ::socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  BOOST_REQUIRE(::bind(listener, reinterpret_cast<sockaddr*>(&address), size) == 0);
  ::listen(listener, 1);
  ::getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size);
  const std::jthread talker{[listener] {
    const int peer = ::accept(listener, nullptr, nullptr);
    std::string bytes = "HTTP/1.0 200 OK\r\n\r\n[";
    while (::send(peer, bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0)
      bytes.assign(65536, ' ');
    ::close(peer);
    ::close(listener);
  }};
  to.origin = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  BOOST_TEST(fault_of(walk()) == "bad_reply: /redfish/v1: the reply is too large");
}

BOOST_AUTO_TEST_CASE(a_controller_that_dies_during_a_walk_or_before_it_is_unreachable) {
  intercept = [&](const http_request& request, const http::responder&) {
    dead = request.path.ends_with("Memory");
    return false;
  };
  BOOST_TEST(fault_of(walk()).starts_with("unreachable: "));
  server.reset();
  BOOST_TEST(fault_of(walk()) == "unreachable: connection refused");
}

BOOST_AUTO_TEST_CASE(a_client_that_is_destroyed_during_a_walk_logs_out_and_does_not_answer) {
  std::promise<void> reached;
  intercept = [&](const http_request& request, const http::responder& reply) {
    if (!request.path.ends_with("DIMM1"))
      return false;
    kept.push_back(reply);
    reached.set_value();
    return true;
  };
  std::atomic<bool> answered = false;
  caller->walk(to, [&](const auto&) { answered = true; });
  reached.get_future().wait();
  BOOST_TEST(tokens.size() == 1U);
  caller.reset();
  BOOST_TEST(tokens.empty());
  BOOST_TEST(!answered);
}

BOOST_AUTO_TEST_CASE(subscribing_replaces_ours_keeps_others_and_adds_event_types_if_it_must) {
  fill("Events/Subscriptions", {{"1", "{'Context': 'monitor', 'Destination': 'https://a.test'}"},
                                {"2", "{'Context': 'muster', 'Destination': 'https://old.test'}"}});
  value created;
  intercept = [&](http_request& request, const http::responder& reply) {
    if (request.method != "POST")
      return false;
    created = parse_json(request.body).value();
    const bool good = created["EventTypes"].is_array() &&
                      request.headers["odata-version"] == "4.0" &&
                      request.headers["content-type"] == "application/json";
    reply({.status = good ? 201U : 400U});
    return true;
  };
  BOOST_TEST(fault_of(await<void>([&](auto done) {
               caller->subscribe(to, "/redfish/v1/Events", "https://hub.test/e", std::move(done));
             })) == "none");
  BOOST_TEST(created["Destination"].text() == "https://hub.test/e");
  BOOST_TEST(count("DELETE /redfish/v1/Events/Subscriptions/1") == 0);
  BOOST_TEST(count("DELETE /redfish/v1/Events/Subscriptions/2") == 1);
}

BOOST_AUTO_TEST_CASE(a_password_change_finds_the_tag_that_works_and_is_confirmed_by_a_login) {
  amend("", "{'AccountService': <Users>}");
  fill("Users/Accounts", {{"1", "{'UserName': 'other'}"},
                          {"2", R"({'UserName': 'root', '@odata.etag': 'W/\"7-gzip\"'})"}});
  bool obeys = false;
  intercept = [&](http_request& request, const http::responder& reply) {
    if (request.method != "PATCH")
      return false;
    const bool good = request.path.ends_with("/2") && request.headers["if-match"] == R"("7")";
    if (good && obeys)
      password = parse_json(request.body).value()["Password"].text();
    reply({.status = good ? 204U : 412U});
    return true;
  };
  const auto change = [&] {
    return fault_of(await<void>(
        [&](auto done) { caller->set_password(to, {"root", "new"}, std::move(done)); }));
  };
  BOOST_TEST(change().starts_with("login: "));
  obeys = true;
  BOOST_TEST(change() == "none");
  BOOST_TEST(password == "new");
  log.clear();
  BOOST_TEST(change() == "none");
  BOOST_TEST(count("PATCH /redfish/v1/Users/Accounts/2") == 0);
  BOOST_TEST(tokens.empty());
}

BOOST_AUTO_TEST_CASE(urgent_calls_and_follow_ups_go_first_and_the_dead_hold_no_seat) {
  using enum turns::rank;
  const turns::time_point start{1h};
  turns queue{1};
  queue.add(1, ordinary);
  queue.add(2, presumed_dead);
  queue.add(3, follow_up);
  queue.add(4, urgent);
  BOOST_TEST(queue.next(start).value() == 4U);
  BOOST_TEST(queue.next(start).value() == 2U);
  BOOST_TEST(!queue.next(start));
  queue.release_stalled(start + 1s);
  BOOST_TEST(queue.next(start + 1s).value() == 3U);
  queue.heard(3, start + 1s);
  queue.release_stalled(start + 9s);
  BOOST_TEST(!queue.next(start + 9s));
  queue.finished(3);
  BOOST_TEST(queue.next(start + 9s).value() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
