// Jobs from hooks and listings, drains, and identities at boot, on a virtual clock.
#include <boost/test/unit_test.hpp>

#include "actors/hardware/rules/plan_changes.hpp"
#include "actors/health/rules/drains.hpp"
#include "actors/health/rules/holds.hpp"
#include "actors/health/rules/identities.hpp"
#include "actors/power/rules/operations.hpp"
#include "messages/restoration.hpp"
#include "storage/queries/health_views.hpp"
#include "tests/health/virtual_cluster.hpp"

using namespace muster;
using namespace muster::test;
using namespace std::chrono_literals;
using enum hook_kind;
using phase = scheduler_job::phase;

namespace {

struct fixture : virtual_cluster {
  void hook(const std::string& set, hook_kind what, const std::string& id, bool failed = false,
            std::uint64_t age_ms = 0) {
    now += 1ms;
    for_each(set, [&](int number) {
      say(number, {.hook = hook_call{++hooks, what, {id, 1000}, "ann", failed, age_ms}});
    });
  }

  void list(const std::vector<scheduler_job>& listed, std::chrono::seconds age = {}) {
    now += 1ms;
    const auto asked = wall() - age;
    const auto asked_after = age == 0s ? store->latest().seq() : store->at(asked, wall())->seq();
    for (auto news : health::compare_jobs(store->latest(), listed, asked, asked_after)) {
      news.wants_checks = news.failed;
      change([&](auto& decided) {
        return health::record_job(decided, {news}) || !news.job.id.empty();
      });
    }
    settle();
  }

  std::string jobs() const {
    std::vector<std::string> lines;
    const auto rows = parse_json(storage::list_jobs(store->latest(), {}).value()).value();
    for (const auto& job : rows.items())
      lines.push_back(job["id"].text() + " " + job["state"].text() + " " + job["nodes"].text());
    return join(lines, "; ");
  }

