// Ordinary servers are racked, swapped and contested, on a virtual clock.
#include <algorithm>

#include <boost/test/unit_test.hpp>

#include "tests/cabling/virtual_rack.hpp"

using namespace muster;
using namespace muster::test;
using namespace std::chrono_literals;

BOOST_FIXTURE_TEST_SUITE(arrivals_test, virtual_rack)

BOOST_AUTO_TEST_CASE(a_server_is_located_secured_inventoried_and_powered_off) {
  auto& one = plug("01", 2);
  run(10s);
  BOOST_TEST(one.console == "cn2 (x1c0s12b0n0): done");
  BOOST_REQUIRE(one.setups.size() == 1U);
  BOOST_TEST(one.setups[0].address == "192.0.2.12/24");
  BOOST_TEST(one.setups[0].gateway == "192.0.2.254");
  BOOST_TEST(node("cn2")["serial"].text() == "S01");
  BOOST_TEST(node("cn2")["state"].text() == "Off");
  BOOST_TEST(where("S01-02") == "x1c0s12b0n0d2");
  BOOST_TEST(query("/location", {{"name", "cn2"}})["interfaces"].items().at(0)["mac"].text() ==
             one.mac);
  BOOST_TEST(at("192.0.2.12").password == "own-1");
  BOOST_TEST(std::ranges::count(at("192.0.2.12").offered, "site-secret") == 0);
  BOOST_TEST(!to_json(query("/events")).contains("first-1"));
  BOOST_TEST(arrival(one.mac) == "");
  BOOST_TEST(findings() == "");
}

BOOST_AUTO_TEST_CASE(the_report_may_come_before_the_switch_knows_or_after_it_has_forgotten) {
  auto& early = plug("01", 0);
  wire(leaf1, 2, {server{"02"}.controller_mac});
  run(2min);
  BOOST_TEST(arrival(early.mac) == "locating: no switch has 02:00:00:00:0b:01 on an edge port");
  BOOST_TEST(early.setups.empty());
  wire(leaf1, 1, {early.controller_mac});
  wire(leaf1, 2, {});
  plug("02", 0);
  run(10s);
  BOOST_TEST(node("cn1")["serial"].text() == "S01");
  BOOST_TEST(node("cn2")["serial"].text() == "S02");
}

BOOST_AUTO_TEST_CASE(no_password_is_handed_out_off_a_planned_port_or_without_a_ticket) {
  auto& unplanned = plug("01", 7);
  auto& behind_uplink = plug("02", 1);
  switches[leaf1]->neighbours = {{.port = "ethernet1/1/1", .system_name = "leaf2.example"}};
  auto& unexpected = plug("03", 3);
  unexpected.has_ticket = false;
  auto& in_a_crowd = plug("04", 0);
  std::vector crowd{in_a_crowd.controller_mac};
  for (int other = 0; other < 8; ++other)
    crowd.push_back(fmt::format("02:00:00:00:0c:0{}", other));
  wire(leaf1, 2, crowd);
  run(2min);
  BOOST_TEST(
      arrival(unplanned.mac) ==
      "locating: 02:00:00:00:0b:01 is on leaf1 port ethernet1/1/7, where the plan has no cable");
  BOOST_TEST(arrival(behind_uplink.mac).starts_with("locating: no switch has"));
  BOOST_TEST(unexpected.console.starts_with("the hub expects no such boot"));
  for (const auto& [tag, one] : servers)
    BOOST_TEST((one.setups.empty() && one.is_on), tag);

  replan(usual_plan +
         "[[nodes]]\nxname = \"x1c0s17b0n0\"\nswitch = \"leaf1\"\nport = \"Eth1/1/7\"\n");
  run(1min);
  BOOST_TEST(node("x1c0s17b0n0")["serial"].text() == "S01");
  BOOST_TEST(unplanned.setups.at(0).address == "");
}

BOOST_AUTO_TEST_CASE(a_dead_switch_holds_up_no_other) {
  switches[leaf2] = std::unexpected{failure{failure_kind::unreachable, "no answer"}};
  plug("01", 1);
  const auto& lost = plug("02", 0);
  run(15s);
  BOOST_TEST(node("cn1")["serial"].text() == "S01");
  BOOST_TEST(arrival(lost.mac).ends_with("leaf2 cannot be read, see `muster switches`"));
}

