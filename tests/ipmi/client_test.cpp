// The IPMI client against the real ipmi_sim.
#include "runtime/ipmi/client.hpp"

#include <poll.h>

#include <atomic>
#include <future>
#include <thread>

#include <boost/test/unit_test.hpp>

#include "runtime/ipmi/socket.hpp"
#include "tests/ipmi/bmc/real_bmc.hpp"

using namespace muster;
using namespace muster::test;
using namespace std::chrono_literals;

namespace {

template <class T>
std::expected<T, failure> await(const std::function<void(ipmi::callback<T>)>& call) {
  const auto answer = std::make_shared<std::promise<std::expected<T, failure>>>();
  call([answer](std::expected<T, failure> done) { answer->set_value(std::move(done)); });
  return answer->get_future().get();
}

template <class T>
std::string fault_of(const std::expected<T, failure>& got) {
  return got ? "" : fmt::format("{}: {}", name_of(got.error().kind), got.error().reason);
}

/// A port that takes datagrams and answers none.
struct quiet_port {
  quiet_port() {
    BOOST_REQUIRE(::bind(socket.get(), bound.get(), bound.size) == 0);
    ::getsockname(socket.get(), bound.get(), &bound.size);
  }
  endpoint address() const { return parse_endpoint(bound.text()).value(); }

  descriptor socket{ipmi::open_udp(AF_INET)};
  ipmi::socket_address bound = ipmi::resolve({"127.0.0.1", 0}, false).value();
};

/// Passes everything on to a controller, and loses its replies once its node has had a command.
struct lossy_path : quiet_port {
  explicit lossy_path(const real_bmc& bmc)
      : thread{[this, &bmc](const std::stop_token& stop) {
          const auto controller = ipmi::resolve(bmc.address(), false).value();
          ipmi::socket_address caller;
          while (!stop.stop_requested()) {
            pollfd watched{socket.get(), POLLIN};
            ::poll(&watched, 1, 20);
            std::array<char, 2048> bytes{};
            ipmi::socket_address from;
            const auto size =
                ::recvfrom(socket.get(), bytes.data(), bytes.size(), 0, from.get(), &from.size);
            const bool is_reply = size > 0 && from.text() == controller.text();
            if (size <= 0 || (is_reply && !bmc.commands().empty()))
              continue;
            caller = is_reply ? caller : from;
            const auto& to = is_reply ? caller : controller;
            ::sendto(socket.get(), bytes.data(), size, 0, to.get(), to.size);
          }
        }} {}

  std::jthread thread;
};

struct one_bmc {
  ipmi::target to(std::vector<login> logins = {}) const {
    return {bmc.address(), logins.empty() ? std::vector{bmc.account()} : std::move(logins)};
  }
  auto walk(const ipmi::target& whom) {
    return await<observation>([&](const auto& done) { caller.walk(whom, done); });
  }
  auto poll(const ipmi::target& whom) {
    return await<observation>([&](const auto& done) { caller.poll(whom, done); });
  }
  receipt::kind reset(power_signal signal) {
    return await<receipt>([&](const auto& done) { caller.reset(to(), signal, done); }).value().what;
  }
  std::string_view power() {
    return name_of(await<power_reading>([&](const auto& done) { caller.read_power(to(), done); })
                       .value()
                       .power);
  }

  real_bmc bmc;
  ipmi::client caller{{}};
};

const auto with_ipmi_sim = boost::unit_test::precondition(
    [](auto) { return boost::test_tools::assertion_result{real_bmc::is_installed()}; });

}  // namespace

BOOST_AUTO_TEST_SUITE(client_test)

BOOST_AUTO_TEST_CASE(a_silent_controller_is_unreachable) {
  const quiet_port nobody;
  ipmi::client caller{{.connect_timeout = 100ms}};
  BOOST_TEST(fault_of(await<observation>([&](const auto& done) {
               caller.poll({nobody.address(), {{"admin", "secret"}}}, done);
             })) == "unreachable: no answer over IPMI");
}