  std::uint64_t hooks = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(jobs_test, fixture)

BOOST_AUTO_TEST_CASE(a_job_is_checked_after_an_error_or_always) {
  hook("n[1-2]", prolog, "7");
  hook("n1", epilog, "7");
  BOOST_TEST(jobs() == "7 running n[1-2]");
  hook("n2", epilog, "7");
  BOOST_TEST(agent(1).orders.size() == 1U);
  hook("n1", prolog, "8");
  hook("n1", epilog, "8", true);
  BOOST_TEST(agent(1).orders.at(1).request.ended_jobs.at(0).id == "8");
  configure({.always = true});
  hook("n1", prolog, "9");
  hook("n1", prolog, "10");
  hook("n1", epilog, "9");
  BOOST_TEST(agent(1).orders.at(2).request.running_jobs.at(0).id == "10");
  BOOST_TEST(jobs() == "10 running n1; 9 completed n1; 8 failed n1; 7 completed n[1-2]");
  BOOST_TEST(agent(1).replies.size() == 7U);
}

BOOST_AUTO_TEST_CASE(an_epilog_is_answered_only_after_the_drain) {
  scheduler_is_slow = true;
  fail("n1", failure_of("Application", check_action::admindown));
  hook("n[1-2]", epilog, "7", true);
  BOOST_TEST(agent(2).replies.size() == 1U);
  BOOST_TEST(agent(1).replies.empty());
  awaiting.at(0)({});
  BOOST_TEST(agent(1).replies.at(0).trouble == "suspect: Application");
}

BOOST_AUTO_TEST_CASE(the_checks_after_a_job_survive_a_crash_and_share_their_dumps) {
  const health_policy policy{.remediate = true, .suspect_mode = false};
  configure(policy);
  fail("n[1-3]", failure_of("Application", check_action::dump));
  hook("n[1-3]", prolog, "7");
  agent(3).hangs = true;
  hook("n[1-3]", epilog, "7", true);
  agent(3).hangs = false;
  restart();
  BOOST_TEST(healths() == "n[1-3] admindown; n[4-8] up");
  BOOST_TEST(queue() == "n1 halt,dump");
}

BOOST_AUTO_TEST_CASE(hooks_may_be_repeated_late_or_out_of_order) {
  hook("n1", prolog, "7");
  hook("n1", prolog, "7");
  hook("n1", epilog, "7");
  hook("n2", prolog, "7");
  BOOST_TEST(jobs() == "7 running n[1-2]");
  hook("n2", epilog, "7");
  hook("n2", epilog, "7");
  pass(10min);
  hook("n3", prolog, "7", false, 20min / 1ms);
  BOOST_TEST(jobs() == "7 completed n[1-2]");
  hook("n1", prolog, "7");
  BOOST_TEST(jobs() == "7 running n1; 7 completed n[1-2]");
}

BOOST_AUTO_TEST_CASE(a_listing_brings_what_the_hooks_have_missed_and_undoes_nothing_newer) {
  hook("n1", prolog, "1");
  hook("n2", prolog, "2");
  hook("n3", prolog, "3");
  pass(1min);
  const std::vector<scheduler_job> listed{{{"2"}, "ann", phase::running, "n[2,4],elsewhere"},
                                          {{"3"}, "ann", phase::ending, "n3"},
                                          {{"4"}, "ann", phase::failed, "n5"}};
  list(listed);
  BOOST_TEST(jobs() == "4 failed n5; 3 running n3; 2 running n[2,4]; 1 failed n1");
  BOOST_TEST(agent(1).orders.size() + agent(5).orders.size() == 4U);
  const auto before = store->latest().seq();
  list(listed);
  BOOST_TEST(store->latest().seq() == before);

  pass(5s);
  hook("n[2,4]", epilog, "2");
  hook("n6", prolog, "5");
  list(listed, 2s);
  BOOST_TEST(jobs().starts_with("5 running n6; 4 failed n5; 3 running n3; 2 completed"));
}

BOOST_AUTO_TEST_CASE(a_job_without_an_epilog_ends_also_after_the_clock_has_stepped_back) {
  hook("n1", prolog, "1");
  const auto view = store->latest();
  change([&](auto& decided) {
    return !health::record_job(decided, health::compare_jobs(view, {}, wall() - 24h, view.seq()));
  });
  BOOST_TEST(jobs() == "1 failed n1");
}

BOOST_AUTO_TEST_CASE(a_cancelled_job_is_checked_although_its_epilogs_say_that_it_ended_well) {
  hook("n[1-2]", prolog, "7");
  hook("n3", prolog, "8");
  hook("n[1-2]", epilog, "7");
  hook("n3", epilog, "8");
  fail("n[2-3]", failure_of("Application", check_action::admindown));
  const std::vector<scheduler_job> listed{{{"7"}, "ann", phase::failed, "n[1-2]"},
                                          {{"8"}, "ann", phase::completed, "n3"}};
  list(listed);
  BOOST_TEST(jobs() == "8 completed n3; 7 failed n[1-2]");
  BOOST_TEST(agent(1).orders.at(1).request.ended_jobs.at(0).id == "7");
  BOOST_TEST(healths() == "n[1,3-8] up; n2 suspect");
  const auto before = store->latest().seq();
  list(listed);
  BOOST_TEST(store->latest().seq() == before);
}

BOOST_AUTO_TEST_CASE(a_node_with_a_job_is_neither_switched_off_nor_removed_unless_forced) {
  hook("n1", prolog, "7");
  const auto plan = [&](power_order order) {
    order.chunk = 8;
    return change([&](auto& decided) {
             auto planned = power::plan_operation(decided, {order, "n[1-2]", "alice"}, {});
             power::begin_operation(decided, *planned).value();
             return planned;
           })
        .value();
  };
  const auto off = plan({power_action::off});
  BOOST_TEST(off.schedule.refused.at(xname(1)).starts_with("it runs job 7"));
  hook("n2", prolog, "8");
  storage::transaction late{store->latest(), "alice"};
  BOOST_TEST(
      power::record_intents(late, off.number, {{xname(2), {power_signal::shut_down}}}, {}, wall())
          .contains(xname(2)));
  BOOST_TEST(!plan({power_action::off, true}).schedule.refused.contains(xname(1)));

  const auto remove = [&](const char* force) {
    return change([&](auto& decided) {
      return hardware::remove_from_plan(decided, {{{"set", "n1"}, {"force", force}}});
    });
  };
  BOOST_TEST(remove("false").error().message.starts_with("n1 runs job 7"));
  BOOST_TEST(remove("true").has_value());
  BOOST_TEST(!store->latest().get<identity_record>(xname(1)));
}

BOOST_AUTO_TEST_CASE(a_sick_node_stays_out_of_service_when_it_moves) {
  fail("n1", failure_of("Alps", check_action::admindown));
  run("n1");
  change([&](auto& decided) {
    return hardware::move_in_plan(decided, {{{"from", "n1"}, {"to", xname(20)}}});
  }).value();
  settle();
  BOOST_TEST((record(20).health() == health_state::admindown));
}

BOOST_AUTO_TEST_CASE(only_our_own_drains_are_resumed_or_reworded) {
  change([&](auto& decided) {
    return health::hold_nodes(decided, {{{"set", "n[1-5]"}, {"reason", "fan \"3\""}}, "", "bob"},
                              wall());
  }).value();
  const std::string ours = "Muster: admindown: fan '3' (bob)";
  const auto orders =
      health::compare_drains(store->latest(), {{"n1"},
                                               {"n2", true, "Muster: suspect: Memory"},
                                               {"n3", true, ours},
                                               {"n4", true, "new cable"},
                                               {"n5", false, "down by hand"},
                                               {"n6", true, ours},
                                               {"n7", true, "NHC: old"},
                                               {"n8", true, ""},
                                               {"elsewhere", true, ours}});
  BOOST_TEST(orders.drain.size() == 1U);
  BOOST_TEST(join(orders.drain.at(ours), " ") == "n1 n2");
  BOOST_TEST(join(orders.resume, " ") == "n6");
}

BOOST_AUTO_TEST_CASE(after_a_restore_nodes_are_drained_and_none_is_resumed) {
  change([&](auto& decided) {
    decided.put(restoration_record::key, restoration_record{});
    return health::hold_nodes(decided, {{{"set", "n1"}, {"reason", "fan"}}, "", "bob"}, wall());
  }).value();
  const auto orders =
      health::compare_drains(store->latest(), {{"n1"}, {"n2", true, "Muster: admindown: newer"}});
  BOOST_TEST(orders.drain.size() == 1U);
  BOOST_TEST(orders.resume.empty());
}

BOOST_AUTO_TEST_CASE(a_booting_node_gets_one_identity_and_none_while_its_agent_runs) {
  const auto fetch = [&](const std::string& key) {
    const auto got = change(
        [&](auto& decided) { return health::enrol_at_boot(decided, xname(1), key, wall()); });
    settle();
    return got ? "given" : got.error().message;
  };
  BOOST_TEST(fetch("a").contains("running"));
  say(1, {.goodbye = true});
  BOOST_TEST(fetch("a") == "given");
  BOOST_TEST(fetch("a") == "given");
  BOOST_TEST(fetch("b").contains("already"));
  boot(1);
  settle();
  say(1, {.goodbye = true});
  BOOST_TEST(fetch("b") == "given");
  change([&](auto& decided) {
    return health::revoke_nodes(decided, {{{"set", "n1"}}}, wall());
  }).value();
  now += 1h;
  BOOST_TEST(fetch("c").contains("revoked"));
}

BOOST_AUTO_TEST_SUITE_END()
