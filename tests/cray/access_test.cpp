// Who may ask: tokens, JWTs and strangers.
#include <cjose/cjose.h>
#include <boost/test/unit_test.hpp>

#include "actors/cray/rules/routes.hpp"
#include "storage/store.hpp"
#include "tests/cray/cray_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

class issuer {
 public:
  issuer(std::string id, cjose_jwk_t* key) : id_{std::move(id)}, key_{key, cjose_jwk_release} {}

  std::string jwks() const {
    const std::unique_ptr<char, void (*)(void*)> text{cjose_jwk_to_json(key_.get(), false, nullptr),
                                                      std::free};
    return to_json(
        value::object{{"keys", value::array(1, parse_json(text.get()).value().set("kid", id_))}});
  }

  std::string sign(const char* algorithm, const value& claims) const {
    const std::shared_ptr<cjose_header_t> header{cjose_header_new(nullptr), cjose_header_release};
    cjose_header_set(header.get(), "alg", algorithm, nullptr);
    cjose_header_set(header.get(), "kid", id_.c_str(), nullptr);
    const auto text = to_json(claims);
    const std::shared_ptr<cjose_jws_t> token{
        cjose_jws_sign(key_.get(), header.get(), reinterpret_cast<const std::uint8_t*>(text.data()),
                       text.size(), nullptr),
        cjose_jws_release};
    const char* compact = nullptr;
    BOOST_REQUIRE(cjose_jws_export(token.get(), &compact, nullptr));
    return compact;
  }

 private:
  std::string id_;
  std::shared_ptr<cjose_jwk_t> key_;
};

issuer elliptic(const std::string& id) {
  return {id, cjose_jwk_create_EC_random(CJOSE_JWK_EC_P_256, nullptr)};
}

value claims_for(const std::string& site_role, int seconds_left = 3600) {
  const auto now =
      std::chrono::floor<std::chrono::seconds>(storage::wall_clock()).time_since_epoch().count();
  return value::object{{"iss", "keycloak"},
                       {"aud", words{"other", "shasta"}},
                       {"sub", "ada"},
                       {"exp", now + seconds_left},
                       {"realm_access", value::object{{"roles", words{site_role}}}}};
}

const std::string mapping =
    "issuer = 'keycloak'\naudience = 'shasta'\noperators = ['ops']\nviewers = ['user']\n";
constexpr std::string_view turn_on = "PATCH State/Components/x1c0s0b0n0/StateData";

}  // namespace

BOOST_AUTO_TEST_SUITE(access_test)

BOOST_FIXTURE_TEST_CASE(every_route_needs_its_role_under_every_prefix, cray_room) {
  start_hub();
  words tokens;
  for (const auto rights : names_of(role{}))
    tokens.push_back(json(fmt::format("token create {0} --role {0}", rights))["token"].text());
  for (const auto& route : cray::all_routes()) {
    for (const auto& base : cray::base_paths) {
      if (base.of != route.of)
        continue;
      auto request = fmt::format("{} {}{}", route.method, base.path, route.path);
      std::ranges::replace(request, '*', '0');
      BOOST_TEST_CONTEXT(request) {
        BOOST_TEST(
            (route.needs > role::viewer || !std::holds_alternative<cray::decision>(route.handler)));
        BOOST_TEST(ask_as("", request).status == 401U);
        for (std::size_t rights = 0; rights < tokens.size(); ++rights) {
          const auto answer = ask_as(tokens[rights], request);
          BOOST_TEST((answer.status == 403) == (rights < static_cast<std::size_t>(route.needs)));
          BOOST_TEST((answer.status < 300 || answer.body["status"] == answer.status), answer.text);
          BOOST_TEST(answer.status < 500U);
        }
      }
    }
  }
  BOOST_TEST(ask("PUT State/Components").text == "404 page not found\n");
  muster("token revoke viewer");
  BOOST_TEST(ask_as(tokens[0], "GET State/Components").status == 401U);
}

BOOST_FIXTURE_TEST_CASE(anonymous_reads_are_an_option_and_allow_nothing_else, cray_room) {
  start_with_nodes("[cray]\nanonymous_reads = true\n");
  BOOST_TEST(ask_as("", "GET State/Components/x1c0s0b0n0").status == 200U);
  BOOST_TEST(ask_as("", "POST State/Components/Query", "{}").status == 200U);
  BOOST_TEST(ask_as("guess", "GET State/Components").status == 401U);
  BOOST_TEST(ask_as("", turn_on, "{'State': 'On'}").status == 401U);
  BOOST_TEST(ask_as("", "GET Subscriptions/SCN").status == 401U);
  BOOST_TEST(ask_as("", "GET /api/v1/nodes").status == 401U);
}