BOOST_FIXTURE_TEST_CASE(a_walk_gives_the_board_the_firmware_and_the_mac, one_bmc, *with_ipmi_sim) {
  const auto seen = walk(to());
  BOOST_REQUIRE_MESSAGE(seen, fault_of(seen));
  BOOST_TEST(join(seen->problems, "; ") == "");
  const auto& node = seen->nodes.at(0);
  BOOST_TEST(name_of(node.power) == "On");
  BOOST_TEST(node.serial == "IPMI0001");
  const auto& board = node.contents.found.parts.at(0);
  BOOST_TEST(board.manufacturer + " " + board.model + " " + board.part_number ==
             "Simco SR100 SR-1");
  BOOST_TEST(node.contents.incomplete.size() == 5U);
  BOOST_TEST(seen->own.found.firmware.at("BMC") == "9.08");
  BOOST_TEST(seen->own.found.interfaces.at(0).mac == "02:00:00:00:0b:01");

  const real_bmc bare{{.serial = ""}};
  const auto without_fru = walk({bare.address(), {bare.account()}}).value();
  BOOST_TEST(join(without_fru.problems, "; ") == "");
  BOOST_TEST(without_fru.nodes.at(0).contents.found.parts.at(0).serial == "");
}

BOOST_FIXTURE_TEST_CASE(logins_are_tried_in_order_and_a_refusal_is_no_silence, one_bmc,
                        *with_ipmi_sim) {
  const login wrong{"admin", "wrong"};
  const login too_long{"admin", std::string(21, 'x')};
  BOOST_TEST(poll(to({wrong, too_long, bmc.account()})).value().login.value() == 2U);
  BOOST_TEST(fault_of(poll(to({wrong}))) == "login: the login was refused: password invalid");
  BOOST_TEST(fault_of(poll(to({{"nobody", "x"}}))) ==
             "login: the login was refused: username invalid");
  BOOST_TEST(fault_of(poll({{"localhost", bmc.address().port}, {bmc.account()}})) == "");
}

BOOST_FIXTURE_TEST_CASE(a_password_is_changed_and_confirmed, one_bmc, *with_ipmi_sim) {
  const login wanted{"admin", "Sixteen-Chars-16"};
  const auto change = [&](const login& next) {
    return fault_of(await<void>([&](const auto& done) { caller.set_password(to(), next, done); }));
  };
  BOOST_TEST(change({"admin", std::string(21, 'x')}).contains("1 to 20 bytes"));
  BOOST_TEST(change(wanted) == "");
  BOOST_TEST(fault_of(poll(to())).starts_with("login"));
  BOOST_TEST(fault_of(poll(to({wanted}))) == "");
  BOOST_TEST(change(wanted) == "");
}

BOOST_FIXTURE_TEST_CASE(power_and_the_boot_device_reach_the_node, one_bmc, *with_ipmi_sim) {
  BOOST_TEST((reset(power_signal::shut_down) == receipt::kind::accepted));
  BOOST_TEST(power() == "Off");
  BOOST_TEST(fault_of(await<void>([&](const auto& done) {
               caller.set_next_boot(to(), boot_device::pxe, done);
             })) == "");
  reset(power_signal::on);
  BOOST_TEST(power() == "On");
  reset(power_signal::restart);
  reset(power_signal::force_off);
  BOOST_TEST(bmc.commands() == "shutdown=1 boot=pxe power=1 reset=1 power=0");
}

BOOST_FIXTURE_TEST_CASE(a_reset_whose_reply_is_lost_is_not_repeated, one_bmc, *with_ipmi_sim) {
  const lossy_path path{bmc};
  ipmi::client hasty{{.connect_timeout = 1500ms}};
  const auto got = await<receipt>([&](const auto& done) {
    hasty.reset({path.address(), {bmc.account()}}, power_signal::restart, done);
  });
  BOOST_TEST((got.value().what == receipt::kind::unknown));
  BOOST_TEST(power() == "On");
  BOOST_TEST(bmc.commands() == "reset=1");
}

BOOST_FIXTURE_TEST_CASE(silent_controllers_hold_up_no_live_one, one_bmc, *with_ipmi_sim) {
  const std::vector<quiet_port> dead(300);
  std::atomic<int> given_up = 0;
  ipmi::client patient{{.connect_timeout = 2min, .threads = 2}};
  for (const auto& each : dead)
    patient.poll({each.address(), {bmc.account()}, true}, [&](const auto&) { ++given_up; });
  for (int round = 0; round < 100; ++round)
    BOOST_REQUIRE_EQUAL(
        fault_of(await<observation>([&](const auto& done) { patient.poll(to(), done); })), "");
  BOOST_TEST(given_up == 0);
}

BOOST_AUTO_TEST_SUITE_END()
