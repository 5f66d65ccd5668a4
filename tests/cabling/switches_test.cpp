// Switches are read, hardware is unplugged and cables are crossed, on a virtual clock.
#include <boost/test/unit_test.hpp>

#include "actors/hardware/rules/operator_changes.hpp"
#include "storage/wiring.hpp"
#include "tests/cabling/virtual_rack.hpp"

using namespace muster;
using namespace muster::test;
using namespace std::chrono_literals;

namespace {

struct full_rack : virtual_rack {
  full_rack() {
    for (int port = 1; port <= 3; ++port)
      plug(fmt::format("0{}", port), port);
    run(2min);
  }

  std::string macs_of(const std::string& name) const {
    return to_json(query("/switches/ports", {{"set", name}}).items().at(0)["macs"]);
  }
  std::string state_of(const std::string& name) const { return node(name)["state"].text(); }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(switches_test, full_rack)

BOOST_AUTO_TEST_CASE(ageing_writes_nothing_and_a_failed_or_partial_reading_erases_nothing) {
  const auto before = mark();
  wire(leaf1, 1, {});
  run(5min);
  BOOST_TEST(mark() == before);
  switches[leaf1] = switch_reading{.partial = true, .problems = {"ifName: it loops"}};
  run(2min);
  BOOST_TEST(findings() == "unread leaf1: it was read only in part: ifName: it loops");
  switches[leaf1] = std::unexpected{failure{failure_kind::login, "a wrong key"}};
  run(2min);
  BOOST_TEST(findings() == "unread leaf1: a wrong key; what it said last is used");
  BOOST_TEST(macs_of("cn1") == R"(["02:00:00:00:0b:01"])");
  BOOST_TEST(macs_of("cn2") == R"(["02:00:00:00:0b:02"])");
}

BOOST_AUTO_TEST_CASE(a_reading_without_ports_erases_none) {
  switches[leaf1] = switch_reading{.problems = {"no bridge ports"}};
  run(2min);
  BOOST_TEST(macs_of("cn1") == R"(["02:00:00:00:0b:01"])");
}

BOOST_AUTO_TEST_CASE(an_uplink_stays_one_when_a_partial_reading_lacks_its_neighbours_name) {
  switches[leaf1]->neighbours = {{.port = "ethernet1/1/4", .system_name = "leaf2"}};
  const auto& behind = plug("04", 4);
  run(1min);
  switches[leaf1]->partial = true;
  switches[leaf1]->neighbours[0].system_name.clear();
  run(2min);
  BOOST_TEST(behind.setups.empty());
}

BOOST_AUTO_TEST_CASE(a_trap_has_its_switch_read_at_once_and_a_flood_no_more_often) {
  run(2s);
  const auto before = readings;
  wire(leaf1, 1, {}, link_state::down);
  for (int trap = 0; trap < 100; ++trap)
    send(cabling::trap_heard{{leaf1}});
  BOOST_TEST(readings[leaf1] == before.at(leaf1) + 1);
  BOOST_TEST(readings[leaf2] == before.at(leaf2));
  BOOST_TEST(history("cn1").ends_with("port.down x1c0w1"));
}

BOOST_AUTO_TEST_CASE(removal_needs_a_port_that_is_down_and_a_silent_controller_for_long) {
  pull("01");
  wire(leaf1, 1, {});
  wire(leaf1, 2, {}, link_state::down);
  pull("03");
  wire(leaf1, 3, {}, link_state::disabled);
  run(40min);
  for (const auto* name : {"cn1", "cn2", "cn3"})
    BOOST_TEST(state_of(name) == "Off", name);

  wire(leaf1, 1, {}, link_state::down);
  run(14min);
  BOOST_TEST(state_of("cn1") == "Off");
  const auto working = std::exchange(switches[leaf1], std::unexpected{failure{}});
  run(10min);
  switches[leaf1] = working;
  run(14min);
  BOOST_TEST(state_of("cn1") == "Off");
  run(4min);
  BOOST_TEST(state_of("cn1") == "Empty");
  BOOST_TEST(where("S01") == "");
}

BOOST_AUTO_TEST_CASE(a_removal_waits_for_approval_and_is_withdrawn_if_the_hardware_returns) {
  needs_approval = true;
  const auto kept = at("192.0.2.11");
  for (const int port : {1, 2}) {
    pull(fmt::format("0{}", port));
    wire(leaf1, port, {}, link_state::down);
  }
  run(20min);
  BOOST_TEST(state_of("cn1") == "Off");
  BOOST_TEST(query("/discovery")["pending"].items().size() == 2U);
  at("192.0.2.11") = kept;
  wire(leaf1, 1, {servers.at("01").controller_mac});
  run(2min);
  decide([](auto& change, auto& call) { return hardware::approve_changes(change, call)->reply; },
         {{"set", "@all"}})
      .value();
  BOOST_TEST(state_of("cn1") == "Off");
  BOOST_TEST(state_of("cn2") == "Empty");
}

BOOST_AUTO_TEST_CASE(verify_names_swapped_stray_and_missing_hardware) {
  const auto before = mark();
  wire(leaf1, 1, {servers.at("02").controller_mac});
  wire(leaf1, 2, {servers.at("01").controller_mac});
  wire(leaf1, 3, {}, link_state::down);
  wire(leaf2, 5, {servers.at("03").controller_mac});
  wire(leaf2, 6, {"02:00:00:00:0c:01"});
  // A node's own interface needs no cable in the plan, and a quiet uplink is still one.
  wire(leaf2, 7, {servers.at("01").mac});
  wire(leaf2, 9, {servers.at("01").controller_mac});
  run(2min);
  BOOST_TEST(
      findings() ==
      "wrong_port cn1's controller: it is on leaf1 port ethernet1/1/2, which is for cn2's "
      "controller; it belongs on leaf1 port ethernet1/1/1; the two cables are likely swapped\n"
      "wrong_port cn2's controller: it is on leaf1 port ethernet1/1/1, which is for cn1's "
      "controller; it belongs on leaf1 port ethernet1/1/2; the two cables are likely swapped\n"
      "unplanned_port cn3's controller: it is on leaf2 port ethernet1/1/5; it belongs on leaf1 "
      "port ethernet1/1/3\n"
      "unplanned_port : leaf2 port ethernet1/1/6 has 02:00:00:00:0c:01, and no cable in the plan");
  const auto earlier = query("/plan/verify", {{"at", before}});
  BOOST_REQUIRE(earlier.items().size() == 1U);
  BOOST_TEST(earlier.items()[0]["kind"].text() + " " + earlier.items()[0]["xname"].text() ==
             "missing x1c0s14b0");
  BOOST_TEST(node("cn1")["serial"].text() == "S01");
}

BOOST_AUTO_TEST_CASE(verify_finds_the_narrow_places_on_a_path) {
  for (const auto& [here, there] : {std::pair{leaf1, "leaf2"}, {leaf2, "leaf1"}}) {
    wire(here, 9, {});
    switches[here]->neighbours = {
        {.port = "ethernet1/1/9", .system_name = there, .remote_port = "ethernet1/1/9"}};
    for (auto& port : switches[here]->ports)
      port.mtu = 9216;
  }
  switches[leaf2]->ports[8].mtu = 9198;
  run(2min);
  BOOST_TEST(findings() == "");
  switches[leaf2]->ports[8].mtu = 1500;
  switches[leaf1]->ports[0].mtu = 1500;
  auto jumbo = usual_plan;
  replan(jumbo.insert(jumbo.find("management"), "mtu = 9000\n"));
  BOOST_TEST(findings() ==
             "mtu cn1's controller: leaf1 port ethernet1/1/1 has the MTU 1500, and the network bmc "
             "has 9000\n"
             "mtu leaf2: the uplink leaf2 port ethernet1/1/9 has the MTU 1500, and leaf1 port "
             "ethernet1/1/9 at its other end has 9216");
}

BOOST_AUTO_TEST_CASE(a_planned_port_may_be_spelt_short_if_only_one_fits) {
  const std::vector<port_record> ports{{"Gi1/0/7"}, {"Te1/0/7"}, {"Gi1/0/8"},
                                       {"swp5"},    {"Vlan5"},   {"Port-Channel9"}};
  for (const auto& [planned, found] :
       std::map<std::string, std::string>{{"gi1/0/7", "Gi1/0/7"},
                                          {"GigabitEthernet1/0/7", "Gi1/0/7"},
                                          {"1/0/7", ""},
                                          {"1/0/8", "Gi1/0/8"},
                                          {"Te1/0/8", ""},
                                          {"5", "swp5"},
                                          {"9", ""},
                                          {"8", ""}}) {
    const auto* port = storage::port_named(ports, planned);
    BOOST_TEST((port != nullptr ? port->name : "") == found, planned);
  }
}

BOOST_AUTO_TEST_CASE(ports_past_the_limit_are_left_out_and_a_crowded_one_is_an_uplink) {
  std::vector<std::string> macs;
  for (int port = 1; port <= 4097; ++port) {
    if (port <= 9)
      macs.push_back(fmt::format("02:00:00:00:0c:0{}", port));
    wire(leaf2, port, {});
  }
  const auto ports = [&] {
    run(2min);
    return query("/switches/ports", {{"set", leaf2}});
  };
  wire(leaf2, 9, {macs.begin(), macs.end() - 1});
  BOOST_TEST(ports().items().size() == 4096U);
  BOOST_TEST(ports().items().at(8)["macs"].items().size() == 8U);
  wire(leaf2, 9, macs);
  BOOST_TEST(ports().items().at(8)["uplink"].boolean());
}

BOOST_AUTO_TEST_SUITE_END()
