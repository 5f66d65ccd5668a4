// Shapes, findings, placement, and what is remembered from sweep to sweep.
#include <boost/test/unit_test.hpp>

#include "actors/fabric/rules/memory.hpp"
#include "actors/fabric/rules/switch_watch.hpp"
#include "messages/fabric/counters.hpp"
#include "runtime/infiniband/port_info.hpp"
#include "tests/checks/fake_node.hpp"
#include "tests/fabric/paper_fabric.hpp"
#include "tools/agent/checks/adapters.hpp"

using namespace muster;
using namespace muster::test;
using namespace std::chrono_literals;

namespace {

value topology_of(const fabric::subnet& net) {
  return fabric::summary_of({{net}})["topology"];
}

bool any_host(const fabric::device& /*one*/) {
  return true;
}

/// One link of a switch, whose far end has these counters at each step.
struct watched_link {
  std::string after(std::chrono::seconds pause, std::uint32_t symbols, std::uint32_t downs = 0,
                    bool is_up = true) {
    std::vector<std::uint32_t> counters(is_up ? fabric::counter_kinds.size() : 0);
    if (is_up)
      std::tie(counters[0], counters[fabric::link_downed_counter]) = std::pair{symbols, downs};
    std::string said;
    for (const auto& one :
         watch.judge({{.number = 1, .peer = 7, .is_up = is_up, .counters = {{{}, counters}}}},
                     now += pause))
      said += fmt::format("{}: {}{}", name_of(one.kind), one.texts[0], one.texts[1]);
    return said;
  }