BOOST_AUTO_TEST_CASE(two_machines_on_one_port_wait_for_an_operator) {
  auto& first = plug("01", 0);
  wire(leaf1, 1, {first.controller_mac, server{"02"}.controller_mac});
  run(10s);
  BOOST_TEST(arrival(first.mac) == "conflict: 02:00:00:00:0b:02 is on that port too");
  auto& second = plug("02", 0);
  run(3min);
  BOOST_TEST(arrival(first.mac) == "conflict: 02:00:00:00:0a:02 claims this location too");
  BOOST_TEST(arrival(second.mac) == "conflict: 02:00:00:00:0a:01 claims this location too");
  BOOST_TEST((first.setups.empty() && second.setups.empty()));
  accept(second.mac);
  run(3min);
  BOOST_TEST(node("cn1")["serial"].text() == "S02");
  BOOST_TEST(arrival(first.mac) == "conflict: the controller that is recorded there still answers");
  BOOST_TEST(first.setups.empty());
}

BOOST_AUTO_TEST_CASE(a_machine_does_not_take_back_a_location_that_an_operator_has_given_away) {
  auto& first = plug("01", 1);
  first.is_stuck = true;
  run(10s);
  auto& second = plug("02", 0);
  second.is_stuck = true;
  wire(leaf1, 1, {first.controller_mac, second.controller_mac});
  run(10s);
  accept(second.mac);
  run(1min);
  BOOST_TEST(arrival(first.mac) == "conflict: 02:00:00:00:0a:02 claims this location too");
  BOOST_TEST(store->latest().get<placement_record>("x1c0s11b0").value().mac ==
             second.controller_mac);
}

BOOST_AUTO_TEST_CASE(naming_a_live_controllers_mac_gains_nothing) {
  const auto& real = plug("01", 1);
  run(2min);
  auto& impostor = plug("02", 0);
  impostor.report.controller_ports[0].mac = real.controller_mac;
  run(2min);
  BOOST_TEST(arrival(impostor.mac) ==
             "conflict: its controller is known here, with a node of another serial");
  BOOST_TEST(impostor.setups.empty());
  BOOST_TEST(!to_json(query("/location", {{"name", "cn1"}})).contains(impostor.mac));
}

BOOST_AUTO_TEST_CASE(a_quick_swap_is_a_replacement_at_once) {
  plug("01", 1);
  run(10s);
  pull("01");
  const auto& spare = plug("02", 1);
  run(10s);
  BOOST_TEST(node("cn1")["serial"].text() == "S02");
  BOOST_TEST(history("cn1").contains("node.replaced x1c0s11b0n0"));
  BOOST_TEST(!spare.is_on);
  BOOST_TEST(std::ranges::count(at("192.0.2.11").offered, "own-1") == 0);
  BOOST_TEST(!to_json(query("/location", {{"name", "cn1"}})).contains("0a:01"));
}

BOOST_AUTO_TEST_CASE(a_crash_at_any_step_loses_no_password) {
  for (int seconds = 0; seconds < 6; ++seconds) {
    virtual_rack rack;
    auto& one = rack.plug("01", 1);
    rack.run(std::chrono::seconds{seconds});
    rack.crash();
    // Once it is on record, a boot outlasts its ticket.
    one.has_ticket = rack.arrival(one.mac).empty();
    rack.run(20s);
    BOOST_TEST(!one.is_on, seconds);
    BOOST_TEST(one.setups.size() == 1U, seconds);
    BOOST_TEST(rack.rescan("cn1").begin()->second.fault == "", seconds);
    BOOST_TEST(rack.at("192.0.2.11").password.starts_with("own-"), seconds);
  }
}

BOOST_AUTO_TEST_CASE(a_machine_that_fails_stays_on_and_shows_its_step) {
  auto& one = plug("01", 1);
  one.is_stuck = true;
  run(1min);
  BOOST_TEST(arrival(one.mac) == "configuring: the controller refuses");
  one.is_stuck = false;
  one.controller.silent = true;
  run(2min);
  BOOST_TEST(arrival(one.mac) == "confirming: the hub cannot log in: no answer");
  at("192.0.2.11").silent = false;
  const auto right = std::exchange(at("192.0.2.11").password, "another");
  run(5min);
  BOOST_TEST(arrival(one.mac).contains("refuses the password that the discovery image was given"));
  BOOST_TEST(at("192.0.2.11").offered.size() <= 4U);
  BOOST_TEST(one.is_on);
  at("192.0.2.11").password = right;
  rescan("cn1");
  run(30s);
  BOOST_TEST(!one.is_on);
}

