// HSM's endpoints, interfaces and hardware.
#include <boost/test/unit_test.hpp>

#include "tests/cray/cray_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

std::string dimm(std::string_view xname, std::string_view serial) {
  return fmt::format(
      R"({{'Hardware': [{{'ID': '{}', 'HWInventoryByLocationType': 'HWInvByLocMemory',
    'MemoryLocationInfo': {{'Id': 'A1'}}, 'PopulatedFRU': {{'MemoryFRUInfo':
    {{'Manufacturer': 'Ac me', 'PartNumber': 'P-1', 'SerialNumber': '{}', 'RankCount': 2}}}}}}]}})",
      xname, serial);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(inventory_test)

BOOST_FIXTURE_TEST_CASE(an_endpoint_is_discovered_and_its_nodes_enter_the_plan, cray_room) {
  start_hub();
  start_sim({}, "[[nodes]]\nxname = \"x1c0s0b0n[0-1]\"\n");
  const auto port = parse_json(content_of(dir / "sim/sim.json")).value()["port"].integer();
  const auto endpoint = fmt::format(
      "{{'ID': 'x1c0s0b0', 'FQDN': '127.77.0.1:{}', 'User': 'root', 'Password': 'Factory-Secret'}}",
      port);
  const auto overall = [&] { return get("Inventory/DiscoveryStatus/0")["Status"].text(); };
  BOOST_TEST(overall() == "NotStarted");
  BOOST_TEST(status("POST Inventory/RedfishEndpoints", "{'ID': 'x1c0s0b0n0'}") == 400U);
  must("POST Inventory/RedfishEndpoints", endpoint);
  BOOST_TEST(status("POST Inventory/RedfishEndpoints", endpoint) == 409U);
  BOOST_TEST(status("PUT Inventory/RedfishEndpoints/x1c0s1b0",
                    fmt::format("{{'FQDN': '127.77.0.1:{}'}}", port)) == 409U);
  must("POST Inventory/Discover", "{'xnames': ['x1c0s0b0']}");
  wait_until("it is discovered", [&] { return overall() == "Complete"; });

  const auto found = ask("GET Inventory/RedfishEndpoints?laststatus=DiscoverOK");
  BOOST_TEST(column(found.body["RedfishEndpoints"], "User") == "root");
  BOOST_TEST(!(found.text + muster("events --json")).contains("Factory-Secret"));
  BOOST_TEST(ids("?type=Node&state=On&arch=X86") == "x1c0s0b0n0 x1c0s0b0n1");
  BOOST_TEST(state_of("x1c0s0b0") == "Ready");
  const auto system = get("Inventory/ComponentEndpoints/x1c0s0b0n1");
  BOOST_TEST(
      system["RedfishSystemInfo"]["Actions"]["#ComputerSystem.Reset"]["target"].text().starts_with(
          system["OdataID"].text()));
  BOOST_TEST(system["OdataID"].text() !=
             get("Inventory/ComponentEndpoints/x1c0s0b0n0")["OdataID"].text());
  const auto mac =
      system["RedfishSystemInfo"]["EthernetNICInfo"].items().at(0)["MACAddress"].text();
  BOOST_TEST(get("Inventory/EthernetInterfaces/" + mac)["ComponentID"].text() == "x1c0s0b0n1");
  must("DELETE Inventory/EthernetInterfaces/" + mac);
  BOOST_TEST(status("GET Inventory/EthernetInterfaces/" + mac) == 404U);
  const auto nested = get("Inventory/Hardware/Query/x1c0s0b0n0")["Nodes"].items().at(0);
  BOOST_TEST(nested["PopulatedFRU"]["NodeFRUInfo"]["SerialNumber"].text() ==
             serial_at("x1c0s0b0n0"));
  BOOST_TEST(column(nested["Processors"]) == "x1c0s0b0n0p0 x1c0s0b0n0p1");
  BOOST_TEST(column(nested["Memory"], "Status").ends_with("Populated Empty Empty Empty Empty"));
  BOOST_TEST(get("Inventory/Hardware/Query/s0?type=NodeAccel&format=FullyFlat")["NodeAccels"]
                 .items()
                 .size() == 4U);

  sim("swap x1c0s0b0n0d3");
  muster("rescan x1c0s0b0");
  BOOST_TEST(column(get("Inventory/Hardware/History/x1c0s0b0n0d3")["History"], "EventType") ==
             "Detected Removed Detected");

  BOOST_TEST(must("PATCH Inventory/RedfishEndpoints/x1c0s0b0",
                  "{'Enabled': false}")["DiscoveryInfo"]["LastDiscoveryStatus"]
                 .text() == "EndpointNotEnabled");
  BOOST_TEST(attempt("rescan x1c0s0b0").status == 1);
  must("PATCH Inventory/RedfishEndpoints/x1c0s0b0", "{'Enabled': true}");
  wait_until("it is found again", [&] {
    return ask("GET Inventory/RedfishEndpoints/x1c0s0b0").text.contains("DiscoverOK");
  });
  must("DELETE Inventory/RedfishEndpoints/x1c0s0b0");
  BOOST_TEST(ids("?state=!Empty") == "");
  BOOST_TEST(state_of("x1c0s0b0") + state_of("x1c0s0b0n1") == "EmptyEmpty");
  BOOST_TEST(ask("GET Inventory/Hardware").text + ask("GET Inventory/EthernetInterfaces").text ==
             "[][]");
  BOOST_TEST(column(get("Inventory/Hardware/History/x1c0s0b0n1")["History"], "EventType") ==
             "Detected Removed");
}

