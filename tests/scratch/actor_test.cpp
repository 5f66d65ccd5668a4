// The real actors of a job and its scratch.
#include <atomic>

#include <boost/test/unit_test.hpp>
#include <caf/actor_system_config.hpp>

#include "actors/health/job_actor.hpp"
#include "storage/store.hpp"
#include "tests/end_to_end/real_room.hpp"

using namespace muster;
using namespace muster::health;

BOOST_AUTO_TEST_SUITE(actor_test)

BOOST_AUTO_TEST_CASE(a_scratch_actor_that_throws_is_restarted_and_orders_its_phase_again) {
  const test::scratch_dir dir;
  const auto store = storage::store::open(dir.path(), storage::store::access::write).value();
  storage::journal journal{*store};
  const scratch_record record{.plan = {.id = {"7", 1}, .spec = "ram=32M", .nodes = "n[1-2]"},
                              .state = scratch_state::starting,
                              .phase = scratch_phase::mount,
                              .order = 3};
  BOOST_REQUIRE(journal.update_and_wait<bool>("test", [&](storage::transaction& change) {
    store_scratch(change, record, storage::wall_clock());
    return result<bool>{true};
  }));
  std::atomic<int> orders = 0;
  std::promise<scratch_says> repeated;
  const auto say = [&](scratch_says said) {
    if (const auto count = said.order ? ++orders : 0; count == 1)
      throw std::runtime_error{"a planted bug"};
    else if (count == 2)
      repeated.set_value(std::move(said));
  };
  const scratch_policy site;
  caf::actor_system_config config;
  caf::actor_system system{config};
  {
    const auto job = spawn_job(system, {&journal, &site, [](const job_answer&) {}, say});
    test::wait_until("it has ordered again", [&] {
      tell(job, scratch_input{scratch_pulse{record.plan.id}});
      return orders > 1;
    });
    const auto said = repeated.get_future().get();
    BOOST_TEST(name_of(said.order->phase) == "mount");
    BOOST_TEST(said.order->number == 3U);
    BOOST_TEST(join(said.to, ",") == "n1,n2");
    caf::anon_send_exit(job, caf::exit_reason::user_shutdown);
  }
  system.await_all_actors_done();
  journal.stop();
}

BOOST_AUTO_TEST_SUITE_END()
