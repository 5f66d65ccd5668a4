#include "tests/snmp/real_switch.hpp"

#include <netinet/in.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

namespace muster::test {
namespace {

constexpr const char* snmpd = "/usr/sbin/snmpd";

constexpr std::string_view common_rows = R"(
rocommunity lab 127.0.0.1
override .1.3.6.1.2.1.1.5.0 octet_str leaf1
override .1.3.6.1.2.1.31.1.1.1.1.107 octet_str swp7
override .1.3.6.1.2.1.31.1.1.1.1.108 octet_str swp48
override .1.3.6.1.2.1.2.2.1.4.107 integer 9216
override .1.3.6.1.2.1.2.2.1.8.107 integer 1
override .1.3.6.1.2.1.2.2.1.8.108 integer 2
override .1.3.6.1.2.1.17.1.4.1.2.7 integer 107
override .1.3.6.1.2.1.17.4.3.1.2.2.0.0.0.0.1 integer 7
override .1.0.8802.1.1.2.1.4.1.1.5.0.7.1 octet_str rack2
override .1.0.8802.1.1.2.1.4.1.1.7.0.7.1 octet_str eth0
override .1.0.8802.1.1.2.1.4.1.1.9.0.7.1 octet_str cn01
)";

constexpr std::string_view q_bridge_rows = R"(
override .1.3.6.1.2.1.17.7.1.2.2.1.2.4.2.0.0.0.0.1 integer 7
override .1.3.6.1.2.1.17.7.1.4.2.1.3.0.30 uinteger 4
)";

}  // namespace

boost::test_tools::assertion_result has_snmpd(boost::unit_test::test_unit_id /*suite*/) {
  const bool found = ::access(snmpd, X_OK) == 0;
  if (!found)
    fmt::print(stderr, "SKIPPED: this test needs snmpd\n");
  return found;
}

std::string content_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream{path}.rdbuf();
  return text.str();
}

dead_switch::dead_switch() : socket_{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)} {
  sockaddr_in where{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof where;
  BOOST_REQUIRE(::bind(socket_, reinterpret_cast<sockaddr*>(&where), size) == 0);
  BOOST_REQUIRE(::getsockname(socket_, reinterpret_cast<sockaddr*>(&where), &size) == 0);
  address_ = {"127.0.0.1", ntohs(where.sin_port)};
}

dead_switch::~dead_switch() {
  ::close(socket_);
}

real_switch::real_switch(const std::string& more, bool with_q_bridge) {
  const auto configuration = dir_.write(
      "switch.conf", fmt::format("{}{}{}", more, common_rows, with_q_bridge ? q_bridge_rows : ""));
  // Somebody else may take the free port before snmpd does.
  for (int attempt = 0; attempt < 5; ++attempt)
    if (start(configuration))
      return;
  BOOST_FAIL("snmpd does not start: " << content_of(dir_ / "log"));
}

bool real_switch::start(const std::string& configuration) {
  address_ = dead_switch{}.address();
  const auto log = dir_ / "log";
  std::filesystem::remove(log);
  // With only these modules it opens no other port, and shows none of this host's interfaces.
  daemon_ = child::start(
                {.arguments = {snmpd, "-f", "-r", "-C", "-c", configuration, "-Lf", log, "-I",
                               "override,vacm_conf,usmConf", "udp:" + to_string(address_)},
                 .environment = {"MIBS=", "MIBDIRS=" + dir_.path(), "SNMPCONFPATH=" + dir_.path(),
                                 "SNMP_PERSISTENT_DIR=" + dir_ / "state"}})
                .value();
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{30};
  // It logs its version once it listens.
  while (!content_of(log).contains("NET-SNMP version"))
    if (daemon_->wait(std::chrono::milliseconds{5}) || std::chrono::steady_clock::now() > deadline)
      return false;
  return true;
}

std::string admit(const snmp::user& who) {
  return fmt::format("createUser {0} {1} {2} {3} {4}\nrouser {0} priv\n", who.name,
                     name_of(who.auth), who.auth_password, name_of(who.privacy),
                     who.privacy_password);
}

}  // namespace muster::test
