// Presence, rounds, suspect mode and holds, on a virtual clock.
#include <boost/test/unit_test.hpp>

#include "actors/health/rules/holds.hpp"
#include "messages/hardware.hpp"
#include "tests/health/virtual_cluster.hpp"

using namespace muster;
using namespace muster::test;
using namespace std::chrono_literals;
constexpr auto admindown = check_action::admindown;
constexpr auto die = check_action::die;
constexpr auto dump = check_action::dump;
constexpr auto reboot = check_action::reboot;
constexpr auto dump_reboot = check_action::dump_reboot;

namespace {

struct fixture : virtual_cluster {
  result<value> down(const std::string& who, const std::string& set) {
    auto held = change([&](auto& decided) {
      return health::hold_nodes(decided, {{{"set", set}, {"reason", "fan"}}, "", who}, wall());
    });
    settle();
    return held;
  }

  void up(const std::string& who, const text_map& parameters) {
    change([&](auto& decided) {
      return health::release_nodes(decided, {parameters, "", who});
    }).value();
    settle();
  }

  void set_power(int number, state power) {
    change([&](storage::transaction& decided) {
      decided.put(xname(number), node_record{power});
      decided.emit("node.state", xname(number), {});
      return true;
    });
    settle();
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(rounds_test, fixture)

BOOST_AUTO_TEST_CASE(heartbeats_drive_the_state_and_never_reach_the_disk) {
  BOOST_TEST(states() == "n[1-8] Ready");
  const auto before = store->latest().seq();
  pass(2min);
  run("n[1-8]");
  BOOST_TEST(store->latest().seq() == before);

  agent(1).is_running = false;
  say(2, {.goodbye = true});
  agent(2).is_running = false;
  pass(10s);
  BOOST_TEST(states() == "n[1,3-8] Ready; n2 Halt");
  pass(10s);
  BOOST_TEST(states() == "n1 Standby; n2 Halt; n[3-8] Ready");
  agent(1).is_running = true;
  pass(5s);
  BOOST_TEST(states() == "n[1,3-8] Ready; n2 Halt");
}

BOOST_AUTO_TEST_CASE(a_heartbeat_does_not_argue_with_a_controller_that_says_off) {
  set_power(1, state::off);
  pass(20s);
  BOOST_TEST(states() == "n1 Off; n[2-8] Ready");
  set_power(1, state::on);
  pass(5s);
  BOOST_TEST(states() == "n[1-8] Ready");
}

BOOST_AUTO_TEST_CASE(nodes_are_not_blamed_for_a_hub_that_was_stalled_or_down) {
  agent(3).hangs = true;
  options.interval = 10s;
  restart(3h);
  pass(12s);
  stall(3h);
  pass(5s);
  BOOST_TEST(count_events("agent.silent") == 0U);
  BOOST_TEST(healths() == "n[1-8] up");

  agent(1).is_running = false;
  restart();
  pass(40s);
  BOOST_TEST(states() == "n[1-8] Ready");
  pass(10s);
  BOOST_TEST(states() == "n1 Standby; n[2-8] Ready");
}

BOOST_AUTO_TEST_CASE(each_boot_is_checked_once_and_a_new_connection_is_no_boot) {
  BOOST_TEST(agent(1).orders.size() == 1U);
  restart();
  BOOST_TEST(agent(1).orders.size() == 1U);
  fail("n1", failure_of("Filesystem", admindown));
  agent(1).hangs = true;
  boot(1);
  settle();
  agent(1).hangs = false;
  restart();
  BOOST_TEST(healths() == "n1 suspect; n[2-8] up");
}

BOOST_AUTO_TEST_CASE(a_suspect_returns_as_soon_as_its_failed_checks_pass) {
  fail("n[1-2]", failure_of("Application", admindown, 10));
  fail("n[2-3]", failure_of("Memory", check_action::log));
  const auto outcomes = run("n[1-4]", "77");
  BOOST_TEST((outcomes[0].health == health_state::suspect));
  BOOST_TEST(outcomes[2].results.at(0).check == "Memory");
  BOOST_TEST(healths() == "n[1-2] suspect; n[3-8] up");

  const auto before = store->latest().seq();
  agent(2).failures[0].detail = "another reading";
  pass(35s);
  BOOST_TEST(store->latest().seq() == before);
  BOOST_TEST(agent(2).orders.size() == 2U + 3U);
  BOOST_TEST(agent(2).orders.back().request.only == std::vector<std::string>{"file:Application"});
  BOOST_TEST(agent(2).orders.back().request.ended_jobs.at(0).id == "77");
  BOOST_TEST(agent(3).orders.size() == 2U);

  agent(2).failures.erase(agent(2).failures.begin());
  pass(11s);
  BOOST_TEST(healths() == "n1 suspect; n[2-8] up");
  BOOST_TEST(record(2).failures.at(0).check == "Memory");
}

BOOST_AUTO_TEST_CASE(the_suspect_window_survives_restarts_and_ends_with_a_last_try) {
  fail("n[1-2]", failure_of("Alps", admindown, 600));
  run("n[1-2]");
  restart(20min);
  pass(14min);
  BOOST_TEST(healths() == "n[1-2] suspect; n[3-8] up");
  agent(2).failures.clear();
  restart(2h);
  pass(1s);
  BOOST_TEST(healths() == "n1 admindown; n[2-8] up");
}

BOOST_AUTO_TEST_CASE(an_unreachable_node_is_suspect_and_returns_with_its_agent) {
  configure({.connect_time = 30s, .suspect_time = 10min});
  agent(1).is_running = agent(2).is_running = false;
  fail("n3", failure_of("Alps", admindown));
  const auto began = now;
  const auto outcomes = run("n[1-8]");
  BOOST_TEST(outcomes[0].results.at(0).detail == "it does not answer");
  BOOST_TEST((now - began >= 30s));
  // The sick node did not wait for the silent ones.
  BOOST_TEST((record(3).holds.at(0).since < wall() - 28s));
  agent(2).is_running = true;
  pass(6s);
  BOOST_TEST(healths() == "n[1,3] suspect; n[2,4-8] up");
  pass(11min);
  BOOST_TEST(healths() == "n[1,3] admindown; n[2,4-8] up");
  fail("n1", failure_of("Memory", reboot));
  boot(1);
  pass(1s);
  BOOST_TEST(healths() == "n1 suspect; n[2,4-8] up; n3 admindown");
}

BOOST_AUTO_TEST_CASE(several_failures_give_one_request_and_admindown_prevents_a_reboot) {
  configure({.remediate = true, .max_dumps = 8, .suspect_mode = false});
  fail("n[1,4-5]", failure_of("A", dump));
  fail("n[2,4-6]", failure_of("B", reboot));
  fail("n3", failure_of("C", dump_reboot));
  fail("n[5,7]", failure_of("D", admindown));
  fail("n6", failure_of("E", die));
  run("n[1-8]");
  BOOST_TEST(healths() == "n[1,5-7] admindown; n[2-4] unavail; n8 up");
  BOOST_TEST(queue() == "n[1,5] halt,dump; n2 reboot; n[3-4] halt,dump,reboot; n6 halt");
  run("n[1-8]");
  BOOST_TEST(count_events("request.filed") == 6U);
}

BOOST_AUTO_TEST_CASE(a_round_has_maxdumps_dumps_drawn_at_random) {
  std::set<std::string> draws;
  for (options.seed = 0; options.seed < 6; ++options.seed) {
    restart();
    configure({.remediate = true, .max_dumps = 2, .suspect_time = 5s});
    fail("n[1-8]", failure_of("Application", dump));
    run("n[1-8]");
    pass(6s);
    draws.insert(queue());
    std::size_t requests = 0;
    store->latest().scan("queue", "", [&](auto&) { return ++requests; });
    BOOST_TEST(requests == 2U);
    up("alice", {{"set", "n[1-8]"}});
    BOOST_TEST(queue() == "");
    for_each("n[1-8]", [&](int number) { agent(number).failures.clear(); });
  }
  BOOST_TEST(draws.size() > 2U);
}

BOOST_AUTO_TEST_CASE(without_dumpdon_the_hub_only_records_what_it_would_have_done) {
  configure({.suspect_mode = false});
  fail("n1", failure_of("Alps", dump_reboot));
  run("n1");
  BOOST_TEST(healths() == "n1 admindown; n[2-8] up");
  BOOST_TEST(queue() == "");
  BOOST_TEST(count_events("request.withheld") == 1U);
}

BOOST_AUTO_TEST_CASE(the_checks_release_their_own_hold_and_no_other) {
  configure({.suspect_mode = false});
  fail("n[1-2]", failure_of("Alps", admindown));
  run("n[1-2]");
  down("alice", "n[2-3]").value();
  down("bob", "n3").value();
  BOOST_TEST(!down("checks", "n4"));
  agent(1).failures = agent(2).failures = {};
  run("n[1-8]");
  BOOST_TEST(healths() == "n[1,4-8] up; n[2-3] admindown");
  up("alice", {{"set", "n[2-3]"}});
  BOOST_TEST(healths() == "n[1-2,4-8] up; n3 admindown");
  up("alice", {{"set", "n3"}, {"all", "true"}});
  BOOST_TEST(healths() == "n[1-8] up");
}

BOOST_AUTO_TEST_CASE(a_site_can_leave_the_return_from_admindown_to_people) {
  options.releases_admindown = false;
  restart();
  configure({.suspect_mode = false});
  fail("n1", failure_of("Alps", admindown));
  run("n1");
  agent(1).failures.clear();
  run("n1");
  BOOST_TEST(healths() == "n1 admindown; n[2-8] up");
}

BOOST_AUTO_TEST_CASE(a_retry_that_a_person_has_overtaken_changes_nothing) {
  fail("n1", failure_of("Alps", admindown, 5));
  run("n1");
  agent(1).hangs = true;
  pass(6s);
  up("alice", {{"set", "n1"}});
  say(1, {.checked = report_of(agent(1).orders.back().number, agent(1).failures)});
  pass(1s);
  BOOST_TEST(healths() == "n[1-8] up");
}

BOOST_AUTO_TEST_CASE(the_late_report_of_a_retry_does_not_answer_another_order) {
  fail("n1", failure_of("Alps", admindown, 5));
  fail("n1", failure_of("Ecc", admindown, 600));
  run("n1");
  agent(1).hangs = true;
  pass(6s);
  const auto retry = agent(1).orders.back();
  BOOST_TEST(retry.request.only == std::vector<std::string>{"file:Alps"});
  say(1, {.hello = agent_hello{xname(1), agent(1).boot_id}});
  say(1, {.checked = report_of(retry.number, {})});
  pass(1s);
  BOOST_TEST(healths() == "n1 suspect; n[2-8] up");

  restart();
  pass(6s);
  BOOST_TEST(agent(1).orders.back().number > retry.number);
}

BOOST_AUTO_TEST_CASE(new_files_are_tried_on_suspects_at_once) {
  fail("n1", failure_of("Alps", admindown, 600));
  run("n1");
  agent(1).failures.clear();
  configure({});
  pass(1s);
  BOOST_TEST(agent(1).orders.back().files.size() == 1U);
  BOOST_TEST(healths() == "n[1-8] up");
  run("n1");
  BOOST_TEST(agent(1).orders.back().files.empty());
}

BOOST_AUTO_TEST_CASE(periodic_rounds_spare_nodes_that_are_off_or_have_shut_down) {
  options.interval = 1min;
  restart();
  say(2, {.goodbye = true});
  set_power(3, state::off);
  for_each("n[1-3]", [&](int number) { agent(number).is_running = false; });
  pass(125s);
  BOOST_TEST(healths() == "n1 suspect; n[2-8] up");
  BOOST_TEST(agent(4).orders.size() == 3U);
  BOOST_TEST(run("n3").at(0).results.at(0).detail == "the node is off");
}

BOOST_AUTO_TEST_CASE(a_full_disk_fails_the_round_and_the_hub_goes_on_afterwards) {
  fail("n1", failure_of("Alps", admindown));
  disk_is_full = true;
  BOOST_TEST(run("n1").empty());
  boot(1);
  pass(10s);
  disk_is_full = false;
  pass(10s);
  BOOST_TEST(healths() == "n1 suspect; n[2-8] up");
}

BOOST_AUTO_TEST_SUITE_END()
