// `muster probe switch` against the real snmpd.
#include <cstdlib>

#include "tests/snmp/real_switch.hpp"

using namespace muster;
using namespace muster::snmp;
using namespace muster::test;

namespace {

const std::string one_mac = R"([{"mac":"02:00:00:00:00:01","port":"swp7","vlan":30}])"
                            "\n";
const user lab{.name = "lab", .auth_password = "first-secret", .privacy_password = "first-secret"};

struct secrets {
  std::string community;
  std::string password;
  std::string privacy_password;
};

struct finished {
  int status = 0;
  std::string output;
  std::string errors;
};

finished probe(const endpoint& where, const std::string& options, const secrets& known = {}) {
  const char* programs = std::getenv("MUSTER_BIN");
  BOOST_REQUIRE_MESSAGE(programs != nullptr, "MUSTER_BIN is not set; run this through ctest");
  const scratch_dir dir;
  launch what{
      .arguments = {std::string{programs} + "/muster", "probe", "switch", to_string(where)},
      .environment = {"MUSTER_COMMUNITY=" + known.community, "MUSTER_PASSWORD=" + known.password,
                      "MUSTER_PRIV_PASSWORD=" + known.privacy_password},
      .output = dir / "output",
      .errors = dir / "errors"};
  for (const auto word : split(options, ' '))
    what.arguments.emplace_back(word);
  const auto status = child::start(what).value()->wait(std::chrono::minutes{1});
  BOOST_REQUIRE(status.has_value());
  return {*status, content_of(what.output), content_of(what.errors)};
}

void expect_mac(const finished& ran) {
  BOOST_TEST(ran.status == 0);
  BOOST_TEST(ran.output == one_mac);
  BOOST_TEST(ran.errors == "");
}

void expect_error(const finished& ran, int status, const std::string& words) {
  BOOST_TEST(ran.status == status);
  BOOST_TEST(ran.output == "");
  BOOST_TEST(ran.errors.contains(words), ran.errors << " lacks: " << words);
  BOOST_TEST(!ran.errors.contains("secret"));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(probe_test)

BOOST_AUTO_TEST_CASE(a_dead_switch_is_a_failure) {
  const dead_switch dead;
  expect_error(probe(dead.address(), "--json --timeout 0.1"), 1, "no answer");
  expect_error(probe(dead.address(), "--user lab --timeout 0.1s", {.password = "first-secret"}), 1,
               "no answer");
}

BOOST_AUTO_TEST_CASE(bad_options_are_wrong_usage) {
  const dead_switch dead;
  expect_error(probe(dead.address(), "--auth SHA"), 2, "need --user");
  expect_error(probe(dead.address(), "--user lab --community lab"), 2, "not both");
  expect_error(probe(dead.address(), "--user lab --priv rot13"), 2, "one of DES, AES");
  expect_error(probe(dead.address(), "--user lab", {.password = "secret"}), 2, "at least 8");
  expect_error(probe(dead.address(), "--timeout 0"), 2, "--timeout");
}

BOOST_AUTO_TEST_SUITE(with_snmpd, *boost::unit_test::precondition(has_snmpd))

BOOST_AUTO_TEST_CASE(the_community_is_the_option_or_the_variable_or_public) {
  const real_switch live;
  expect_mac(probe(live.address(), "--json --community lab", {.community = "other"}));
  expect_mac(probe(live.address(), "--json", {.community = "lab"}));
  expect_error(probe(live.address(), "--timeout 0.1"), 1, "the community is wrong");
  const real_switch open{"rocommunity public 127.0.0.1\n"};
  expect_mac(probe(open.address(), "--json"));
}

BOOST_AUTO_TEST_CASE(people_get_tables) {
  const real_switch live;
  BOOST_TEST(probe(live.address(), "--community lab").output ==
             R"(leaf1: 2 ports, 1 MAC, 1 neighbour

PORT   LINK  MTU   DESCRIPTION
swp7   up    9216  -
swp48  down  -     -

MAC                PORT  VLAN
02:00:00:00:00:01  swp7  30

PORT  NEIGHBOUR  CHASSIS  ITS PORT  DESCRIPTION
swp7  cn01       rack2    eth0      -
)");
}

BOOST_AUTO_TEST_CASE(every_pair_of_protocols_works) {
  std::vector<user> users;
  std::string configuration;
  for (const auto auth : names_of(auth_protocol{}))
    for (const auto privacy : names_of(privacy_protocol{}))
      configuration += admit(users.emplace_back(
          user{fmt::format("user{}", users.size()), *parse_enum<auth_protocol>(auth),
               "first-secret", *parse_enum<privacy_protocol>(privacy), "other-secret"}));
  const real_switch live{configuration};
  for (const auto& who : users) {
    const auto options = fmt::format("--json --user {} --auth {} --priv {}", who.name,
                                     name_of(who.auth), to_lower(name_of(who.privacy)));
    BOOST_TEST_CONTEXT(options) {
      expect_mac(probe(live.address(), options, {"", who.auth_password, who.privacy_password}));
    }
  }
}

BOOST_AUTO_TEST_CASE(each_wrong_credential_is_named) {
  const real_switch live{admit(lab)};
  const secrets right{.password = lab.auth_password};
  expect_mac(probe(live.address(), "--json --user lab", right));
  expect_error(probe(live.address(), "--user nobody", right), 1, "does not know this user");
  expect_error(probe(live.address(), "--user lab", {.password = "wrong-secret"}), 1,
               "authentication password");
  expect_error(
      probe(live.address(), "--user lab --timeout 2", {"", right.password, "wrong-secret"}), 1,
      "privacy password");
}

BOOST_AUTO_TEST_CASE(a_vlan_context_that_is_closed_makes_the_reading_partial) {
  const real_switch live{
      "rocommunity lab@20 127.0.0.1\n"
      "override .1.3.6.1.4.1.9.9.46.1.3.1.1.2.1.20 integer 1\n"
      "override .1.3.6.1.4.1.9.9.46.1.3.1.1.2.1.21 integer 1\n",
      false};
  const auto ran = probe(live.address(), "--json --community lab --timeout 2");
  BOOST_TEST(ran.status == 1);
  BOOST_TEST(ran.output == R"([{"mac":"02:00:00:00:00:01","port":"swp7","vlan":20}])"
                           "\n");
  BOOST_TEST(ran.errors.contains("in VLAN 21: no answer"));
  BOOST_TEST(ran.errors.contains("the reading is partial"));
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE_END()
