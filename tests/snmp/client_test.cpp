// One client and many real switches, of which none may disturb another, and their traps.
#include "runtime/snmp/client.hpp"

#include <sys/resource.h>

#include <future>

#include "runtime/process/system.hpp"
#include "runtime/snmp/ber.hpp"
#include "runtime/snmp/traps.hpp"
#include "runtime/udp/udp.hpp"
#include "tests/snmp/real_switch.hpp"

using namespace muster;
using namespace muster::snmp;
using namespace muster::test;
using namespace std::chrono_literals;

namespace {

using outcome = std::expected<switch_reading, failure>;

const user lab{.name = "lab", .auth_password = "first-secret", .privacy_password = "other-secret"};
const user rotated{.name = "lab",
                   .auth = auth_protocol::sha256,
                   .auth_password = "second-secret",
                   .privacy = privacy_protocol::aes256,
                   .privacy_password = "second-secret"};

std::shared_future<outcome> start(client& reader, target to) {
  const auto answer = std::make_shared<std::promise<outcome>>();
  reader.read(std::move(to), [answer](outcome got) { answer->set_value(std::move(got)); });
  return answer->get_future();
}

/// The switch's name if it was read whole, and otherwise what went wrong.
std::string summary(const std::shared_future<outcome>& answer) {
  BOOST_REQUIRE((answer.wait_for(1min) == std::future_status::ready));
  const auto& got = answer.get();
  if (!got)
    return fmt::format("{}: {}", name_of(got.error().kind), got.error().reason);
  return got->partial || got->macs.size() != 1 ? join(got->problems, "; ") : got->system_name;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(client_test)

BOOST_AUTO_TEST_CASE(a_reading_ends_at_its_deadline_and_frees_its_turn) {
  const dead_switch dead;
  client reader{{.request_timeout = 10min, .reading_timeout = 20ms, .switches_at_once = 1}};
  auto first = start(reader, {dead.address(), "lab"});
  auto second = start(reader, {.address = dead.address(), .v3 = lab});
  BOOST_TEST(summary(first) == "unreachable: the time for the reading is up");
  BOOST_TEST(summary(second) == "unreachable: the time for the reading is up");
}

BOOST_AUTO_TEST_CASE(a_target_that_cannot_work_is_answered) {
  const dead_switch dead;
  client reader{{}};
  BOOST_TEST(summary(start(reader, {dead.address(), ""})).contains("a community has"));
  BOOST_TEST(summary(start(reader, {{"localhost", dead.address().port}, "lab"}))
                 .contains("not an IP address"));
}

BOOST_AUTO_TEST_CASE(dead_switches_and_wrong_keys_delay_no_other,
                     *boost::unit_test::precondition(has_snmpd)) {
  prepare_for_sockets();
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  // Enough to put the live switch's socket beyond what an fd_set holds.
  const int crowd = files.rlim_cur >= 2048 ? 1100 : 100;
  const real_switch live{admit(lab)};
  const dead_switch dead;
  auto wrong = lab;
  wrong.privacy_password = "not-the-secret";

  std::atomic<int> answered = 0;
  client reader{{.request_timeout = 10min, .tries = 300, .switches_at_once = 2000}};
  reader.read({.address = live.address(), .v3 = wrong}, [&](const outcome&) { ++answered; });
  for (int count = 0; count < crowd; ++count)
    reader.read({.address = dead.address(), .v3 = lab}, [&](const outcome&) { ++answered; });
  BOOST_TEST(summary(start(reader, {.address = live.address(), .v3 = lab})) == "leaf1");
  BOOST_TEST(summary(start(reader, {live.address(), "lab"})) == "leaf1");
  BOOST_TEST(answered == 0);
}

BOOST_AUTO_TEST_CASE(no_key_outlives_its_reading, *boost::unit_test::precondition(has_snmpd)) {
  const real_switch live{admit(lab)};
  auto wrong = lab;
  wrong.auth_password = "not-the-secret";
  client reader{{}};
  for (int round = 0; round < 2; ++round) {
    BOOST_TEST(summary(start(reader, {.address = live.address(), .v3 = wrong})) ==
               "login: the authentication password or protocol is wrong");
    BOOST_TEST(summary(start(reader, {.address = live.address(), .v3 = lab})) == "leaf1");
  }
}

BOOST_AUTO_TEST_CASE(switches_with_one_engine_id_keep_their_own_keys_and_clocks,
                     *boost::unit_test::precondition(has_snmpd)) {
  const real_switch young{"engineID cloned\n" + admit(lab)};
  const real_switch old{"engineID cloned\nengineBoots 70\noldEngineID 0x80001f8804636c6f6e6564\n" +
                        admit(rotated)};
  const target first{.address = young.address(), .v3 = lab};
  const target second{.address = old.address(), .v3 = rotated};
  client reader{{}};
  std::vector<std::shared_future<outcome>> answers(10);
  for (std::size_t index = 0; index < answers.size(); ++index)
    answers[index] = start(reader, index % 2 == 0 ? first : second);
  for (auto& answer : answers)
    BOOST_TEST(summary(answer) == "leaf1");
  for (const auto& to : {first, second})
    BOOST_TEST(start(reader, to).get().value().engine_id == "80001f8804636c6f6e6564");
}

BOOST_AUTO_TEST_CASE(a_trap_is_heard_at_its_limit_and_dropped_past_it) {
  std::promise<std::set<std::string>> heard;
  auto senders = heard.get_future();
  std::once_flag first;
  const auto listener = trap_listener::start({"127.0.0.1", 0}, [&](std::set<std::string> from) {
                          std::call_once(first, [&] { heard.set_value(std::move(from)); });
                        }).value();
  const auto device = udp_socket::open({udp_address::resolve("127.0.0.1", 0).value()}).value();
  const auto send = [&](std::size_t size, const std::string& source) {
    // The start of a trap of SNMPv3, which is whole also if the datagram is cut.
    auto datagram = ber::write(ber::sequence, ber::write_number(3) + ber::write(ber::sequence, ""));
    datagram.resize(size);
    device.send(datagram, udp_address::resolve("127.0.0.1", listener->address().port).value(),
                source);
  };
  send(8193, "127.0.0.3");
  send(8192, "127.0.0.2");
  BOOST_REQUIRE((senders.wait_for(1min) == std::future_status::ready));
  BOOST_TEST(senders.get() == std::set<std::string>{"127.0.0.2"});
}

BOOST_AUTO_TEST_SUITE_END()