  fabric_settings config;
  fabric::switch_watch watch{config};
  instant now;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(rules_test)

BOOST_AUTO_TEST_CASE(each_topology_is_recognised_and_measured) {
  // With 8 hosts on a switch, and links of 200 Gb/s.
  for (const auto& [shape, wanted] : std::initializer_list<std::pair<std::string, std::string>>{
           {"fat-tree:2x2", "fat tree 2 400 exact"},
           {"fat-tree:16x4", "fat tree 2 6400 exact"},
           {"fat-tree:4x4x4", "fat tree 4 6400 bound"},
           {"torus:5", "torus 2 1200 exact"},
           {"torus:6x4", "torus 5 1600 exact"},
           {"torus:3x3x3", "torus 3 6000 bound"},
           {"mesh:6x4", "mesh 8 800 exact"},
           {"hypercube:5", "hypercube 5 3200 exact"},
           {"all-to-all:6", "all-to-all 1 1800 exact"},
           {"butterfly:2x3", "butterfly 4 800 exact"}}) {
    const auto found = topology_of(generated(shape, 8));
    BOOST_TEST(fmt::format("{} {} {} {}", found["kind"].text(), found["diameter"].integer(),
                           found["bisection"]["gbps"].real(),
                           found["bisection"]["label"].text()) == wanted,
               shape << ": " << to_json(found));
  }
  BOOST_TEST(to_json(topology_of(generated("torus:4x6"))["dimensions"]) == "[6,4]");
  BOOST_TEST(topology_of(generated("fat-tree:4x2", 6))["blocking_ratio"].real() == 3);
  BOOST_TEST(topology_of(generated("fat-tree:4x4x4"))["levels"].integer() == 3);
  BOOST_TEST(topology_of(generated("butterfly:3x4"))["stages"].integer() == 4);
  BOOST_TEST(topology_of(generated("irregular:23"))["bisection"]["label"].text() == "estimate");
  for (const auto* shape : {"dragonfly:5x4", "dragonfly:5x3", "dragonfly:5x8", "dragonfly:5x4x2"})
    BOOST_TEST(topology_of(generated(shape))["groups"].integer() == 5, shape);
  for (const auto* shape : {"fat-tree", "dragonfly", "torus", "mesh", "hypercube", "butterfly",
                            "all-to-all", "irregular"})
    BOOST_TEST(checked(generated(shape)) == "", shape);
}

BOOST_AUTO_TEST_CASE(an_untidy_fabric_keeps_its_kind) {
  auto torus = generated("torus:5x5");
  unplug(torus, "ibsw1", 3);
  BOOST_TEST(topology_of(torus)["kind"].text() == "torus");
  auto tree = generated("fat-tree:4x2", 1, 4);
  unplug(tree, "cn4", 1);
  unplug(tree, "ibleaf1", 2);
  BOOST_TEST(topology_of(tree)["levels"].integer() == 2);
  BOOST_TEST(checked(tree) ==
             "uneven_uplinks: ibleaf1 has 7 uplinks where its peers have 8, 4 to a switch: 3 "
             "cables to ibspine1");
}

BOOST_AUTO_TEST_CASE(a_leaf_with_few_uplinks_is_meant_only_if_it_has_few_hosts) {
  auto tree = generated("fat-tree:6x2", 4, 4);
  for (const std::uint8_t number : {5, 6, 7, 9, 10, 11})
    unplug(tree, "ibleaf1", number);
  BOOST_TEST(
      checked(tree).starts_with("uneven_uplinks: ibleaf1 has 2 uplinks where its peers have 8"));
  for (const auto* host : {"cn1", "cn2", "cn3"})
    unplug(tree, host, 1);
  BOOST_TEST(checked(tree) == "");
}

BOOST_AUTO_TEST_CASE(a_slow_link_is_one_that_its_like_are_not) {
  auto net = generated("fat-tree:2x1", 8);
  const auto slow = [](fabric::port& end) { end.active.lane = fabric::speed::edr; };
  at_link(net, "cn1", 1, slow);
  BOOST_TEST(checked(net) ==
             "degraded: ibleaf1 port 1 to cn1 mlx5_0 port 1 runs at 4xEDR (100 Gb/s), where links "
             "like it have 4xHDR");
  named(net, "cn1").model = 0x1013;
  BOOST_TEST(checked(net) == "");
  for (const auto* host : {"cn9", "cn10", "cn11"})
    at_link(net, host, 1, slow);
  BOOST_TEST(checked(net) == "");
  at_link(net, "cn2", 1, [](fabric::port& end) { end.state = fabric::port_state::init; });
  BOOST_TEST(checked(net).starts_with("stuck_in_init: ibleaf1 port 2 to cn2"));
}

BOOST_AUTO_TEST_CASE(names_and_numbers_are_each_used_once) {
  auto net = generated("fat-tree:2x1");
  named(net, "cn1").ports[0].lmc = 1;
  named(net, "cn3").ports[0].id = named(net, "cn4").ports[0].id;
  named(net, "cn3").ports[0].lid = named(net, "cn4").ports[0].lid = 65535;
  named(net, "ibleaf2").description = "ibleaf1";
  const auto text = checked(net);
  for (const auto* part :
       {"duplicate_guid: the GUID 0x0200000000200031", "duplicate_lid: LID 5 is on cn1",
        "duplicate_description: 2 devices are described as 'ibleaf1'",
        "no_lid: 2 ports with LID 65535"})
    BOOST_TEST(text.contains(part), text);
  BOOST_TEST(std::ranges::count(text, '\n') == 3);
}

BOOST_AUTO_TEST_CASE(two_masters_are_one_too_many) {
  auto net = generated("fat-tree:2x1");
  net.head.managers = {{1, named(net, "cn1").id, 3, fabric::manager_state::master},
                       {2, named(net, "cn2").id, 3, fabric::manager_state::master}};
  BOOST_TEST(checked(net).starts_with("two_masters: 2 managers are master: cn1"));
}

BOOST_AUTO_TEST_CASE(routes_that_crowd_one_uplink_are_noticed) {
  auto net = generated("fat-tree:2x2", 20);
  for (auto& one : net.devices) {
    for (std::size_t lid = 0; lid < 45 && one.is_switch(); ++lid) {
      const std::size_t leaf = (lid - 5) / 20;
      one.routes += static_cast<char>(lid < 5               ? 0
                                      : one.lid > 2         ? leaf + 1
                                      : one.lid == leaf + 1 ? (lid - 5) % 20 + 1
                                                            : 21 + lid % 2);
    }
  }
  BOOST_TEST(checked(net) == "");
  std::ranges::replace(named(net, "ibleaf1").routes, 22, 21);
  BOOST_TEST(checked(net).starts_with(
      "imbalance: ibleaf1 port 21 carries the routes to 20 destinations, and port 22 to 0"));
  named(net, "ibspine1").routes[30] = 1;
  BOOST_TEST(checked(net).starts_with(
      "unreachable: 20 pairs of adapters cannot be reached, such as cn1 mlx5_0 to cn26"));
}

BOOST_AUTO_TEST_CASE(only_a_whole_scan_or_a_port_that_is_down_loses_a_link) {
  const auto known = merge_scan({"ib0"}, generated("fat-tree:4x2"));
  auto scan = generated("fat-tree:4x2");
  unplug(scan, "cn1", 1);
  const auto pulled = merge_scan(known, scan);
  BOOST_TEST(checked(pulled) == "missing: ibleaf1 port 1 to cn1 mlx5_0 port 1 is missing");
  BOOST_TEST((merge_scan(pulled, scan).devices == pulled.devices));
  BOOST_TEST((merge_scan(pulled, generated("fat-tree:4x2")).devices == known.devices));
  named(scan, "ibleaf1").port_for(1).state = fabric::port_state::active;
  scan.head.dead_spots = {{named(scan, "ibleaf1").id, 1}};
  const auto silent = merge_scan(known, scan);
  BOOST_TEST((silent.devices == known.devices));
  BOOST_TEST(checked(silent) ==
             "partial: the scan is partial: no answer behind ibleaf1 port 1, from cn1 mlx5_0");
}

BOOST_AUTO_TEST_CASE(when_our_own_switch_is_cut_off_no_other_host_is_blamed) {
  auto scan = generated("fat-tree:4x2");
  const auto known = merge_scan({"ib0"}, scan);
  unplug(scan, "ibleaf1", 3);
  unplug(scan, "ibleaf1", 4);
  std::erase_if(scan.devices, [](auto& one) {
    return one.description != "ibleaf1" && one.host != "cn1" && one.host != "cn2";
  });
  const auto text = checked(merge_scan(known, scan));
  BOOST_TEST((text.ends_with("11 of 14 devices are out of sight") && !text.contains("cn")), text);
}

BOOST_FIXTURE_TEST_CASE(counters_are_judged_by_their_rise, watched_link) {
  BOOST_TEST(after(0s, 5000) == "");
  BOOST_TEST(after(300s, 5006) == "");
  BOOST_TEST(after(300s, 2) == "");
  BOOST_TEST(after(300s, 7) == "errors: SymbolErrorCounter rose by 13 within 60 min");
  BOOST_TEST(after(3100s, 7) == "");
  BOOST_TEST(after(36000s, 57) == "");
  BOOST_TEST(after(3601s, 65535).starts_with("errors: SymbolErrorCounter rose by at least"));
  BOOST_TEST(after(3601s, 65535) == "saturated: SymbolErrorCounter has stopped at 65535");
  BOOST_TEST(after(1s, 500).starts_with("errors"));
  BOOST_TEST(after(1s, 0) == "");
}

BOOST_FIXTURE_TEST_CASE(a_reset_counts_also_while_the_cable_is_out, watched_link) {
  after(0s, 0);
  after(1s, 500);
  after(1s, 500, 0, false);
  BOOST_TEST(after(1s, 500).starts_with("errors"));
  after(1s, 500, 0, false);
  BOOST_TEST(after(1s, 0) == "");
}

BOOST_FIXTURE_TEST_CASE(a_reboot_is_no_flapping_but_three_drops_are, watched_link) {
  after(0s, 0);
  after(30s, 0, 0, false);
  BOOST_TEST(after(30s, 400, 4) == "");
  BOOST_TEST(after(30s, 400, 6) == "flapping: is flapping: it went down 3 times within 60 min");
  BOOST_TEST(after(3601s, 400, 6) == "");
}

BOOST_AUTO_TEST_CASE(jobs_are_packed_under_few_switches_or_into_a_block) {
  fabric::picture tree{{generated("fat-tree:2x2x2", 4)}};
  tree.open = {{fabric::problem::degraded, "", "", {"cn2"}}};
  const auto picked = [](const fabric::picture& whole, unsigned count) {
    const auto chosen = place(whole, count, any_host);
    return chosen ? (*chosen)["nodeset"].text() : chosen.error().message;
  };
  BOOST_TEST(picked(tree, 3) == "cn[1,3-4]");
  BOOST_TEST(picked(tree, 4) == "cn[5-8]");
  BOOST_TEST(picked(tree, 8) == "cn[9-16]");
  BOOST_TEST(picked(tree, 16).ends_with("is 15"));
  // Only the corners are well, and they meet across the wrap.
  fabric::picture torus{{generated("torus:5x5", 1)}};
  const auto corners =
      place(torus, 4, [](auto& one) {
        return std::string_view{" cn1 cn5 cn13 cn21 cn25 "}.contains(" " + one.host + " ");
      }).value();
  BOOST_TEST(corners["nodeset"].text() == "cn[1,5,21,25]");
  BOOST_TEST(to_json(corners["block"]) == "[2,2]");
}

BOOST_AUTO_TEST_CASE(exports_join_no_separate_fabrics_and_keep_descriptions_as_text) {
  auto net = generated("fat-tree:2x2");
  named(net, "ibleaf1").description = "a\" Nodes=x,y[1]\n\x1b\\";
  auto other =
      sim::make_fabric({.shape = "torus:1", .names = {"io09", "io10", "io12", "login"}}).value();
  const fabric::picture whole{{net, other}};
  BOOST_TEST(
      export_as(whole, "slurm", any_host).value() ==
      "# Written by `muster fabric export`.\nSwitchName=a_Nodes_x_y_1 Nodes=cn[1-2]\n"
      "SwitchName=ibleaf2 Nodes=cn[3-4]\nSwitchName=ibspine1-group Switches=a_Nodes_x_y_1,ibleaf2\n"
      "SwitchName=ibsw1 Nodes=io[09-10,12],login\n");
  BOOST_TEST(export_as(whole, "slurm-yaml", any_host)
                 .value()
                 .contains("      - switch: \"ibleaf2\"\n        nodes: \"cn[3-4]\"\n"));
  BOOST_TEST(export_as(whole, "dot", any_host)
                 .value()
                 .contains(R"([label="a\" Nodes=x,y[1]\\x0a\\x1b\\", shape=box])"));
}

BOOST_AUTO_TEST_CASE(an_extended_speed_counts_only_where_a_port_has_them) {
  std::array<std::uint8_t, 64> info{};
  std::array<std::uint8_t, 64> vendor{};
  const auto active = [&] {
    return to_string(infiniband::facts_in(info, info, vendor).active.best());
  };
  info[31] = 16;
  info[35] = 0x40;
  info[62] = 0x80;
  BOOST_TEST(active() == "2xQDR");
  vendor[15] = 1;
  BOOST_TEST(active() == "2xFDR10");
  info[22] = 0x40;
  BOOST_TEST(active() == "2xNDR");
}

BOOST_AUTO_TEST_CASE(a_port_enables_and_supports_only_what_it_says) {
  std::array<std::uint8_t, 64> info{};
  const std::array<std::uint8_t, 64> vendor{};
  const auto speeds = [&] {
    const auto facts = infiniband::facts_in(info, info, vendor);
    return fmt::format("{} {} {}", name_of(facts.active.best().lane),
                       name_of(facts.enabled.best().lane), name_of(facts.supported.best().lane));
  };
  info[22] = 0xc0;
  info[32] = 0x74;
  info[35] = 0x47;
  info[60] = 0x08;
  info[62] = 0x8f;
  info[63] = 0x0f;
  BOOST_TEST(speeds() == "NDR NDR NDR");
  info[56] = 0x52;
  BOOST_TEST(speeds() == "XDR XDR XDR");
  info[56] = 0x12;
  BOOST_TEST(speeds() == "NDR XDR XDR");
  info[56] = 0x90;
  BOOST_TEST(speeds() == "NDR NDR XDR");
  info[62] = 0x0f;
  info[63] = 30;
  BOOST_TEST(speeds() == "QDR QDR XDR");
}

BOOST_FIXTURE_TEST_CASE(the_agent_lists_and_checks_omni_path_and_ethernet, fake_node) {
  BOOST_TEST(say("Adapters") == "none");
  const std::string opa = "sys/class/infiniband/hfi1_0/";
  const std::string ethernet = "sys/class/net/eth0/";
  for (const auto& [file, text] : std::initializer_list<std::pair<std::string, std::string>>{
           {opa + "fw_ver", "1.27"},
           {opa + "ports/1/state", "4: ACTIVE"},
           {opa + "ports/1/phys_state", "5: LinkUp"},
           {opa + "ports/1/rate", "100 Gb/sec (4X EDR)"},
           {opa + "ports/1/gids/0", "fe80:0000:0000:0000:0011:7501:0109:0a0b"},
           {ethernet + "type", "1"},
           {ethernet + "device/vendor", "0x8086"},
           {ethernet + "flags", "0x1003"},
           {ethernet + "carrier", "1"},
           {ethernet + "speed", "25000"},
           {"sys/class/net/br0/type", "1"}})
    put(file, text + "\n");
  const auto ports = agent::read_adapters(root.path()).ports;
  BOOST_REQUIRE(ports.size() == 2U);
  BOOST_TEST(ports[0].kind + ports[0].address + ports[0].firmware ==
             "Omni-Path0x0011750101090a0b1.27");
  BOOST_TEST(ports[1].kind == "Ethernet");
  BOOST_TEST(passes("Adapters"));
  BOOST_TEST(passes("Adapters hfi1_0 100"));
  BOOST_TEST(say("Adapters eth0 100") ==
             "failed: eth0 is up at 25 Gb/s, want up at 100 Gb/s or more");
  put(ethernet + "carrier", "0\n");
  put(opa + "ports/1/phys_state", "2: Polling\n");
  put(opa + "ports/1/state", "1: DOWN\n");
  BOOST_TEST(say("Adapters").contains("eth0 is without carrier"));
  BOOST_TEST(say("Adapters").contains("hfi1_0:1 is DOWN Polling"));
}

BOOST_AUTO_TEST_SUITE_END()
