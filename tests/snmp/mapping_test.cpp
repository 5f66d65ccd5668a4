// What the tables of different vendors mean.
#include <boost/test/unit_test.hpp>

#include "tests/snmp/paper_switch.hpp"

using namespace muster;
using namespace muster::snmp;
using namespace muster::test;
using namespace std::string_literals;

namespace {

struct two_ports : paper_switch {
  two_ports() {
    add_port(1, 2, "e2");
    add_port(2, 10, "e10");
  }
};

struct juniper_switch : paper_switch {
  juniper_switch() {
    add(mib::system_type, "0", parse_id("1.3.6.1.4.1.2636.1.1"));
    add_port(7, 520, "ge-0/0/3.0");
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(mapping_test, two_ports)

BOOST_AUTO_TEST_CASE(both_tables_become_one_list_in_the_order_of_ports) {
  add(mib::q_bridge_port, "10.2.0.0.0.0.1", 2);
  add(mib::q_bridge_port, "20.2.0.0.0.0.1", 1);
  add(mib::bridge_port, "2.0.0.0.0.1", 2);
  add(mib::bridge_port, "2.0.0.0.0.171", 1);
  const auto reading = read();
  BOOST_TEST(macs_of(reading) == "01 e2 20, ab e2 -, 01 e10 10");
  BOOST_TEST(reading.macs.at(1).mac == "02:00:00:00:00:ab");
}

BOOST_AUTO_TEST_CASE(only_stations_count_whatever_else_their_status_says) {
  for (const int status : {1, 2, 3, 4, 5}) {
    add(mib::bridge_port, "2.0.0.0.0." + std::to_string(status), 1);
    add(mib::bridge_status, "2.0.0.0.0." + std::to_string(status), status);
  }
  for (const auto* index : {"1.0.94.0.0.6", "0.0.0.0.0.0", "2.0.0.0.0.256", "2.7"})
    add(mib::bridge_port, index, 1);
  add(mib::bridge_port, "2.0.0.0.0.8", 0);
  add(mib::bridge_port, "2.0.0.0.0.9", "text");
  BOOST_TEST(macs_of(read()) == "01 e2 -, 03 e2 -, 05 e2 -");
}

BOOST_AUTO_TEST_CASE(a_length_before_the_mac_is_ignored) {
  add(mib::q_bridge_port, "10.6.2.0.0.0.0.1", 1);
  add(mib::bridge_port, "6.2.0.0.0.0.2", 1);
  BOOST_TEST(macs_of(read()) == "01 e2 10, 02 e2 -");
}

BOOST_AUTO_TEST_CASE(a_database_is_not_always_its_vlan) {
  add(mib::vlan_database, "0.70", 2);
  add(mib::vlan_database, "0.80", 3);
  add(mib::vlan_database, "0.81", 3);
  add(mib::vlan_database, "0.90", 0);
  add(mib::q_bridge_port, "2.2.0.0.0.0.1", 1);
  add(mib::q_bridge_port, "3.2.0.0.0.0.2", 1);   // Shared by two VLANs.
  add(mib::q_bridge_port, "90.2.0.0.0.0.3", 1);  // Indexed by VLAN after all.
  add(mib::q_bridge_port, "4.2.0.0.0.0.4", 1);
  BOOST_TEST(macs_of(read()) == "01 e2 70, 02 e2 -, 03 e2 90, 04 e2 -");
}

BOOST_AUTO_TEST_CASE(a_port_without_any_name_costs_only_its_own_macs) {
  add(mib::port_interface, "3", 30);
  add(mib::if_description, "30", "Port 3 \0"s);
  add(mib::port_interface, "4", 40);
  add(mib::bridge_port, "2.0.0.0.0.3", 3);
  add(mib::bridge_port, "2.0.0.0.0.4", 4);
  const auto reading = read();
  BOOST_TEST(macs_of(reading) == "03 Port 3 -");
  BOOST_TEST(reading.problems.size() == 1U);
  BOOST_TEST(!reading.partial);
}

BOOST_FIXTURE_TEST_CASE(juniper_gives_vlans_only_through_its_own_mib, juniper_switch) {
  add(mib::q_bridge_port, "131072.2.0.0.0.0.1", 7);
  add(mib::q_bridge_port, "5.2.0.0.0.0.2", 7);
  BOOST_TEST(macs_of(read()) == "01 ge-0/0/3 -, 02 ge-0/0/3 -");
  add(mib::juniper_database, "2", 131072);
  add(mib::juniper_vlan, "2", 300);
  add(mib::juniper_ex_vlan, "5", 400);
  BOOST_TEST(macs_of(read()) == "01 ge-0/0/3 300, 02 ge-0/0/3 400");
}

BOOST_AUTO_TEST_CASE(ports_have_a_link_state_and_an_mtu) {
  add(mib::if_name, "11", "e11");
  add(mib::if_name, "12", "e12");
  add(mib::if_status, "2", 1);
  add(mib::if_status, "10", 7);
  add(mib::if_status, "11", 2);
  add(mib::if_wanted_status, "11", 2);
  add(mib::if_mtu, "2", 9216);
  add(mib::if_mtu, "10", -1);
  add(mib::if_alias, "2", "cn01");
  const std::vector<switch_port> wanted{{"e2", 2, link_state::up, 9216, "cn01"},
                                        {"e10", 10, link_state::down},
                                        {"e11", 11, link_state::disabled},
                                        {"e12", 12, link_state::unknown}};
  BOOST_TEST((read().ports == wanted));
}

BOOST_AUTO_TEST_CASE(neighbours_are_placed_by_label_then_bridge_port_then_interface) {
  add(mib::lldp_port, "1", "e10");
  add(mib::peer_chassis, "0.1.1", "ABCDEF");
  add(mib::peer_chassis_kind, "0.1.1", 4);
  add(mib::peer_port, "0.1.1", "swp9");
  add(mib::peer_name, "0.1.1", "spine");
  add(mib::peer_chassis, "0.2.1", "stale");
  add(mib::peer_chassis, "55.2.1", "\x01\xc0\x00\x02\x07"s);
  add(mib::peer_chassis_kind, "55.2.1", 5);
  add(mib::peer_port, "55.2.1", "\x01\x1b");
  add(mib::peer_chassis, "0.10.1", "box");
  add(mib::peer_chassis, "0.99.1", "lost");
  const std::vector<switch_neighbour> wanted{{"", "", "lost"},
                                             {"e10", "spine", "41:42:43:44:45:46", "swp9"},
                                             {"e10", "", "192.0.2.7", "01:1b"},
                                             {"e10", "", "box"}};
  BOOST_TEST((read().neighbours == wanted));
}

BOOST_AUTO_TEST_SUITE_END()
