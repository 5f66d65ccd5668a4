// Power operations on a virtual clock.
#include <boost/test/unit_test.hpp>

#include "tests/power/virtual_nodes.hpp"

using namespace muster;
using namespace muster::test;
using namespace std::chrono_literals;
using enum power_action;

BOOST_FIXTURE_TEST_SUITE(operations_test, virtual_nodes)

BOOST_AUTO_TEST_CASE(a_node_is_forced_off_only_after_its_grace_time) {
  node(1).shutdown_time = 59s;
  node(2).ignores_shutdown = true;
  node(3).shows.power = state::off;
  begin("cn[1-3]", {off}).value();
  run_until([&] { return node(2).got.contains("force_off"); });
  BOOST_TEST((now.time_since_epoch() >= 60s && now.time_since_epoch() < 61s));
  BOOST_TEST(finish() == "cn1 done; cn2 done (forced off after the grace time); cn3 unchanged");
  BOOST_TEST(node(1).got == "shut_down");
  BOOST_TEST(node(2).got == "shut_down force_off");
  BOOST_TEST(node(3).got == "");
  BOOST_TEST(refreshed.size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_chunk_is_one_commit_and_chunks_are_a_stagger_apart) {
  begin("cn[1-8]", {.action = reset, .chunk = 3, .stagger_ms = 10'000}).value();
  BOOST_TEST(finish() == "cn[1-8] done");
  BOOST_TEST((node(3).started_at == node(1).started_at));
  BOOST_TEST((node(4).started_at - node(3).started_at == 10s));
  BOOST_TEST((node(8).started_at - node(3).started_at == 20s));
  const auto intents = events("power.intent");
  BOOST_TEST(intents.size() == 3U);
  BOOST_TEST(intents.at(2)["data"]["restart"].text() == "x1c0s[7-8]b0n0");
  BOOST_TEST(intents.at(2)["cause"].integer() == events("power.requested").at(0)["seq"].integer());
  BOOST_TEST(events("power.outcome").at(7)["cause"].integer() == intents.at(2)["seq"].integer());
}

BOOST_AUTO_TEST_CASE(nodes_that_go_off_together_still_start_a_chunk_at_a_time) {
  for (int number = 1; number <= 8; ++number)
    node(number).shutdown_time = 50s - (number - 1) / 2 * 10s;
  begin("cn[1-8]", {.action = cycle, .chunk = 2, .stagger_ms = 10'000}).value();
  BOOST_TEST(finish() == "cn[1-8] done");
  std::vector<instant> starts;
  for (int number = 1; number <= 8; ++number)
    starts.push_back(node(number).started_at);
  std::ranges::sort(starts);
  for (std::size_t index = 2; index < starts.size(); ++index)
    BOOST_TEST((starts[index] - starts[index - 2] >= 10s));
}

BOOST_AUTO_TEST_CASE(a_silent_controller_holds_its_chunk_for_a_second_at_most) {
  node(2).is_silent = true;
  begin("cn[1-8]", {reset}).value();
  BOOST_TEST(finish() == "cn[1,3-8] done; cn2 failed (no answer)");
  BOOST_TEST((node(8).started_at.time_since_epoch() < 2s));
}

BOOST_AUTO_TEST_CASE(a_crash_at_any_step_sends_no_signal_twice) {
  node(1).shows.boot_mark = "boot";
  node(2).ignores_shutdown = true;
  std::set<std::string> outcomes;
  for (const auto action : {cycle, reset}) {
    for (int steps = 0, crashed = 1; crashed == 1; ++steps) {
      for (const int number : {1, 2, 3}) {
        node(number).got.clear();
        node(number).shows.power = state::on;
      }
      begin("cn[1-3]", {.action = action, .chunk = 2, .stagger_ms = 100, .grace_ms = 300}).value();
      for (int taken = 0; taken < steps; ++taken)
        step();
      crashed = storage::ledger_in(store->latest()).open.empty() ? 0 : 1;
      if (crashed == 1)
        restart();
      outcomes.insert(finish());
      for (const int number : {1, 2, 3}) {
        const auto signals = split(node(number).got, ' ');
        BOOST_TEST(std::set(signals.begin(), signals.end()).size() == signals.size(),
                   "after " << steps << " steps: " << node(number).got);
      }
    }
  }
  BOOST_TEST(outcomes.contains("cn[1,3] done; cn2 done (forced off after the grace time)"));
  BOOST_TEST(
      outcomes.contains("cn[1,3] done; cn2 unconfirmed (the reset may have happened and is "
                        "not repeated: the hub was restarted)"));
}

BOOST_AUTO_TEST_CASE(a_lost_reply_is_settled_by_looking) {
  for (const int number : {1, 2})
    node(number).answers = {receipt::kind::unknown, "timed out"};
  node(1).shows.boot_mark = "boot";
  begin("cn[1-2]", {reset}).value();
  BOOST_TEST(
      finish() ==
      "cn1 done; cn2 unconfirmed (the reset may have happened and is not repeated: timed out)");
  begin("cn2", {cycle}).value();
  BOOST_TEST(finish() == "cn2 done");
  BOOST_TEST(node(2).got == "restart shut_down on");
}

BOOST_AUTO_TEST_CASE(a_late_lock_protects_from_the_chunk_and_from_the_forced_step) {
  node(1).ignores_shutdown = true;
  begin("cn[1-3]", {.action = off, .chunk = 1, .stagger_ms = 1000}).value();
  run_until([&] { return node(1).got == "shut_down"; });
  lock("cn[1-2]").value();
  BOOST_TEST(finish() ==
             "cn3 done; cn2 refused (locked); cn1 refused (locked, after the shutdown)");
  BOOST_TEST(node(1).got == "shut_down");
  BOOST_TEST(node(2).got == "");
}

BOOST_AUTO_TEST_CASE(a_node_has_one_action_at_a_time) {
  begin("cn[1-2]", {off}).value();
  begin("cn[2-3]", {reset}).value();
  BOOST_TEST(finish() == "cn3 done; cn2 refused (busy with operation 1)");
  begin("cn3", {nmi}).value();
  BOOST_TEST(finish() == "cn3 done");
}

BOOST_AUTO_TEST_CASE(nothing_is_forced_unseen_or_after_a_declined_shutdown) {
  node(1).ignores_shutdown = true;
  node(2).answers = {receipt::kind::declined, "HTTP 503"};
  begin("cn[1-2]", {off}).value();
  run_until([&] { return node(1).got == "shut_down"; });
  node(1).is_silent = true;
  BOOST_TEST(finish() ==
             "cn2 failed (the shutdown was declined: HTTP 503); cn1 unconfirmed (it "
             "cannot be read after the shutdown: no answer)");
  BOOST_TEST(node(1).got + " " + node(2).got == "shut_down shut_down");
}

BOOST_AUTO_TEST_CASE(the_steps_follow_what_a_controller_offers) {
  node(1).shows.offered = {power_signal::on, power_signal::force_off};
  node(2).shows.offered = {power_signal::force_off};
  node(3).shows.power = state::off;
  begin("cn[1-3]", {.action = reset, .next_boot = boot_device::pxe}).value();
  BOOST_TEST(finish() ==
             "cn1 done; cn3 failed (it is off); cn2 failed (its controller offers no "
             "way to do reset)");
  BOOST_TEST(node(1).got == "pxe force_off on");
  BOOST_TEST(node(2).got + node(3).got == "");
  begin("cn[3-4]", {.action = cycle, .force = true}).value();
  BOOST_TEST(finish() == "cn[3-4] done");
  BOOST_TEST(node(3).got + ", " + node(4).got == "on, force_off on");
}

BOOST_AUTO_TEST_CASE(a_hub_that_was_down_for_hours_takes_no_further_step) {
  node(1).ignores_shutdown = true;
  begin("cn[1-3]", {.action = off, .chunk = 1, .stagger_ms = 1000}).value();
  run_until([&] { return node(1).got == "shut_down"; });
  const auto start_after = [&](auto pause) {
    now += pause;
    return commit([&](auto& change) {
      power::cancel_stale_operations(change, wall());
      return change.changes_anything();
    });
  };
  BOOST_TEST(!start_after(30min));
  BOOST_TEST(start_after(2h));
  restart();
  BOOST_TEST(finish() ==
             "cn[2-3] cancelled (the hub was down for too long); cn1 cancelled (the "
             "hub was down for too long, after the shutdown)");
  BOOST_TEST(node(1).got + node(2).got == "shut_down");
}

BOOST_AUTO_TEST_CASE(a_cancelled_operation_waits_out_neither_a_grace_time_nor_a_stagger) {
  node(1).ignores_shutdown = true;
  node(2).shutdown_time = 70min;
  node(3).shutdown_time = 61min;
  begin("cn[1-4]", {.action = cycle, .chunk = 1, .stagger_ms = 600'000, .grace_ms = 7'200'000})
      .value();
  run_until([&] { return now.time_since_epoch() >= 85min; });
  const auto cancelled_at = now;
  cancel();
  BOOST_TEST(finish() == "cn[1,3] cancelled (by alice, after the shutdown); cn[2,4] done");
  BOOST_TEST((now - cancelled_at < 1s));
  BOOST_TEST(node(1).got + ", " + node(3).got == "shut_down, shut_down");
  begin("cn1", {.action = off, .force = true}).value();
  BOOST_TEST(finish() == "cn1 done");
}

BOOST_AUTO_TEST_CASE(ten_thousand_nodes_go_no_faster_than_their_controllers_answer) {
  using namespace power;
  stored_operation large{1, {{.action = off, .chunk = 500, .grace_ms = 60'000}}};
  large.schedule.chunks.resize(20);
  for (int number = 0; number < 10'000; ++number)
    large.schedule.chunks[number / 500].push_back(xname(number));
  operation_machine machine{large, now};
  constexpr auto time_for_a_call = 30ms;
  std::deque<operation_input> answers;
  std::set<std::string> gone_off;
  std::size_t most_waiting = 0;
  std::size_t outcomes = 0;
  const auto tell = [&](const operation_input& input) {
    for (const auto& effect : machine.take(input, now)) {
      if (const auto* read = std::get_if<read_power>(&effect)) {
        auto shows = virtual_node{}.shows;
        shows.power = gone_off.contains(read->node) ? state::off : state::on;
        answers.emplace_back(power_read{read->node, shows});
      } else if (const auto* sent = std::get_if<carry_out>(&effect)) {
        BOOST_REQUIRE(gone_off.insert(sent->node).second);
        answers.emplace_back(carried_out{sent->node});
      } else if (const auto* ended = std::get_if<store_outcomes>(&effect)) {
        outcomes += ended->tasks.size();
        answers.emplace_front(outcomes_stored{});
      } else if (std::holds_alternative<store_intents>(effect)) {
        answers.emplace_front(intents_stored{});
      } else if (std::holds_alternative<refresh>(effect)) {
        answers.emplace_front(power::refreshed{});
      }
    }
  };
  for (; !machine.has_ended() && now.time_since_epoch() < 1h; now += time_for_a_call) {
    tell(time_passed{});
    most_waiting = std::max(most_waiting, answers.size());
    if (answers.empty())
      continue;
    const auto next = std::move(answers.front());
    answers.pop_front();
    tell(next);
  }
  BOOST_TEST(gone_off.size() == 10'000U);
  BOOST_TEST(outcomes == 10'000U);
  // No call has waited for as long as it may take to connect.
  BOOST_TEST((most_waiting * time_for_a_call < 5s), most_waiting);
}

BOOST_AUTO_TEST_CASE(a_bad_request_starts_nothing) {
  BOOST_TEST(!begin(" ", {off}));
  BOOST_TEST(!begin("cn[1-9]", {off}));
  BOOST_TEST(!begin("cn1", {next_boot}));
  BOOST_TEST(!begin("cn1", {.action = off, .next_boot = boot_device::pxe}));
  BOOST_TEST(!begin("cn1", {.action = off, .grace_ms = 100'000'000}));
  BOOST_TEST(events("power.requested").empty());
}

BOOST_AUTO_TEST_SUITE_END()
