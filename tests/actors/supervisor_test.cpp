#include <future>

#include <boost/test/unit_test.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>

#include "actors/hardware/actors.hpp"
#include "tests/actors/virtual_room.hpp"

using namespace muster;
using namespace muster::hardware;

BOOST_AUTO_TEST_SUITE(supervisor_test)

BOOST_FIXTURE_TEST_CASE(a_real_actor_that_throws_is_restarted_alone, test::virtual_room) {
  storage::journal journal{*store};
  std::atomic<int> attempts = 0;
  std::promise<void> restarted;
  const auto perform = [&](const std::string& controller, const controller_request&,
                           const controller_reply&) {
    if (controller == "x1c0s2b0" && ++attempts == 1)
      throw std::runtime_error{"a planted bug"};
    if (controller == "x1c0s2b0")
      restarted.set_value();
  };
  const actor_services services{.journal = journal, .perform = perform};
  caf::actor_system_config config;
  caf::actor_system system{config};
  {
    const auto supervisor = make_supervisor(system, services);
    supervisor.send(tick{});
    BOOST_CHECK(restarted.get_future().wait_for(std::chrono::minutes{1}) ==
                std::future_status::ready);
    std::promise<value> status;
    supervisor.send(status_request{[&](value report) { status.set_value(std::move(report)); }});
    const auto report = status.get_future().get();
    BOOST_TEST(report["actors"].integer() == 6);
    BOOST_TEST(report["restarts"].integer() == 1);
    supervisor.stop();
  }
  system.await_all_actors_done();
  journal.stop();
}

BOOST_AUTO_TEST_SUITE_END()
