#include <algorithm>

#include <boost/test/unit_test.hpp>

#include "actors/hardware/rules/operator_changes.hpp"
#include "actors/hardware/rules/plan_changes.hpp"
#include "tests/actors/virtual_room.hpp"

using namespace muster;
using namespace muster::test;
using namespace muster::hardware;
using namespace std::chrono_literals;

namespace {

result<value> trust_set(storage::transaction& change, const api_call& call) {
  return trust_controllers(change, call).value().reply;
}

bool was_offered(const device& peer, const std::string& password) {
  return std::ranges::count(peer.offered, password) > 0;
}

constexpr auto announcing_plan = R"([[nodes]]
                                    xname = "x1c0s[4-5]b0n0"
                                    name = "n[4-5]"
                                    [[networks]]
                                    name = "management"
                                    ranges = ["192.0.2.0/24"]
                                    management = true)";

controller_hint announced(int slot, const std::string& address) {
  return {fmt::format("x1c0s{}b0", slot), controller_hint::kind::announced, "https://" + address};
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(controllers_test, virtual_room)

BOOST_AUTO_TEST_CASE(silence_is_not_absence_until_an_operator_says_so) {
  BOOST_TEST(decide(mark_empty, {{"set", "n1"}}).error().message.contains("answered"));
  at("bmc1").silent = true;
  pass(2min);
  const auto noticed = mark();
  pass(1h);
  BOOST_TEST(mark() == noticed);
  BOOST_TEST(node("@unreachable")["state"].text() == "On");
  BOOST_TEST(node("n1")["flag"].text() == "Warning");
  BOOST_TEST(where("A-00") == "x1c0s1b0n0d0");

  decide(mark_empty, {{"set", "n1"}}).value();
  pass(5min);
  BOOST_TEST(node("@absent")["state"].text() == "Empty");
  BOOST_TEST(where("A-00") == "");
  at("bmc1").silent = false;
  pass(2min);
  BOOST_TEST(where("A-00") == "x1c0s1b0n0d0");
}

BOOST_AUTO_TEST_CASE(a_slot_empties_only_when_it_is_silent_and_its_chassis_agrees) {
  at("cmm") = {.pin = "key-cmm", .truth = {.slots = {{"s1", true}, {"s2", false}, {"s3", true}}}};
  import(R"([[nodes]]
            xname = "x1c0s[1-3]b0n0"
            name = "n[1-3]"
            controller = "bmc[1-3]"
            [[controllers]]
            xname = "x1c0b0"
            address = "cmm")");
  at("bmc3").silent = true;
  pass(5min);
  BOOST_TEST(node("n2")["state"].text() == "On");
  BOOST_TEST(node("n3")["state"].text() == "On");

  at("bmc1").silent = true;
  at("cmm").truth.slots[0].present = false;
  BOOST_TEST(name_of(rescan("n1").at("x1c0s1b0").status) == "absent");
  BOOST_TEST(node("n1")["state"].text() == "Empty");
  BOOST_TEST(history("A").ends_with("part.removed x1c0s1b0n0"));
}

BOOST_AUTO_TEST_CASE(a_wrong_password_costs_one_device_and_locks_no_account) {
  at("bmc1").password = "changed";
  at("bmc1").offered.clear();
  pass(30min);
  BOOST_TEST(status("n1") == "refused");
  BOOST_TEST(status("n2") == "reachable");
  BOOST_TEST(query("/location", {{"name", "n1"}})["management"]["reason"].text() ==
             "wrong password");
  BOOST_TEST(decide(mark_empty, {{"set", "n1"}}).error().message.contains("answered"));
  for (int second = 0; second < 10; ++second) {
    tell(controller_hint{"x1c0s1b0"});
    decide([&](auto& change,
               auto& call) { return hardware::set_credentials(change, call, policy.secrets); },
           {{"scope", "x2"}, {"user", "root"}, {"password", std::to_string(second)}})
        .value();
    pass(1s);
  }
  BOOST_TEST(at("bmc1").offered.size() <= 4U);
  set_credentials("factory", "changed");
  BOOST_TEST(status("n1") == "reachable");
  BOOST_TEST(at("bmc1").password == "changed");
}

BOOST_AUTO_TEST_CASE(an_unknown_key_gets_no_site_password_until_an_operator_trusts_it) {
  send(errand::kind::rotate, "n1");
  at("bmc1").pin = "after-update";
  at("bmc1").offered.clear();
  rescan("n1");
  set_credentials("factory", "initial");
  pass(30min);
  BOOST_TEST(status("n1") == "untrusted");
  BOOST_CHECK(
      std::ranges::all_of(at("bmc1").offered, [](auto& sent) { return sent == "initial"; }));
  BOOST_TEST(decide(trust_set, {{"set", "@all"}})->items().size() == 1U);
  BOOST_TEST(rescan("n1").at("x1c0s1b0").fault == "");
  BOOST_TEST(at("bmc1").offered.back() == "own-1");
  BOOST_TEST(!history("n1").contains("replaced"));
}

BOOST_AUTO_TEST_CASE(taking_the_factory_password_does_not_earn_the_sites) {
  set_credentials("factory", "initial");
  at("bmc1") = blade("Z");
  at("bmc1").password = "initial";
  pass(2min);
  BOOST_TEST(node("n1")["serial"].text() == "Z");
  at("bmc1").password = "site-secret";
  restart();
  pass(30min);
  BOOST_TEST(status("n1") == "untrusted");
  BOOST_TEST(!was_offered(at("bmc1"), "site-secret"));
}

BOOST_AUTO_TEST_CASE(with_a_ca_only_signed_keys_are_trusted_even_at_first_contact) {
  policy.has_ca = true;
  at("bmc4") = blade("D");
  at("bmc5") = blade("E");
  at("bmc4").signed_by_ca = true;
  import("[[nodes]]\nxname = 'x1c0s[4-5]b0n0'\nname = 'n[4-5]'\ncontroller = 'bmc[4-5]'");
  BOOST_TEST(status("n5") == "untrusted");
  BOOST_TEST(at("bmc5").offered.empty());
  at("bmc4").pin = "renewed";
  BOOST_TEST(rescan("n4").at("x1c0s4b0").fault == "");
}

BOOST_AUTO_TEST_CASE(pin_and_password_follow_a_controller_that_moves) {
  send(errand::kind::rotate, "n[1-2]");
  std::swap(at("bmc1"), at("bmc2"));
  pass(2min);
  BOOST_TEST(where("A") == "x1c0s2b0n0");
  BOOST_TEST(where("B") == "x1c0s1b0n0");
  BOOST_TEST(!was_offered(at("bmc2"), at("bmc1").password));
}

BOOST_AUTO_TEST_CASE(new_hardware_that_announces_itself_need_not_wait_for_the_next_login) {
  set_credentials("factory", "initial");
  at("bmc1").password = "changed";
  pass(2min);
  at("bmc1") = blade("Z");
  at("bmc1").password = "initial";
  tell(controller_hint{"x1c0s1b0"});
  BOOST_TEST(node("n1")["serial"].text() == "Z");
}

BOOST_AUTO_TEST_CASE(
    controllers_with_one_key_keep_their_own_passwords_through_changes_of_the_plan) {
  for (const auto* address : {"bmc1", "bmc2", "bmc3"})
    at(address).pin = "from-the-maker";
  rescan("@all");
  decide(trust_set, {{"set", "@all"}}).value();
  rescan("@all");
  send(errand::kind::rotate, "n1");
  send(errand::kind::rotate, "n2");
  decide(move_in_plan, {{"from", "n1"}, {"to", "x2c0s1b0n0"}}).value();
  BOOST_TEST(status("n1") == "reachable");
  BOOST_TEST(!was_offered(at("bmc1"), at("bmc2").password));

  decide(remove_from_plan, {{"set", "n1"}}).value();
  const auto shown = decide(
      [&](auto& change, auto& call) { return reveal_credentials(change, call, policy.secrets); },
      {{"set", "x2c0s1b0n0"}});
  BOOST_TEST(shown->items().at(0)["password"].text() == at("bmc1").password);
  BOOST_TEST(to_json(query("/discovery")["controllers"]) == R"({"reachable":2,"unseen":0})");
}

BOOST_AUTO_TEST_CASE(no_change_of_the_plan_makes_a_key_trusted) {
  at("bmc1") = blade("Z");
  rescan("n1");
  decide(move_in_plan, {{"from", "n1"}, {"to", "x2c0s1b0n0"}}).value();
  BOOST_TEST(status("n1") == "untrusted");
  import("[[nodes]]\nxname = 'x3c0s1b0n0'\nname = 'n1'\ncontroller = 'bmc1'");
  BOOST_TEST(status("n1") == "untrusted");
  BOOST_TEST(at("bmc1").offered.empty());
}

BOOST_AUTO_TEST_CASE(a_login_for_one_controller_moves_with_it_in_the_plan) {
  at("bmc1").password = "special";
  decide([&](auto& change,
             auto& call) { return hardware::set_credentials(change, call, policy.secrets); },
         {{"scope", "n1"}, {"user", "root"}, {"password", "special"}})
      .value();
  decide(move_in_plan, {{"from", "n1"}, {"to", "x2c0s1b0n0"}}).value();
  BOOST_TEST(status("n1") == "reachable");
  BOOST_TEST(query("/credentials").items().size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_password_that_cannot_be_unsealed_does_not_block_the_others) {
  send(errand::kind::rotate, "n1");
  policy.secrets.open = [open = policy.secrets.open](std::string_view sealed) {
    return sealed.contains("own") ? fail("another key") : open(sealed);
  };
  at("bmc1").password = "site-secret";
  BOOST_TEST(rescan("n1").at("x1c0s1b0").fault == "");
}

BOOST_AUTO_TEST_CASE(a_rotation_whose_reply_is_lost_loses_no_password) {
  at("bmc1").loses_rotation_reply = true;
  BOOST_TEST(send(errand::kind::rotate, "n1").at("x1c0s1b0").fault == "no answer");
  restart();
  BOOST_TEST(status("n1") == "reachable");
  BOOST_TEST(history("x1c0s1b0").contains("credentials.rotated"));
  const auto shown = decide(
      [&](auto& change, auto& call) { return reveal_credentials(change, call, policy.secrets); },
      {{"set", "n1"}});
  BOOST_TEST(shown->items().at(0)["password"].text() == at("bmc1").password);
  BOOST_TEST(history("x1c0s1b0").contains("credentials.shown"));
}

BOOST_AUTO_TEST_CASE(an_announcement_cannot_draw_the_hub_from_a_working_address) {
  import(announcing_plan);
  at("192.0.2.4") = blade("D");
  at("192.0.2.66") = blade("X");
  BOOST_TEST(rescan("n4").at("x1c0s4b0").fault.contains("has not announced"));
  tell(announced(4, "192.0.2.4"));
  pass(2s);
  tell(announced(4, "192.0.2.66"));
  pass(5min);
  BOOST_TEST(node("n4")["serial"].text() == "D");
  BOOST_TEST(at("192.0.2.66").offered.empty());

  at("192.0.2.9") = at("192.0.2.4");
  at("192.0.2.4").silent = true;
  tell(announced(4, "192.0.2.9"));
  BOOST_TEST(query("/controllers", {{"set", "n4"}}).items()[0]["address"].text() ==
             "https://192.0.2.9");
}

BOOST_AUTO_TEST_CASE(a_leased_address_that_passes_to_another_controller_is_no_move) {
  import(announcing_plan);
  at("192.0.2.4") = blade("D");
  at("192.0.2.5") = blade("E");
  tell(announced(4, "192.0.2.4"));
  tell(announced(5, "192.0.2.5"));
  restart();
  std::swap(at("192.0.2.4"), at("192.0.2.5"));
  pass(5min);
  BOOST_TEST(status("n4") == "unreachable");
  tell(announced(4, "192.0.2.5"));
  BOOST_TEST(status("n4") == "reachable");
  BOOST_TEST(history("D") == "part.added x1c0s4b0n0");
}

BOOST_AUTO_TEST_CASE(no_credentials_go_outside_the_management_networks) {
  import(announcing_plan);
  at("198.51.100.4") = blade("D");
  tell(announced(4, "198.51.100.4"));
  BOOST_TEST(status("n4") == "faulty");
  BOOST_TEST(at("198.51.100.4").offered.empty());
}

BOOST_AUTO_TEST_CASE(a_flood_of_hints_brings_one_walk_a_second) {
  for (int second = 0; second < 10; ++second) {
    for (int repeat = 0; repeat < 20; ++repeat)
      tell(controller_hint{"x1c0s1b0", controller_hint::kind::changed});
    pass(1s);
  }
  BOOST_TEST(at("bmc1").walks == 12);
}

BOOST_AUTO_TEST_CASE(a_failed_actor_starts_again_from_its_record_ever_more_slowly) {
  const auto before = mark();
  for (const auto pause : {1s, 2s, 4s}) {
    tell(actor_failed{"x1c0s1b0"});
    tell(actor_failed{"x1c0s2b0n0"});
    pass(pause - 1s);
    const auto during = rescan("@all");
    BOOST_TEST(during.at("x1c0s1b0").fault == "its actor is not running");
    BOOST_TEST(during.at("x1c0s2b0").fault == "x1c0s2b0n0: its actor is not running");
    BOOST_TEST(during.at("x1c0s3b0").fault == "");
    pass(1s);
    for (const auto& [controller, outcome] : rescan("@all"))
      BOOST_TEST(outcome.fault == "");
  }
  BOOST_TEST(mark() == before);
}

BOOST_AUTO_TEST_CASE(whenever_an_actor_moves_its_errand_is_done_and_nothing_is_stored_twice) {
  for (int steps = 1; steps <= 40; ++steps) {
    const auto before = store->latest().seq();
    const auto serial = fmt::format("new-{}", steps);
    at("bmc1").parts().at(1).serial = serial;
    move_actors_after(steps, generation == 0 || steps % 3 != 0 ? 100 + steps : 0);
    BOOST_TEST(rescan("n1").at("x1c0s1b0").fault == "");
    BOOST_TEST(where(serial) == "x1c0s1b0n0d0");
    pass(40s);
    BOOST_TEST(store->latest().seq() == before + 2, history("n1"));
    move_actors_after(steps, 200 + steps);
    BOOST_TEST(send(errand::kind::rotate, "n2").at("x1c0s2b0").fault == "");
    pass(40s);
    BOOST_TEST(rescan("n2").at("x1c0s2b0").fault == "");
  }
  tell(status_request{[](const value& report) {
    BOOST_TEST(report["restarts"].integer() + report["visits_running"].integer() == 0);
  }});
}

BOOST_AUTO_TEST_CASE(a_move_keeps_an_announcement_that_no_visit_has_followed_yet) {
  import(announcing_plan);
  at("192.0.2.4") = blade("D");
  move_actors_after(1, 7);
  tell(announced(4, "192.0.2.4"));
  BOOST_TEST(node("n4")["serial"].text() == "D");
}

BOOST_AUTO_TEST_CASE(a_worker_that_comes_and_goes_locks_no_account) {
  at("bmc1").password = "changed";
  rescan("n1");
  at("bmc1").offered.clear();
  for (std::uint64_t round = 2; round < 20; ++round) {
    move_actors(round % 2 * round);
    pass(10s);
  }
  tell(controller_hint{"x1c0s1b0"});
  BOOST_TEST(at("bmc1").offered.empty());
  pass(10min);
  BOOST_TEST(at("bmc1").offered.size() == 1U);
}

BOOST_AUTO_TEST_CASE(no_actor_starts_before_it_is_known_where_it_belongs) {
  const auto walks = at("bmc1").walks;
  restart(false);
  set_credentials("factory", "initial");
  BOOST_TEST(at("bmc1").walks == walks);
  tell(tick{});
  BOOST_TEST(at("bmc1").walks == walks + 1);
}

BOOST_AUTO_TEST_CASE(an_actor_that_has_been_replaced_is_not_heard) {
  move_actors(7);
  const auto before = mark();
  for (std::uint64_t life = 1; life <= 3; ++life) {
    tell(controller_says{"x1c0s1b0", life, tell_node{"x1c0s1b0n0", {holder_news::kind::gone}}});
    tell(actor_failed{"x1c0s1b0", life});
  }
  BOOST_TEST(rescan("n1").at("x1c0s1b0").fault == "");
  BOOST_TEST(mark() == before);
}

BOOST_AUTO_TEST_CASE(dead_controllers_leave_turns_for_live_ones) {
  turns line{supervision::visits_at_once};
  for (int index = 0; index < 513; ++index)
    line.take(fmt::format("dead{}", index), {now, urgency::failing});
  BOOST_TEST(line.grant(now).size() == 512U);
  for (int index = 0; index < 385; ++index)
    line.take(fmt::format("live{}", index), {now, urgency::routine});
  BOOST_TEST(line.grant(now).size() == 384U);
  line.take("asked", {now, urgency::asked});
  BOOST_TEST(join(line.grant(now), " ") == "asked");
  for (int index = 0; index < 128; ++index)
    line.take(fmt::format("asked{}", index), {now, urgency::asked});
  BOOST_TEST(line.grant(now).size() == 127U);
}

BOOST_AUTO_TEST_SUITE_END()