BOOST_AUTO_TEST_CASE(a_locked_node_is_secured_and_stays_on) {
  is_locked = true;
  const auto& one = plug("01", 1);
  run(10s);
  BOOST_TEST(arrival(one.mac) == "done: it is locked, and so stays on");
  BOOST_TEST(node("cn1")["state"].text() == "On");
}

BOOST_AUTO_TEST_CASE(a_controller_without_redfish_is_reached_over_ipmi) {
  plug("01", 1).has_redfish = false;
  run(2min);
  BOOST_TEST(query("/controllers", {{"set", "cn1"}}).items().at(0)["address"].text() ==
             "ipmi://192.0.2.11");
  BOOST_TEST(where("in-band-01") == "x1c0s11b0n0d7");
  crash();
  run(2min);
  const auto before = mark();
  BOOST_TEST(rescan("cn1").begin()->second.fault == "");
  BOOST_TEST(mark() == before);
}

BOOST_AUTO_TEST_CASE(a_lease_starts_discovery_and_is_followed) {
  set_credentials("factory", "factory-secret");
  auto& one = plug("01", 0);
  one.is_on = false;
  // The host shares the port, and the controller's web server starts late.
  wire(leaf1, 4, {one.mac, one.controller_mac});
  lease_to(one.mac, "192.0.2.100");
  lease_to(one.controller_mac, "192.0.2.101");
  run(20s);
  at("192.0.2.101") = one.controller;
  run(40s);
  BOOST_TEST(node("cn4")["serial"].text() == "S01");
  BOOST_TEST(at("192.0.2.101").password == "own-1");

  at("192.0.2.150") = devices.extract("https://192.0.2.101").mapped();
  lease_to(one.controller_mac, "192.0.2.150");
  BOOST_TEST(query("/controllers", {{"set", "cn4"}}).items().at(0)["address"].text() ==
             "https://192.0.2.150");
  run(3min);
  const auto before = mark();
  crash();
  run(3min);
  BOOST_TEST(mark() == before);
}

BOOST_AUTO_TEST_CASE(a_lease_outside_the_management_networks_is_sent_nothing) {
  const auto& one = plug("01", 4);
  pull("01");
  at("203.0.113.5") = one.controller;
  lease_to(one.controller_mac, "203.0.113.5");
  run(2min);
  BOOST_TEST(at("203.0.113.5").offered.empty());
  BOOST_TEST(node("cn4")["state"].text() == "Empty");
}

BOOST_AUTO_TEST_CASE(two_leases_on_one_port_are_a_conflict) {
  set_credentials("factory", "factory-secret");
  const server one{"01"};
  const server other{"02"};
  wire(leaf1, 4, {one.controller_mac, other.controller_mac});
  at("192.0.2.101") = one.controller;
  at("192.0.2.102") = other.controller;
  lease_to(one.controller_mac, "192.0.2.101");
  lease_to(other.controller_mac, "192.0.2.102");
  run(1min);
  BOOST_TEST(arrival(one.controller_mac) == "conflict: 02:00:00:00:0b:02 claims this location too");
  BOOST_TEST(node("cn4")["state"].text() == "Empty");
  accept(one.controller_mac);
  run(10s);
  BOOST_TEST(node("cn4")["serial"].text() == "S01");
}

BOOST_AUTO_TEST_CASE(a_server_that_was_removed_is_found_at_its_new_place) {
  plug("01", 1);
  run(10s);
  pull("01");
  wire(leaf1, 1, {}, link_state::down);
  run(20min);
  auto& again = plug("01", 3);
  again.is_on = true;
  again.report.boot = "a second boot";
  run(10s);
  BOOST_TEST(node("cn1")["state"].text() == "Empty");
  BOOST_TEST(node("cn3")["serial"].text() == "S01");
  BOOST_TEST(history("S01").contains("part.moved"));
  BOOST_TEST(findings() == "");
}

BOOST_AUTO_TEST_CASE(a_spare_whose_controller_leased_first_and_refused_is_no_conflict) {
  set_credentials("factory", "not-on-its-label");
  plug("01", 1);
  run(2min);
  pull("01");
  auto& spare = plug("02", 1);
  spare.is_on = false;
  at("192.0.2.102") = spare.controller;
  lease_to(spare.controller_mac, "192.0.2.102");
  run(1min);
  BOOST_TEST(status("cn1") == "untrusted");
  spare.is_on = true;
  run(20s);
  BOOST_TEST(spare.console == "cn1 (x1c0s11b0n0): done");
  BOOST_TEST(node("cn1")["serial"].text() == "S02");
  BOOST_TEST(arrival(spare.controller_mac) == "");
}