BOOST_FIXTURE_TEST_CASE(a_system_has_the_power_controls_of_the_chassis_with_its_id, cray_room) {
  const auto machine = dir.write("machine.json", R"({
    "/redfish/v1": {"Systems": {"@odata.id": "/redfish/v1/Systems"},
                    "Chassis": {"@odata.id": "/redfish/v1/Chassis"}},
    "/redfish/v1/Systems": {"Members": [{"@odata.id": "/redfish/v1/Systems/B"}]},
    "/redfish/v1/Systems/B": {"Id": "B", "PowerState": "On", "SerialNumber": "B1"},
    "/redfish/v1/Chassis": {"Members": [{"@odata.id": "/redfish/v1/Chassis/B"},
                                        {"@odata.id": "/redfish/v1/Chassis/C"}]},
    "/redfish/v1/Chassis/B": {"Id": "B", "Power": {"@odata.id": "/redfish/v1/Chassis/B/Power"}},
    "/redfish/v1/Chassis/C": {"Id": "C", "Power": {"@odata.id": "/redfish/v1/Chassis/C/Power"}},
    "/redfish/v1/Chassis/B/Power": {"PowerControl": [{"PowerCapacityWatts": 900}]},
    "/redfish/v1/Chassis/C/Power": {"PowerControl": [{"PowerCapacityWatts": 8000}]}})");
  start_hub();
  start_sim({"--recording", machine}, "[[nodes]]\nxname = \"x1c0s0b0n0\"\n");
  must("POST Inventory/RedfishEndpoints",
       fmt::format("{{'ID': 'x1c0s0b0', 'FQDN': '127.77.0.1:{}', 'User': 'root', 'Password': "
                   "'Factory-Secret', 'RediscoverOnUpdate': true}}",
                   parse_json(content_of(dir / "sim/sim.json")).value()["port"].integer()));
  wait_until("it is discovered",
             [&] { return get("Inventory/DiscoveryStatus/0")["Status"] == "Complete"; });
  const auto info = get("Inventory/ComponentEndpoints/x1c0s0b0n0")["RedfishSystemInfo"];
  BOOST_TEST(info["PowerURL"].text() == "/redfish/v1/Chassis/B/Power");
  BOOST_TEST(shown(info["PowerControl"]) == "[{'PowerCapacityWatts':900}]");
}

BOOST_FIXTURE_TEST_CASE(a_disabled_endpoint_keeps_its_address_to_itself, cray_room) {
  start_hub();
  const auto post = [&](std::string_view xname, std::string_view host, bool enabled) {
    return status("POST Inventory/RedfishEndpoints",
                  fmt::format("{{'ID': '{}', 'FQDN': '{}', 'Enabled': {}}}", xname, host, enabled));
  };
  const listener stranger;
  const auto taken = stranger.url().substr(0, stranger.url().rfind('/'));
  BOOST_TEST(post("x1c0s0b0", "127.9.9.9", false) == 201U);
  BOOST_TEST(post("x1c0s1b0", taken, true) == 201U);
  const auto all = [&] {
    return column(get("Inventory/RedfishEndpoints")["RedfishEndpoints"], "FQDN");
  };
  const auto before = all();
  BOOST_TEST(post("x1c0s2b0", "127.9.9.9", false) == 409U);
  BOOST_TEST(post("x1c0s2b0", "127.9.9.9:443", true) == 409U);
  BOOST_TEST(post("x1c0s2b0", taken, false) == 409U);
  BOOST_TEST(status("PATCH Inventory/RedfishEndpoints/x1c0s1b0", "{'FQDN': '127.9.9.9'}") == 409U);
  BOOST_TEST(status("PATCH Inventory/RedfishEndpoints/x1c0s0b0", "{'Name': 'spare'}") == 200U);
  BOOST_TEST(all() == before);
  must("DELETE Inventory/RedfishEndpoints/x1c0s0b0");
  BOOST_TEST(post("x1c0s2b0", "127.9.9.9", false) == 201U);
}

