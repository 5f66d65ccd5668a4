#include <set>

#include <boost/test/unit_test.hpp>
#include <zmq.hpp>

#include "actors/root/hub.hpp"
#include "messages/codec.hpp"
#include "runtime/http/fetch.hpp"
#include "tests/end_to_end/real_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

/// A hub in this process, so that its route table can be read.
struct fixture : real_room {
  explicit fixture(settings config = {}) {
    config.api_listen.port = 0;
    own = muster::hub::start(dir / "hub", config).value();
  }

  http_reply call(std::string_view method, std::string_view path, const std::string& token,
                  const std::string& body = "") {
    return http::fetch(
               {.method = std::string{method},
                .url = fmt::format("{}{}{}", client_info()["url"].text(), api_root, path),
                .body = body,
                .headers = token.empty() ? words{} : words{"Authorization: Bearer " + token}})
        .value();
  }

  std::string token_for(const std::string& rights) {
    return json("token create " + rights + " --role " + rights)["token"].text();
  }

  std::unique_ptr<muster::hub> own;
};

std::string signature(std::string_view method, std::string_view path, std::string_view rights,
                      const std::set<std::string>& parameters) {
  return fmt::format("{} {} {} {}", to_lower(method), path, rights,
                     join({parameters.begin(), parameters.end()}, ","));
}

const value& resolved(const value& document, const value& entry) {
  const auto* found = entry["$ref"].is_text() ? &document : &entry;
  for (const auto step : split(entry["$ref"].text(), '/'))
    if (!step.empty() && step != "#")
      found = &(*found)[step];
  return *found;
}

/// Required names end in "!".
std::set<std::string> parameters_in(const value& document, const value& operation) {
  std::set<std::string> names;
  for (const auto& listed : operation["parameters"].items()) {
    const auto& parameter = resolved(document, listed);
    names.insert(parameter["name"].text() + (parameter["required"].boolean() ? "!" : ""));
  }
  const auto& body = resolved(
      document,
      resolved(document, operation["requestBody"])["content"]["application/json"]["schema"]);
  for (const auto& property : body["properties"].members())
    names.insert(
        property.key +
        (std::ranges::count(body["required"].items(), value{property.key}) > 0 ? "!" : ""));
  return names;
}

