// Power and the serial console, through the hub, against the real ipmi_sim.
#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>

#include <boost/test/unit_test.hpp>

#include "tests/end_to_end/real_room.hpp"
#include "tests/ipmi/bmc/real_bmc.hpp"
#include "tests/ipmi/bmc/serial_port.hpp"

using namespace muster;
using namespace muster::test;
using namespace std::chrono_literals;

namespace {

/// A command with a terminal as its input.
struct at_terminal {
  at_terminal(const real_room& room, const words& arguments) {
    BOOST_REQUIRE(keys >= 0 && ::unlockpt(keys) == 0);
    words line{std::string{std::getenv("MUSTER_BIN")} + "/muster"};
    line.insert(line.end(), arguments.begin(), arguments.end());
    process = child::start({.arguments = line,
                            .environment = {"MUSTER_DATA=" + room.dir / "hub",
                                            "MUSTER_URL=", "MUSTER_TOKEN="},
                            .input = ::ptsname(keys),
                            .output = room.dir / "terminal",
                            .errors = room.dir / "terminal"})
                  .value();
  }
  ~at_terminal() { ::close(keys); }

  void type(std::string_view text) const {
    BOOST_REQUIRE(::write(keys, text.data(), text.size()) == std::ssize(text));
  }
  bool is_raw() const {
    termios mode{};
    return ::tcgetattr(keys, &mode) == 0 && (mode.c_lflag & ICANON) == 0;
  }

  int keys = ::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  std::unique_ptr<child> process;
};

struct ipmi_room : real_room {
  ipmi_room() {
    start_hub(fmt::format("[ipmi]\nport = {}\n", bmc.address().port));
    attempt("credentials set --user admin", {"MUSTER_PASSWORD=" + bmc.account().password});
    attempt("credentials set --factory --user admin",
            {"MUSTER_PASSWORD=" + bmc.account().password});
  }

  void find_node_at(const std::string& address) {
    muster("plan import " + dir.write("one.toml", fmt::format(R"(
[[nodes]]
xname = "x3000c0s1b0n0"
name = "rack1"
[[controllers]]
xname = "x3000c0s1b0"
address = "{}"
)",
                                                              address)));
    wait_until("the node is found", [&] { return node("rack1")["state"] == "On"; });
  }
  void find_over_ipmi() { find_node_at("ipmi://" + to_string(bmc.address())); }

  void wait_for_text(const std::string& file, const std::string& text) {
    wait_until(file + " has " + text, [&] { return content_of(dir / file).contains(text); });
  }

  serial_port port;
  real_bmc bmc{{.more_config = port.config_line()}};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(ipmi_test, ipmi_room, *boost::unit_test::precondition([](auto) {
                           return boost::test_tools::assertion_result{real_bmc::is_installed()};
                         }))

BOOST_AUTO_TEST_CASE(a_node_without_redfish_is_cycled_and_forced_off) {
  find_over_ipmi();
  muster("power cycle rack1 --next-boot pxe -y");
  BOOST_TEST(bmc.commands() == "boot=pxe shutdown=1 power=1");
  bmc.ignore_shutdown();
  at_terminal declining{*this, {"power", "off", "rack1"}};
  declining.type("n\n");
  BOOST_TEST(declining.process->wait(1min).value_or(-1) == 1);
  BOOST_TEST(content_of(dir / "terminal").contains("Run power off on 1 node? [y/N]"));
  at_terminal agreeing{*this, {"power", "off", "rack1", "--grace", "0.2s"}};
  agreeing.type("y\n");
  BOOST_TEST(agreeing.process->wait(1min).value_or(-1) == 0);
  BOOST_TEST(bmc.commands() == "boot=pxe shutdown=1 power=1 shutdown=1 power=0");
  BOOST_TEST(node("rack1")["state"].text() == "Off");
}

BOOST_AUTO_TEST_CASE(a_logger_and_a_person_share_a_console) {
  find_over_ipmi();
  const auto logger = spawn({"muster", "sol", "rack1", "--log", dir / "console.log"}, "logger");
  wait_for_text("logger.err", "is open");
  port.print("\xff\xfe login: ");
  wait_for_text("console.log", "\xff\xfe login: ");

  const at_terminal person{*this, {"sol", "rack1"}};
  wait_until("the terminal is raw", [&] { return person.is_raw(); });
  // In two packets: ipmi_sim keeps the last one's number, and would take the first packet of the
  // next console for a repetition if that had been 1.
  person.type("root\r");
  port.expect("root\r");
  person.type("\x03\x1d\x1d");
  port.expect("\x03\x1d");
  port.print("Password: ");
  wait_for_text("terminal", "Password: ");
  person.type("\x1d.");
  BOOST_TEST(person.process->wait(1min).value_or(-1) == 0);
  BOOST_TEST(!person.is_raw());

  port.print("still here");
  wait_for_text("console.log", "login: Password: still here");
  logger->signal(SIGTERM);
  BOOST_TEST(logger->wait(1min).value_or(-1) == 0);
  wait_until("it is on record", [&] { return muster("history rack1").contains("sol.closed"); });
  BOOST_TEST(muster("history rack1").contains("sol.opened"));
  BOOST_TEST(
      !(muster("events --json") + content_of(dir / "hub.err")).contains(bmc.account().password));

  const auto again = spawn({"muster", "sol", "rack1"}, "again", {}, "reboot\n");
  port.expect("reboot\n");
  BOOST_TEST(stop_hub(SIGTERM) == 0);
  BOOST_TEST(again->wait(1min).value_or(-1) == 1);
}

BOOST_AUTO_TEST_CASE(a_redfish_controller_gives_its_console_over_ipmi) {
  simulator = spawn(
      {"muster-sim", "serve", "--user", "admin", "--password", bmc.account().password, "--plan",
       dir.write("sim.toml",
                 "[[nodes]]\nxname = 'x3000c0s1b0n0'\n[[controllers]]\n"
                 "xname = 'x3000c0s1b0'\naddress = '127.0.0.1'\n")},
      "sim");
  wait_for_text("sim/sim.json", "port");
  find_node_at(parse_json(sim("list")).value().items().at(0)["url"].text());
  const auto viewer = spawn({"muster", "sol", "rack1"}, "viewer");
  wait_for_text("viewer.err", "is open");
  port.print("booting");
  wait_for_text("viewer.out", "booting");
}

BOOST_AUTO_TEST_SUITE_END()