BOOST_FIXTURE_TEST_CASE(pushed_systems_keep_their_power_and_get_nids_of_their_own, cray_room) {
  start_hub();
  // It answers as no controller does.
  const listener stranger;
  const auto pushed =
      fmt::format(R"({{'ID': 'x1c0s0b0', 'Type': '', 'FQDN': '{}', 'SchemaVersion': 1, 'Systems': [
    {{'uri': 'https://bmc/redfish/v1/Systems/1', 'uuid': '', 'power': {{'state': 'Off'}}, 'actions': ['On'],
      'ethernet_interfaces': [{{'mac': '02:00:00:00:00:0A', 'ip': '127.9.0.1', 'description': 'boot'}}]}},
    {{'uri': '/redfish/v1/Systems/2', 'uuid': '', 'power': {{'state': 'On'}}}}]}})",
                  stranger.url().substr(0, stranger.url().rfind('/')));
  must("POST Inventory/RedfishEndpoints", pushed);
  BOOST_TEST(column(get("State/Components")["Components"], "State") == "Ready Off On");
  BOOST_TEST(ids("?nid=32768&nid=32769") == "x1c0s0b0n0 x1c0s0b0n1");
  BOOST_TEST(column(get("Inventory/ComponentEndpoints?type=Node")["ComponentEndpoints"],
                    "OdataID") == "/redfish/v1/Systems/1 /redfish/v1/Systems/2");
  BOOST_TEST(column(get("Inventory/EthernetInterfaces?IPAddress=127.9.0.1"), "ComponentID") ==
             "x1c0s0b0n0");
  must("PATCH State/Components/x1c0s0b0n1/StateData", "{'State': 'Ready'}");
  must("PUT Inventory/RedfishEndpoints/x1c0s0b0", pushed);
  BOOST_TEST(state_of("x1c0s0b0n1") == "Ready");
  must("DELETE Inventory/ComponentEndpoints/x1c0s0b0n1");
  BOOST_TEST(status("GET Inventory/ComponentEndpoints/x1c0s0b0n1") == 404U);

  must("POST Inventory/Discover");
  wait_until("the discovery has ended",
             [&] { return ask("GET Inventory/DiscoveryStatus").text.contains("Complete"); });
  BOOST_TEST(
      get("Inventory/RedfishEndpoints/x1c0s0b0")["DiscoveryInfo"]["LastDiscoveryStatus"].text() ==
      "EPResponseFailedDecode");
}

BOOST_FIXTURE_TEST_CASE(the_first_interface_with_an_address_goes_into_the_plan, cray_room) {
  start_with_nodes();
  const std::string all = "Inventory/EthernetInterfaces";
  const auto first =
      "{'MACAddress': '02-00-00-00-00-0A', 'ComponentID': 'x1c0s0b0n0', 'IPAddresses': "
      "[{'IPAddress': '127.9.0.1', 'Network': 'NMN'}]}";
  BOOST_TEST(must("POST " + all, first)["URI"].text() == "/hsm/v2/" + all + "/02000000000a");
  BOOST_TEST(status("POST " + all, first) == 409U);
  BOOST_TEST(status("POST " + all, "{'MACAddress': 'zz'}") == 400U);
  must("POST " + all, "{'MACAddress': '0200.0000.000b'}");
  BOOST_TEST(column(get(all + "?ComponentID")) == "02000000000b");
  BOOST_TEST(column(get(all + "?Network=NMN&Type=Node&NewerThan=2020-01-01T00:00:00Z")) ==
             "02000000000a");
  BOOST_TEST(column(get(all + "?OlderThan=2020-01-01T00:00:00Z")) == "");
  const auto plan = [&] { return muster("plan export --format csv"); };
  BOOST_TEST((plan().contains("02:00:00:00:00:0a") && plan().contains("127.9.0.1")));

  const auto addresses = all + "/02000000000a/IPAddresses";
  must("POST " + addresses, "{'IPAddress': '127.9.0.2'}");
  BOOST_TEST(status("POST " + addresses, "{'IPAddress': '127.9.0.2'}") == 409U);
  must("PATCH " + addresses + "/127.9.0.2", "{'Network': 'CAN'}");
  must("DELETE " + addresses + "/127.9.0.1");
  BOOST_TEST(shown(get(addresses)) == "[{'IPAddress':'127.9.0.2','Network':'CAN'}]");
  BOOST_TEST(plan().contains("127.9.0.2"));
  BOOST_TEST(must("PATCH " + all + "/02000000000b", "{'ComponentID': 'x1c0s0b0'}")["Type"].text() ==
             "NodeBMC");
  must("DELETE " + all + "/02000000000a");
  BOOST_TEST(!plan().contains("127.9.0"));
  muster("plan add " + dir.write("mac.csv", "xname,mac\nx1c0s1b0n0,02:00:00:00:00:0c\n"));
  BOOST_TEST(column(get(all), "ComponentID") == "x1c0s0b0 x1c0s1b0n0");
  BOOST_TEST(must("DELETE " + all)["message"].text() == "deleted 2 entries");
}

