// What keeps the queue from making things worse, on a virtual clock.
#include <boost/test/unit_test.hpp>

#include "actors/health/rules/holds.hpp"
#include "actors/health/rules/judgement.hpp"
#include "actors/power/rules/operations.hpp"
#include "actors/remediation/rules/orders.hpp"
#include "config/action_file.hpp"
#include "tests/remediation/virtual_queue.hpp"

using namespace muster;
using namespace muster::test;
using namespace muster::remediation;
using namespace std::chrono_literals;
using lines = std::vector<std::string>;

namespace {

struct site : virtual_queue {
  explicit site(int nodes = 8, const std::string& actions = "") : virtual_queue{nodes, actions} {
    configure({.remediate = true, .suspect_mode = false});
  }

  void sicken(const std::string& set, check_action action = check_action::reboot) {
    fail(set, failure_of("Memory", action, 10));
    run(set);
  }

  template <class F>
  void as_alice(const F& decide, const text_map& parameters = {}) {
    change([&](auto& decided) {
      return decide(decided, api_call{parameters, "", "alice"});
    }).value();
    settle();
  }

  void pause(bool pauses) {
    as_alice([&](auto& decided, const auto& call) { return pause_queue(decided, call, pauses); });
  }

  void switch_power(power_action action, const std::string& set) {
    change([&](auto& decided) {
      auto planned =
          power::plan_operation(decided, {{.action = action, .chunk = 1}, set, "bob"}, {});
      power::begin_operation(decided, *planned).value();
      power::overrule_repairs(decided, *planned);
      return true;
    });
  }

