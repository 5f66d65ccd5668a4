// The simulator's power actions, through the real Redfish client.
#include <future>

#include <boost/test/unit_test.hpp>

#include "config/plan_file.hpp"
#include "runtime/redfish/client.hpp"
#include "tools/sim/simulator.hpp"

using namespace muster;
using namespace std::chrono_literals;
using enum power_signal;

namespace {

template <class T>
std::expected<T, failure> await(const std::function<void(redfish::callback<T>)>& call) {
  const auto answer = std::make_shared<std::promise<std::expected<T, failure>>>();
  call([answer](std::expected<T, failure> done) { answer->set_value(std::move(done)); });
  return answer->get_future().get();
}

struct one_node {
  one_node() {
    to.origin = run("list").items().at(0)["url"].text();
    to.pin = await<redfish::certificate>([&](const auto& done) { caller.contact(to, done); })
                 .value()
                 .pin;
  }

  value run(std::string_view line) const {
    const auto words = split(line, ' ');
    return running->run({std::string{words[0]}, {words.begin() + 1, words.end()}}).value();
  }
  power_reading read() {
    return await<power_reading>([&](const auto& done) { caller.read_power(to, "", done); }).value();
  }
  auto reset(power_signal signal) {
    return await<receipt>([&](const auto& done) { caller.reset(to, "", signal, done); });
  }
  auto boot(boot_device device) {
    return await<void>([&](const auto& done) { caller.set_next_boot(to, "", device, done); });
  }
  std::string resets() const { return to_json(run("stats")["resets"]["x1c0s0b0n0"]); }

  std::unique_ptr<sim::simulator> running =
      sim::simulator::start(
          {.design = read_plan("[[nodes]]\nxname = 'x1c0s0b0n0'", "plan.toml", {}).value().content})
          .value();
  redfish::client caller{{.request_timeout = 2s, .retry_pause = 1ms}};
  redfish::target to{.logins = {{"root", "factory"}}};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(power_test, one_node)

BOOST_AUTO_TEST_CASE(every_style_of_controller_turns_its_node_off_and_on) {
  for (const std::string style : {"listed", "linked", "unlisted", "cray"}) {
    run("reset-types x1 " + style);
    BOOST_TEST(read().offers(nmi) == (style != "cray"));
    reset(shut_down).value();
    BOOST_TEST(name_of(read().power) == "Off");
    reset(on).value();
    BOOST_TEST(name_of(read().power) == "On");
  }
  BOOST_TEST(!reset(nmi));
  BOOST_TEST(boot(boot_device::pxe).error().reason.contains("no boot override"));
  BOOST_TEST(resets() == R"({"GracefulShutdown":3,"Off":1,"On":4})");
  BOOST_TEST(run("stats")["open_sessions"].integer() == 0);
}

BOOST_AUTO_TEST_CASE(a_boot_override_holds_for_one_boot) {
  boot(boot_device::pxe).value();
  reset(restart).value();
  BOOST_TEST(to_json(run("stats")["booted_from"]) == R"({"x1c0s0b0n0":"Pxe"})");
  reset(restart).value();
  BOOST_TEST(to_json(run("stats")["booted_from"]) == "{}");
}

BOOST_AUTO_TEST_CASE(a_node_may_be_stubborn_or_slow) {
  run("ignore-shutdown x1");
  reset(shut_down).value();
  BOOST_TEST((read().power == state::on && !read().changing));
  run("power-delay x1 3600000");
  reset(force_off).value();
  BOOST_TEST((read().power == state::on && read().changing));
  run("power-delay x1 1");
  reset(force_off).value();
  for (int look = 0; look < 1000 && read().changing;)
    ++look;
  BOOST_TEST(name_of(read().power) == "Off");
  BOOST_TEST((reset(nmi).value().what == receipt::kind::declined));
}

BOOST_AUTO_TEST_CASE(a_reset_whose_reply_is_lost_happens_once) {
  const auto before = read().boot_mark;
  run("lose-reply x1");
  BOOST_TEST((reset(restart).value().what == receipt::kind::unknown));
  BOOST_TEST(read().boot_mark != before);
  BOOST_TEST(resets() == R"({"ForceRestart":1})");
}

BOOST_AUTO_TEST_SUITE_END()