BOOST_FIXTURE_TEST_CASE(posted_hardware_is_tracked_as_parts_are, cray_room) {
  start_with_nodes();
  for (const auto* serial : {"S-1", "S-1", "S-2"})
    must("POST Inventory/Hardware", dimm("x1c0s0b0n0d0", serial));
  must("POST Inventory/Hardware", dimm("x1c0s0b0n1d5", "S-1"));
  BOOST_TEST(where("S-1") == "x1c0s0b0n1d5");
  BOOST_TEST(column(json("history S-1"), "type") == "part.added part.removed part.moved");
  const auto fru = get("Inventory/HardwareByFRU/Memory.Acme.P1.S2");
  BOOST_TEST(fru["MemoryFRUInfo"]["RankCount"].integer() == 2);
  BOOST_TEST(shown(get("Inventory/Hardware/x1c0s0b0n0d0")["PopulatedFRU"]) == shown(fru));
  const auto moves = get("Inventory/HardwareByFRU/History/Memory.Acme.P1.S1")["History"];
  BOOST_TEST(column(moves, "EventType") == "Detected Removed Detected");
  BOOST_TEST(column(moves) == "x1c0s0b0n0d0 x1c0s0b0n0d0 x1c0s0b0n1d5");
  BOOST_TEST(column(get("Inventory/Hardware?serialnumber=S-2&type=Memory")) == "x1c0s0b0n0d0");

  must("DELETE Inventory/Hardware/x1c0s0b0n0d0");
  must("DELETE State/Components/x1c0s0b0n1");
  BOOST_TEST(ask("GET Inventory/Hardware").text == "[]");
  BOOST_TEST(column(get("Inventory/HardwareByFRU"), "FRUID") ==
             "Memory.Acme.P1.S1 Memory.Acme.P1.S2");
  BOOST_TEST(column(get("Inventory/Hardware/History?eventtype=Removed")["Components"]) ==
             "x1c0s0b0n0d0 x1c0s0b0n1d5");
  BOOST_TEST(status("POST Inventory/Hardware", dimm("x1c0s0b0n0p0", "S-3")) == 400U);

  must("POST Inventory/Hardware",
       "{'Hardware': [{'ID': 'x1m0p0', 'PopulatedFRU': {'PDUFRUInfo': {'Manufacturer': 'A', "
       "'SerialNumber': '7'}}}]}");
  BOOST_TEST(column(get("Inventory/Hardware/History/x1m0p0")["History"], "FRUID") ==
             "CabinetPDU.A.7");
}

BOOST_FIXTURE_TEST_CASE(a_node_that_is_posted_after_its_hardware_has_its_serial, cray_room) {
  start_hub();
  const auto board =
      "{'Hardware': [{'ID': 'x1c0s0b0n0', 'PopulatedFRU': {'NodeFRUInfo': {'SerialNumber': "
      "'B1'}}}]}";
  must("POST Inventory/Hardware", board);
  must("PUT State/Components/x1c0s0b0n0", "{'Component': {'State': 'On'}}");
  BOOST_TEST(node("x1c0s0b0n0")["serial"].text() == "B1");
  const auto before = last_event();
  must("POST Inventory/Hardware", board);
  BOOST_TEST(last_event() == before);
}

BOOST_AUTO_TEST_SUITE_END()