  std::string history() const { return join(batches(), "; "); }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(guards_test, site)

BOOST_AUTO_TEST_CASE(a_fault_that_survives_reboots_escalates_and_stops_at_the_cap) {
  incurable = {1};
  dead = {2};
  sicken("n[1-2]");
  pass(1min);
  restart();
  finish();
  BOOST_TEST(history() == "reboot n[1-2]; powercycle n1; powercycle n2");
  BOOST_TEST(outcomes() == "n[1-2] failed (Memory has outlasted 2 reboots)");
  BOOST_TEST(healths() == "n[1-2] admindown; n[3-8] up");

  // Not even a pass ends that, and a person's word begins the count anew.
  agent(1).failures.clear();
  run("n1");
  pass(1min);
  BOOST_TEST(healths() == "n[1-2] admindown; n[3-8] up");
  as_alice(health::release_nodes, {{"set", "n1"}});
  sicken("n1");
  pass(5s);
  BOOST_TEST(batches().back() == "reboot n1");
}

BOOST_AUTO_TEST_CASE(a_node_that_needs_a_moment_after_its_boot_is_not_rebooted_again) {
  configure({.remediate = true, .suspect_time = 1min});
  incurable = {1};
  sicken("n1");
  pass(110s);
  BOOST_TEST(resets[1] == 1);
  BOOST_TEST(healths() == "n1 unavail; n[2-8] up");
  agent(1).failures.clear();
  finish();
  BOOST_TEST(outcomes() == "n1 done");
  BOOST_TEST(healths() == "n[1-8] up");
}

BOOST_AUTO_TEST_CASE(one_nodes_failure_does_not_fail_its_chunk_and_a_failed_halt_not_its_reboot) {
  refusing = {2};
  request("halt,dump,reboot", "n[1-3]").value();
  pass(4s);
  refusing = {3};
  finish();
  BOOST_TEST(outcomes() == "n1 done; n2 failed (halt: no way); n3 failed (reboot: no way)");
  BOOST_TEST(healths() == "n[1-2,4-8] up; n3 admindown");
  boot(3);
  pass(1s);
  BOOST_TEST(healths() == "n[1-8] up");
}

BOOST_AUTO_TEST_CASE(steps_are_dropped_for_a_node_that_recovers_is_booted_or_is_released) {
  pause(true);
  sicken("n[1-6]");
  agent(1).failures.clear();
  agent(2).failures.clear();
  boot(2);
  as_alice(health::release_nodes, {{"set", "n3"}});
  as_alice(cancel_requests, {{"set", "n4"}});
  switch_power(power_action::off, "n5");
  pass(15s);
  restart();
  pass(15s);
  BOOST_TEST(history() == "");
  pause(false);
  finish();
  BOOST_TEST(history() == "reboot n6");
  BOOST_TEST(healths() == "n[1-3,6-8] up; n[4-5] admindown");
}

BOOST_AUTO_TEST_CASE(jobs_are_awaited_and_locks_and_peoples_holds_keep_the_hub_away) {
  say(1, {.hook = hook_call{1, hook_kind::prolog, {"7"}}});
  const auto set_lock = [&](bool locked) {
    change([&](storage::transaction& decided) {
      locked ? decided.put(xname(2), lock_record{true}) : decided.erase<lock_record>(xname(2));
      decided.emit("node.locked", xname(2), {});
      return true;
    });
  };
  set_lock(true);
  as_alice(
      [&](auto& decided, const auto& call) { return health::hold_nodes(decided, call, wall()); },
      {{"set", "n3"}, {"reason", "debugging"}});
  request("reboot", "n[1-2]").value();
  sicken("n3");
  pass(10min);
  BOOST_TEST(history() == "");
  BOOST_TEST(healths() == "n1 unavail; n[2,4-8] up; n3 admindown");
  say(1, {.hook = hook_call{2, hook_kind::epilog, {"7"}}});
  set_lock(false);
  finish(5min);
  BOOST_TEST(history() == "reboot n[1-2]");
}

BOOST_AUTO_TEST_CASE(a_repeated_request_joins_and_a_node_has_one_action_at_a_time) {
  rules.actions["dump"].simultaneous = 4;
  times["dump"] = 1min;
  request("halt,dump", "n1").value();
  BOOST_TEST((*request("HALT, dump", "n1"))["requests"].items().at(0)["result"].text() == "joined");
  request("dump,reboot", "n1").value();
  request("halt", "n1").value();
  pass(30s);
  BOOST_TEST(history() == "halt n1; dump n1");
  finish();
  BOOST_TEST(history() == "halt n1; dump n1; dump n1; reboot n1; halt n1");
  BOOST_TEST(healths() == "n1 admindown; n[2-8] up");
  BOOST_TEST(
      request("halt,explode", "n1").error().message.starts_with("there is no action 'explode'"));
}

BOOST_AUTO_TEST_CASE(a_dump_that_has_no_room_or_never_comes_lets_the_reboot_go_on) {
  rules.limits.dump_quota = 1000;
  request("halt,dump,reboot", "n[1-2]").value();
  finish();
  BOOST_TEST(count_events("dump.stored") + 10 * count_events("dump.skipped") == 11U);
  rules.limits.dump_quota = 5000;
  results["dump"] = {};
  request("halt,dump,reboot", "n3").value();
  finish();
  BOOST_TEST(outcomes() == "n[1-2] done; n3 failed (dump: no core has arrived in time)");
  BOOST_TEST(healths() == "n[1-8] up");
}

BOOST_AUTO_TEST_CASE(no_more_than_the_budget_is_in_repair_also_across_a_restart) {
  rules.limits.budget = {.percent = 25};
  restart();
  sicken("n[1-5]");
  pass(10s);
  restart();
  pass(10s);
  BOOST_TEST(history() == "reboot n[1-2]");
  finish();
  BOOST_TEST(history() == "reboot n[1-2]; reboot n[3-4]; reboot n5");
}

BOOST_AUTO_TEST_CASE(a_slow_flood_trips_the_breaker_too_and_its_backlog_is_not_replayed) {
  options.breaker.limit = {.nodes = 3};
  rules.limits.budget = {.nodes = 1};
  restart();
  sicken("n[1-3]");
  pass(5s);
  sicken("n[4-5]");
  pass(2min);
  restart();
  pass(2min);
  BOOST_TEST(history() == "reboot n1");
  BOOST_TEST(healths() == "n[1,4-8] up; n[2-3] unavail");
  agent(2).failures.clear();
  agent(4).failures.clear();
  as_alice(reset_breaker);
  finish();
  BOOST_TEST(history() == "reboot n1; reboot n3; reboot n5");
  BOOST_TEST(healths() == "n[1-8] up");
}

BOOST_AUTO_TEST_CASE(five_thousand_failures_at_once_trip_the_breaker_and_touch_nothing) {
  site large{5000};
  large.sicken("n[1-5000]");
  large.pass(5s);
  BOOST_TEST(large.count_events("breaker.tripped") == 1U);
  BOOST_TEST(large.healths() == "n[1-5000] up");
  BOOST_TEST(large.record(5000).is_failing());
  BOOST_TEST(large.batches().empty());
}

BOOST_AUTO_TEST_CASE(a_persons_request_is_not_held_back_by_an_automatic_one) {
  options.breaker.limit = {.nodes = 2};
  restart();
  pause(true);
  sicken("n[1-2]");
  sicken("n3");
  pause(false);
  pass(5s);
  request("reboot", "n1").value();
  request("powercycle", "n2").value();
  finish(5min);
  BOOST_TEST(history() == "reboot n1; powercycle n2");
  BOOST_TEST(queue() == "");
  BOOST_TEST(healths() == "n[1-8] up");
}

BOOST_AUTO_TEST_CASE(a_request_that_waits_for_a_job_goes_ahead_when_it_is_repeated_for_that_job) {
  say(1, {.hook = hook_call{1, hook_kind::prolog, {"7"}}});
  request("reboot", "n1").value();
  pass(5s);
  BOOST_TEST(history() == "");
  request("reboot", "n1", {{"job", "7"}}).value();
  pass(5s);
  BOOST_TEST(history() == "reboot n1");
}

BOOST_AUTO_TEST_CASE(switching_on_a_node_that_is_on_does_not_drop_its_reboot) {
  pause(true);
  sicken("n1");
  switch_power(power_action::on, "n1");
  BOOST_TEST(queue() == "n1 reboot");
}

BOOST_AUTO_TEST_CASE(a_tripped_breaker_does_not_return_a_node_that_fails_after_its_reboot) {
  options.breaker.limit = {.nodes = 1};
  restart();
  incurable = {1};
  sicken("n[1-2]");
  request("reboot", "n1").value();
  pass(2min);
  BOOST_TEST(history() == "reboot n1");
  BOOST_TEST(healths() == "n1 unavail; n[2-8] up");
}

BOOST_AUTO_TEST_CASE(the_breaker_does_not_count_a_node_that_has_left_the_plan) {
  health::finding late;
  late.node = xname(99);
  late.what = health::finding::kind::answered;
  late.failures = {failure_of("Memory", check_action::reboot)};
  storage::transaction decided{store->latest(), "muster"};
  health::record_findings(decided, {late}, {}, 1);
  BOOST_TEST(!decided.changes_anything());
}

BOOST_AUTO_TEST_CASE(attempts_that_take_longer_than_their_window_stop_at_the_cap) {
  rules.limits.attempt_window = 30min;
  dead = {1};
  sicken("n1");
  finish();
  BOOST_TEST(history() == "reboot n1; powercycle n1");
  BOOST_TEST(healths() == "n1 admindown; n[2-8] up");
}

BOOST_AUTO_TEST_CASE(a_reboot_that_a_post_brings_stops_at_the_cap) {
  rules.actions["dump"].post = {"reboot"};
  for (int round = 0; round < 3; ++round) {
    sicken("n1", check_action::dump);
    finish();
  }
  BOOST_TEST(resets[1] == 2);
  BOOST_TEST(outcomes() == "n1 failed (Memory has outlasted 2 reboots)");
}

BOOST_AUTO_TEST_CASE(a_node_that_recovers_while_an_earlier_step_runs_is_not_rebooted) {
  site other{2, "[reboot]\npre: logs\n[logs]\ncommand: true"};
  other.times["logs"] = 1min;
  other.sicken("n1");
  other.pass(5s);
  other.agent(1).failures.clear();
  other.finish();
  BOOST_TEST(other.history() == "logs n1");
  BOOST_TEST(other.outcomes() == "n1 cancelled (it has recovered)");
  BOOST_TEST(other.healths() == "n[1-2] up");
}

BOOST_AUTO_TEST_CASE(a_dry_run_bears_an_awaited_node_whose_agent_has_gone_with_its_hardware) {
  request("reboot", "n1").value();
  pass(10s);
  change([&](storage::transaction& decided) {
    decided.erase<agent_record>(xname(1));
    decided.emit("agent.revoked", xname(1), {});
    return true;
  });
  const auto planned = request("halt", "n1", {{"dry_run", "true"}}).value();
  BOOST_TEST(planned["batches"].items().at(0)["action"].text() == "halt");
}

BOOST_AUTO_TEST_CASE(a_node_that_could_not_be_halted_returns_when_it_recovers) {
  refusing = {1};
  sicken("n1", check_action::dump);
  finish();
  BOOST_TEST(outcomes() == "n1 failed (halt: no way)");
  agent(1).failures.clear();
  run("n1");
  BOOST_TEST(healths() == "n[1-8] up");
}

BOOST_AUTO_TEST_CASE(maxdumps_holds_for_the_checks_after_a_reset_of_the_breaker) {
  options.breaker.limit = {.nodes = 3};
  restart();
  sicken("n[1-4]", check_action::dump_reboot);
  agent(4).failures.clear();
  as_alice(reset_breaker);
  finish();
  BOOST_TEST(outcomes() == "n[1-3] done");
  BOOST_TEST(count_events("dump.stored") == 1U);
}

BOOST_AUTO_TEST_CASE(a_dry_run_prints_the_batches_that_then_run) {
  site other{120,
             "[reboot]\npre: shutdown\npost: note\n[note]\ncommand: true\nmax_cnames: "
             "70\naccumulation_time: 600"};
  const auto before = other.store->latest().seq();
  const auto planned = other.request("reboot", "n[1-120]", {{"dry_run", "true"}}).value();
  BOOST_TEST(other.store->latest().seq() == before);
  lines foreseen;
  for (const auto& batch : planned["batches"].items())
    foreseen.push_back(batch["action"].text() + " " + batch["nodes"].text());
  other.request("reboot", "n[1-120]").value();
  other.finish();
  auto done = other.batches();
  // How the actions interleave depends on how long each takes.
  for (auto* some : {&foreseen, &done})
    std::ranges::stable_sort(*some, {}, [](const std::string& line) { return line[0]; });
  BOOST_TEST(foreseen == done, boost::test_tools::per_element());
  BOOST_TEST(done.size() == 8U);
}

BOOST_AUTO_TEST_CASE(a_file_of_actions_reads_as_people_write_it_and_names_each_fault) {
  const auto table =
      read_actions(
          "# Site\n[DEFAULT]\ntimeout = 90\n\n[ Flash ] ; firmware\n  COMMAND : a; b # c\n    d\n"
          "  Max_Cnames: Unlimited  # all\naccumulation_time: 0.5\npre: Halt, dump\n",
          "f")
          .value();
  BOOST_TEST((table.at("flash") == action_rule{"a; b # c\nd", 0, 1, 500ms, 90s, {"halt", "dump"}}));
  BOOST_TEST((table.at("reboot") == built_in_actions().at("reboot")));
  const auto fault_of = [](const char* text) { return read_actions(text, "f").error().message; };
  BOOST_TEST(fault_of("[a]\ncommand: x\npre: b\n[b]\ncommand: x\npre: a")
                 .starts_with("f:3: pre: pre and post form a cycle"));
  BOOST_TEST(fault_of("[reboot]\n\npost: nap").starts_with("f:3: post: there is no action 'nap'"));
  BOOST_TEST(fault_of("[reboot]\nmax_cnames: 0").starts_with("f:2: max_cnames: '0'"));
  BOOST_TEST(fault_of("[reboot]\ntimeout: -1").starts_with("f:2: timeout: '-1'"));
  BOOST_TEST(fault_of("[reboot]\ntimout: 1").starts_with("f:2: timout: there is no such key"));
  BOOST_TEST(fault_of("[a]\ntimeout: 1") == "f:1: [a] has no command");
  BOOST_TEST(fault_of("[halt]\n[HALT]") == "f:2: [halt] is on line 1 already");
  BOOST_TEST(fault_of("command: x") == "f:1: a [SECTION] must come first");
}

BOOST_AUTO_TEST_SUITE_END()