BOOST_AUTO_TEST_CASE(a_spare_that_refused_its_first_password_gets_another_when_it_boots_again) {
  plug("01", 1);
  run(2min);
  pull("01");
  auto& spare = plug("02", 1);
  spare.controller.silent = true;
  run(20s);
  at("192.0.2.11").silent = spare.controller.silent = false;
  at("192.0.2.11").password = "another";
  run(1min);
  BOOST_TEST(status("cn1") == "refused");
  spare.report.boot = "a second boot";
  run(30s);
  BOOST_TEST(spare.console == "cn1 (x1c0s11b0n0): done");
}

BOOST_AUTO_TEST_CASE(a_lease_from_before_the_planned_address_draws_no_controller_away) {
  plug("01", 1).has_redfish = false;
  plug("02", 2);
  lease_to(servers.at("01").controller_mac, "192.0.2.101");
  lease_to(servers.at("02").controller_mac, "192.0.2.102");
  run(5min);
  const auto before = mark();
  crash();
  run(5min);
  BOOST_TEST(mark() == before);
  BOOST_TEST(status("cn1") == "reachable");
  BOOST_TEST(status("cn2") == "reachable");

  at("192.0.2.150") = devices.extract("https://192.0.2.12").mapped();
  lease_to(servers.at("02").controller_mac, "192.0.2.150");
  run(2min);
  BOOST_TEST(status("cn2") == "reachable");
}

BOOST_AUTO_TEST_CASE(a_rival_gains_nothing_from_a_restart_or_from_a_mac_that_goes) {
  auto& first = plug("01", 1);
  first.is_stuck = true;
  run(10s);
  auto& second = plug("02", 0);
  wire(leaf1, 1, {first.controller_mac, second.controller_mac});
  run(1min);
  const std::string contested = "conflict: 02:00:00:00:0a:01 claims this location too";
  BOOST_TEST(arrival(second.mac) == contested);

  // The first is slower to report again.
  crash();
  first.is_on = false;
  run(15s);
  first.is_on = true;
  run(1min);
  BOOST_TEST(arrival(second.mac) == contested);

  wire(leaf1, 1, {}, link_state::down);
  run(2min);
  wire(leaf1, 1, {second.controller_mac});
  run(2min);
  BOOST_TEST(arrival(second.mac) == contested);
  BOOST_TEST(second.setups.empty());

  pull("01");
  run(2min);
  BOOST_TEST(node("cn1")["serial"].text() == "S02");
}

BOOST_AUTO_TEST_CASE(the_first_password_is_rotated_whatever_becomes_of_the_machine) {
  for (const std::string fate : {"off", "off, and a crash", "boots again", "comes back"}) {
    virtual_rack rack;
    auto& one = rack.plug("01", 1);
    one.controller.silent = true;
    rack.run(20s);
    one.is_on = false;
    rack.run(fate == "boots again" ? 15s : 2min);
    if (fate == "off, and a crash")
      rack.crash();
    rack.at("192.0.2.11").silent = false;
    rack.rescan("cn1");
    if (fate == "boots again") {
      one.report.boot = "a second boot";
      one.is_on = true;
    }
    rack.run(5min);
    BOOST_TEST(rack.at("192.0.2.11").password == "own-1", fate);
    BOOST_TEST(rack.arrival(one.mac) == "", fate);
    if (fate == "comes back") {
      one.has_ticket = false;
      one.is_on = true;
      rack.run(20s);
      BOOST_TEST(rack.node("cn1")["state"].text() == "Off");
    }
  }
}

BOOST_AUTO_TEST_CASE(a_waiting_machine_hears_news_at_once) {
  const auto& one = plug("01", 1);
  run(4s);
  BOOST_TEST(one.setups.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_server_that_is_swapped_out_just_after_its_discovery_is_not_listed_again) {
  const auto& old = plug("01", 1);
  run(10s);
  pull("01");
  plug("02", 1);
  run(10s);
  switches[leaf2] = std::unexpected{failure{}};
  replan(usual_plan);
  run(3min);
  BOOST_TEST(arrival(old.mac) == "");
}

BOOST_AUTO_TEST_SUITE_END()