struct replay_client {
  replay_client(const value& stream, const std::string& public_key, const std::string& secret_key) {
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::rcvtimeo, 60'000);
    socket.set(zmq::sockopt::curve_serverkey, stream["server_key"].text());
    socket.set(zmq::sockopt::curve_publickey, public_key);
    socket.set(zmq::sockopt::curve_secretkey, secret_key);
    BOOST_REQUIRE(zmq_socket_monitor(socket.handle(), "inproc://refusals",
                                     ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) == 0);
    refusals.set(zmq::sockopt::rcvtimeo, 60'000);
    refusals.connect("inproc://refusals");
    socket.connect(stream["replay"].text());
  }

  bool is_refused() {
    zmq::message_t event;
    return refusals.recv(event).has_value();
  }

  words ask(const std::string& request) {
    socket.send(zmq::buffer(request));
    words frames;
    for (zmq::message_t frame; socket.recv(frame);) {
      frames.push_back(frame.to_string());
      if (!frame.more())
        break;
    }
    return frames;
  }

  zmq::context_t context;
  zmq::socket_t socket{context, zmq::socket_type::dealer};
  zmq::socket_t refusals{context, zmq::socket_type::pair};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(api_test)

BOOST_FIXTURE_TEST_CASE(the_openapi_file_has_the_routes_roles_and_parameters_of_the_hub, fixture) {
  std::set<std::string> served;
  for (const auto& known : own->routes()) {
    std::set<std::string> names;
    for (const auto name : known.parameters)
      names.emplace(name.substr(0, name.find('?')));
    served.insert(signature(known.method, known.path, name_of(known.needs), names));
  }
  std::set<std::string> described;
  const auto document = parse_json(content_of(source_path("docs/openapi.json"))).value();
  for (const auto& [path, methods] : document["paths"].members())
    for (const auto& [method, operation] : methods.members())
      described.insert(
          signature(method, path, operation["x-role"].text(), parameters_in(document, operation)));
  BOOST_TEST(served == described, boost::test_tools::per_element());
}

BOOST_FIXTURE_TEST_CASE(every_route_needs_a_token_of_its_role, fixture) {
  const words tokens{token_for("viewer"), token_for("operator"), token_for("admin")};
  for (const auto& known : own->routes()) {
    BOOST_TEST_CONTEXT(known.method << " " << known.path) {
      BOOST_TEST((known.method == "GET" || known.needs != role::viewer ||
                  known.path.starts_with("/console/")));
      BOOST_TEST(call(known.method, known.path, "").status == 401U);
      BOOST_TEST(call(known.method, known.path, "guess").status == 401U);
      for (std::size_t rights = 0; rights < tokens.size(); ++rights)
        BOOST_TEST(
            call(known.method, fmt::format("{}?dryrun=true", known.path), tokens[rights]).status ==
            (rights < static_cast<std::size_t>(known.needs) ? 403U : 400U));
    }
  }
  BOOST_TEST(call("POST", "/rescan", tokens[1], "{").status == 400U);
  BOOST_TEST(call("POST", "/nodes", tokens[2]).status == 405U);
  const auto as_viewer =
      words{"MUSTER_URL=" + client_info()["url"].text(), "MUSTER_TOKEN=" + tokens[0]};
  BOOST_TEST(attempt("nodes", as_viewer).status == 0);
  muster("token revoke viewer");
  BOOST_TEST(attempt("nodes", as_viewer).errors.contains("revoked"));
  muster("token revoke admin");
  BOOST_TEST(attempt("token revoke local").errors.contains("last admin"));
}

BOOST_FIXTURE_TEST_CASE(a_plan_goes_in_and_out_over_plain_http_calls, fixture) {
  const auto token = client_info()["token"].text();
  BOOST_TEST(call("POST", "/plan/check", token, "name\ncn1\n").status == 400U);
  BOOST_TEST(call("PUT", "/plan?format=csv", token, "xname,name\nx1c0s1b0n0,cn1\n").status == 200U);
  BOOST_TEST(
      call("POST", "/plan/add", token, R"({"row": {"xname": "x1c0s1b0n0", "nid": 7}})").status ==
      200U);
  BOOST_TEST(call("GET", "/plan/export?format=csv", token).body.contains("x1c0s1b0n0,cn1,7"));
  BOOST_TEST(events().back()["by"].text() == "local");
}

BOOST_FIXTURE_TEST_CASE(only_the_keys_of_living_tokens_get_events, fixture) {
  const auto stream = parse_json(call("GET", "/events/stream", token_for("viewer")).body).value();
  replay_client member{stream, stream["public_key"].text(), stream["secret_key"].text()};
  const auto frames = member.ask(encode(value{value::object{{"since", events().size() - 1}}}));
  BOOST_REQUIRE(frames.size() == 3U);
  BOOST_TEST(frames[1] == "token.created.viewer.");
  BOOST_CHECK(decode<value>(frames[2]).value() == events().back());
  BOOST_TEST(decode<value>(member.ask("\xc1").at(0)).value()["error"].is_text());

  std::array<char, 41> public_key{};
  std::array<char, 41> secret_key{};
  BOOST_REQUIRE(zmq_curve_keypair(public_key.data(), secret_key.data()) == 0);
  BOOST_TEST(replay_client(stream, public_key.data(), secret_key.data()).is_refused());
  muster("token revoke viewer");
  BOOST_TEST(member.is_refused());
}

BOOST_AUTO_TEST_CASE(with_a_certificate_the_api_speaks_tls_and_the_client_checks_it) {
  const scratch_dir files;
  const auto identity = http::make_self_signed("hub");
  fixture secure{{.api_certificate = files.write("hub.crt", identity.certificate),
                  .api_key = files.write("hub.key", identity.key)}};
  const auto info = secure.client_info();
  BOOST_TEST(info["url"].text().starts_with("https://"));
  BOOST_TEST(secure.json("nodes").is_array());
  BOOST_TEST(secure
                 .attempt("nodes", {"MUSTER_URL=" + info["url"].text(),
                                    "MUSTER_TOKEN=" + info["token"].text()})
                 .status == 1);
}

BOOST_AUTO_TEST_SUITE_END()