BOOST_FIXTURE_TEST_CASE(a_viewer_gets_no_cloud_init_data, cray_room) {
  start_with_nodes("[cray]\nanonymous_reads = true\n");
  must("PUT /boot/v1/bootparameters",
       "{'nids': [1], 'kernel': 'http://127.0.0.1/k', 'cloud-init': {'user-data': {'key': "
       "'Hush'}}}");
  for (const std::string path : {"GET /boot/v1/bootparameters", "GET /boot/v1/dumpstate"}) {
    BOOST_TEST(ask(path).text.contains("Hush"));
    const auto viewed = ask_as("", path).text;
    BOOST_TEST((viewed.contains("127.0.0.1/k") && !viewed.contains("Hush")), viewed);
  }
  BOOST_TEST(!muster("events --json").contains("Hush"));
}

BOOST_FIXTURE_TEST_CASE(a_jwt_gets_the_role_that_its_claims_map_to, cray_room) {
  const issuer site{"one", cjose_jwk_create_RSA_random(2048, nullptr, 0, nullptr)};
  dir.write("keys.json", "\xef\xbb\xbf" + site.jwks() + "\r\n");
  start_with_nodes("[cray]\njwks = 'keys.json'\n" + mapping);
  const auto turning_on = [&](const std::string& token) {
    return ask_as(token, turn_on, "{'State': 'On'}").status;
  };
  const auto good = site.sign("RS256", claims_for("ops"));
  BOOST_TEST(turning_on(good) == 204U);
  BOOST_TEST(events().back()["by"].text() == "jwt:ada");
  BOOST_TEST(ask_as(good, "DELETE State/Components").status == 403U);
  BOOST_TEST(ask_as(site.sign("PS256", claims_for("user")), "GET groups").status == 200U);
  const auto viewer = site.sign("RS256", claims_for("user"));
  BOOST_TEST(turning_on(viewer) == 403U);
  BOOST_TEST(ask_as(site.sign("RS256", claims_for("cook")), "GET groups").status == 403U);

  const auto pieces = split(good, '.');
  const issuer shared_secret{"one", cjose_jwk_create_oct_random(256, nullptr)};
  for (const auto& bad : {site.sign("RS256", claims_for("ops", -60)),
                          site.sign("RS256", claims_for("ops").set("exp", {})),
                          site.sign("RS256", claims_for("ops").set("nbf", 9'000'000'000)),
                          site.sign("RS256", claims_for("ops").set("iss", "other")),
                          site.sign("RS256", claims_for("ops").set("aud", "other")),
                          elliptic("one").sign("ES256", claims_for("ops")),
                          shared_secret.sign("HS256", claims_for("ops")),
                          fmt::format("{}.{}.{}", pieces[0], pieces[1], split(viewer, '.')[2]),
                          fmt::format("eyJhbGciOiJub25lIn0.{}.", pieces[1]), std::string{".."},
                          std::string{"e30.e30.e30"}})
    BOOST_TEST(turning_on(bad) == 401U, bad);
}

BOOST_FIXTURE_TEST_CASE(the_keys_follow_their_provider, cray_room) {
  listener provider;
  provider.answer_with(500);
  start_hub(fmt::format("[cray]\njwks = '{}'\n{}", provider.url(), mapping));
  const auto reading = [&](const issuer& by) {
    return ask_as(by.sign("ES256", claims_for("user")), "GET groups").status;
  };
  const auto first = elliptic("one");
  const auto second = elliptic("two");
  BOOST_TEST(reading(first) == 503U);
  provider.answer_with(200, first.jwks());
  wait_until("the first key is known", [&] { return reading(first) == 200; });
  const auto remembered = first.sign("ES256", claims_for("user"));
  BOOST_TEST(ask_as(remembered, "GET groups").status == 200U);
  provider.answer_with(200, second.jwks());
  wait_until("the second key is known", [&] { return reading(second) == 200; });
  wait_until("the first is not", [&] { return ask_as(remembered, "GET groups").status == 401; });
}

BOOST_AUTO_TEST_SUITE_END()
