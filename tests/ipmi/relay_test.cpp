// The sharing of serial consoles, against the real ipmi_sim.
#include "runtime/ipmi/relay.hpp"

#include <future>

#include <boost/test/unit_test.hpp>

#include "tests/ipmi/bmc/real_bmc.hpp"
#include "tests/ipmi/bmc/serial_port.hpp"

using namespace muster;
using namespace muster::test;
using namespace std::chrono_literals;

namespace {

struct one_console {
  /// Gives the reason for which the viewer leaves, when it does.
  std::future<std::string> join(ipmi::relay& relay, const std::string& id, const login& who) {
    const auto joined = std::make_shared<std::promise<void>>();
    const auto left = std::make_shared<std::promise<std::string>>();
    auto reason = left->get_future();
    relay.join(id,
               {"n0", [joined](const auto&) { joined->set_value(); },
                [left](const std::string& why) { left->set_value(why); }},
               [&](const auto& done) {
                 ++lines_opened;
                 caller.open_console({bmc.address(), {who}}, done);
               });
    joined->get_future().wait();
    return reason;
  }

  static result<ipmi::relay::output> read(ipmi::relay& relay, const std::string& id,
                                          std::uint64_t from) {
    const auto got = std::make_shared<std::promise<result<ipmi::relay::output>>>();
    relay.read(id, from, [got](const auto& output) { got->set_value(output); });
    return got->get_future().get();
  }

  serial_port port;
  real_bmc bmc{{.more_config = port.config_line()}};
  ipmi::client caller{{}};
  int lines_opened = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(relay_test, one_console, *boost::unit_test::precondition([](auto) {
                           return boost::test_tools::assertion_result{real_bmc::is_installed()};
                         }))

BOOST_AUTO_TEST_CASE(viewers_share_a_line_and_one_that_lags_is_told_what_it_lost) {
  ipmi::relay relay{{.viewers = 2, .kept_bytes = 4}};
  join(relay, "quick", bmc.account());
  join(relay, "slow", bmc.account());
  BOOST_TEST(join(relay, "third", bmc.account()).get() == "too many consoles are open");
  BOOST_TEST(lines_opened == 1);
  port.print("0123456789");
  for (std::uint64_t next = 0; next < 10;)
    next = read(relay, "quick", next).value().next;
  const auto late = read(relay, "slow", 0).value();
  BOOST_TEST(late.bytes == "6789");
  BOOST_TEST(late.lost == 6U);
  BOOST_TEST(!read(relay, "slow", 11));
  BOOST_TEST(relay.write("slow", "typed", false).value() == 5U);
  port.expect("typed");
}

BOOST_AUTO_TEST_CASE(a_viewer_that_stops_reading_or_cannot_log_in_is_dropped) {
  ipmi::relay relay{{.idle_time = 1ms}};
  BOOST_TEST(join(relay, "wrong", {"admin", "x"}).get() ==
             "the login was refused: password invalid");
  BOOST_TEST(join(relay, "gone", bmc.account()).get() == "nobody reads it");
  BOOST_TEST(!read(relay, "gone", 0));
}

BOOST_AUTO_TEST_SUITE_END()
