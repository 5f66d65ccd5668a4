// What a walk asks for and what it makes of the replies, with no network.
#include "runtime/redfish/survey.hpp"

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "runtime/redfish/report.hpp"
#include "tests/redfish/machine.hpp"

using namespace muster;
using namespace muster::redfish;
using namespace muster::test;
using enum part_kind;

namespace {

struct walker : machine {
  /// May answer in the machine's place.
  std::function<std::optional<reply>(const std::string& path)> intercept;
  std::vector<std::string> asked;

  std::expected<observation, failure> run(
      const std::function<std::expected<observation, failure>(resources&)>& reading) {
    resources from{"https://bmc.test"};
    asked.clear();
    for (;;) {
      auto seen = reading(from);
      if (!from.is_waiting())
        return seen;
      while (const auto next = from.next()) {
        asked.push_back(next->path);
        auto body = find(next->path);
        const auto special = intercept ? intercept(next->path) : std::nullopt;
        from.take(special.value_or(reply{.status = body.is_null() ? 404U : 200U, .body = body}));
      }
    }
  }
  observation walk() { return run(survey).value(); }
  observed_contents contents() { return walk().nodes.at(0).contents; }
  value shown(std::string_view field) { return describe(walk())["nodes"].items().at(0)[field]; }
  void breaks(const std::string& end) {
    intercept = [end](const std::string& path) {
      return path.ends_with(end) ? std::optional{reply{.status = 500}} : std::nullopt;
    };
  }
  bool was_asked(std::string_view piece) const { return join(asked, "\n").contains(piece); }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(survey_test, walker)

BOOST_AUTO_TEST_CASE(a_plain_machine_is_one_node_in_one_enclosure) {
  const auto seen = walk();
  BOOST_TEST(name_of(seen.nodes.at(0).power) == "On");
  BOOST_TEST(parts_of(seen.nodes[0].contents, node) == "=N1");
  BOOST_TEST(parts_of(seen.nodes[0].contents, cpu) == "p0=C1");
  BOOST_TEST(gaps_of(seen.nodes[0].contents) == "");
  BOOST_TEST(parts_of(seen.own, chassis) == "e0=E1");
  BOOST_TEST(seen.own.found.firmware.at("BMC") == "1.0");
  BOOST_TEST(seen.problems.empty());
  BOOST_TEST(!seen.nodes_incomplete);
}

BOOST_AUTO_TEST_CASE(empty_and_unreadable_slots_keep_their_numbers_in_natural_order) {
  fill("Systems/S/Memory",
       {{"DIMM10", "{'CapacityMiB': '2048', 'SerialNumber': ' D10 '}"},
        {"DIMM1", "{'CapacityMiB': 0, 'Status': {'State': 'Absent', 'Health': 'OK'}}"},
        {"DIMM2", "{'CapacityMiB': null, 'SerialNumber': 'NO DIMM'}"},
        {"DIMM3", "{'error': {'@Message.ExtendedInfo': {'MessageId': 'B.1.Broken'}}}"},
        {"DIMM9", "{'VolatileSizeMiB': 512, 'NonVolatileSizeMiB': 256.0, 'SerialNumber': '0000'}"},
        {"GPU_0_DRAM", "{'Status': {'State': 'Enabled'}}"}});
  BOOST_TEST(parts_of(contents(), dimm) == "d3= d4=D10");
  BOOST_TEST(shown("dimms").items().at(0)["capacity_mib"].integer() == 768);
  BOOST_TEST(shown("dimms").items().at(1)["capacity_mib"].integer() == 2048);
  BOOST_TEST(gaps_of(contents()) == "dimm");
  BOOST_TEST(walk().problems.at(0) == "/redfish/v1/Systems/S/Memory/DIMM3: HTTP 200 (Broken)");
}

BOOST_AUTO_TEST_CASE(processors_are_counted_by_type) {
  fill("Systems/S/Processors",
       {{"1", "{'ProcessorType': 'CPU', 'TotalCores': '64', 'MaxSpeedMHz': '', 'Status': []}"},
        {"2", "{'ProcessorType': 'CPU', 'Status': {'State': 'Absent'}}"},
        {"3", "{'ProcessorType': 'FPGA'}"},
        {"4", "{'ProcessorType': 'GPU', 'SerialNumber': '........'}"},
        {"5", "{'ProcessorType': 'Accelerator', 'SerialNumber': 'A5'}"}});
  BOOST_TEST(parts_of(contents(), cpu) == "p0=");
  BOOST_TEST(parts_of(contents(), gpu) == "a0= a1=A5");
  BOOST_TEST(to_json(contents().found.parts.at(1).details) == R"({"cores":64})");
}

BOOST_AUTO_TEST_CASE(an_ilo_lists_its_gpus_among_other_devices) {
  fill("Chassis/C/Devices",
       {{"1", "{'DeviceType': 'NIC', 'SerialNumber': 'X'}"},
        {"2", "{'DeviceType': 'GPU', 'Name': 'Big GPU', 'SerialNumber': 'G1'}"},
        {"3", "{'DeviceType': 'GPU', 'Name': 'NV Switch'}"},
        {"4", "{'DeviceType': 'GPU', 'Name': 'Tray', 'Location': 'GPU Baseboard'}"}});
  amend("Chassis/C", "{'Oem': {'Hpe': {'Links': {'Devices': <Chassis/C/Devices>}}}}");
  BOOST_TEST(parts_of(contents(), gpu) == "a0=G1");
}

BOOST_AUTO_TEST_CASE(a_walk_notes_the_meters_and_only_a_poll_reads_them) {
  const auto chassis =
      find("/redfish/v1/Chassis")["Members"].items().at(0)["@odata.id"].text().substr(12);
  const auto power = chassis + "/Power";
  const auto metrics = chassis + "/Metrics";
  put(power, "{'PowerControl': [{'PowerConsumedWatts': 412.6}, {'PowerConsumedWatts': 90}]}");
  put(metrics, "{'PowerWatts': {'Reading': 399}}");
  amend(chassis, fmt::format("{{'Power': <{}>, 'EnvironmentMetrics': <{}>}}", power, metrics));
  const auto seen = walk();
  BOOST_TEST(!seen.nodes.at(0).watts);
  BOOST_TEST(std::ranges::count(asked, "/redfish/v1/" + metrics) == 0);

  const auto watts = [&] {
    const auto polled = run([&](resources& from) { return glance(from, seen.poll_sources); });
    BOOST_TEST(polled->problems.empty());
    return polled->nodes.at(0).watts.value_or(0);
  };
  BOOST_TEST(watts() == 413U);
  BOOST_TEST(asked.size() == 2U);
  for (const std::string useless : {"null", "65535", "-1", "'N/A'"}) {
    put(power, "{'PowerControl': [{'PowerConsumedWatts': " + useless + "}]}");
    BOOST_TEST(watts() == 399U);
  }
  breaks("Power");
  BOOST_TEST(watts() == 399U);

  intercept = nullptr;
  put(metrics, "{'PowerWatts': {'Reading': null}}");
  const auto system =
      find("/redfish/v1/Systems")["Members"].items().at(0)["@odata.id"].text().substr(12);
  for (const std::string power_state : {"Off", "On"}) {
    amend(system, "{'PowerState': '" + power_state + "'}");
    const auto polled = run([&](resources& from) { return glance(from, seen.poll_sources); });
    BOOST_TEST(polled->nodes.at(0).watts.value_or(1) == (power_state == "Off" ? 0U : 1U));
  }

  amend(chassis, "{'ChassisType': 'Card'}");
  BOOST_TEST(walk().poll_sources.size() == 3U);
  amend(chassis, "{'Power': null}");
  BOOST_TEST(walk().poll_sources.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_gpu_baseboard_and_its_host_are_one_node) {
  fill("Systems", {{"HGX_Board", "{'SerialNumber': 'B1', 'Model': 'Tray'}"},
                   {"Host", "{'PowerState': 'On', 'Actions': {'#ComputerSystem.Reset': {}}}"}});
  fill("Systems/Host/Processors", {{"CPU0", "{'SerialNumber': 'C1'}"}});
  fill("Systems/HGX_Board/Processors",
       {{"CPU0", "{'SerialNumber': 'C1', 'Model': 'Arm'}"}, {"GPU0", "{'SerialNumber': 'G1'}"}});
  const auto seen = walk();
  BOOST_TEST(seen.nodes.size() == 1U);
  BOOST_TEST(shown("model").text() == "Tray");
  BOOST_TEST(shown("cpus").items().at(0)["model"].text() == "Arm");
  BOOST_TEST(parts_of(seen.nodes[0].contents, gpu) == "a0=G1");
  const auto polled = run([&](resources& from) { return glance(from, seen.poll_sources); });
  BOOST_TEST(polled->nodes.size() == 1U);
  BOOST_TEST(polled->nodes[0].serial == "B1");

  breaks("HGX_Board");
  BOOST_TEST(walk().nodes.at(0).ordinal == 0U);
  BOOST_TEST(gaps_of(contents()).starts_with("node cpu gpu"));
}

BOOST_AUTO_TEST_CASE(a_system_that_cannot_be_read_keeps_its_number_and_a_virtual_one_has_none) {
  fill("Systems",
       {{"A", "{'SystemType': 'Virtual'}"},
        {"B", "{}"},
        {"C", "{'SystemType': 'Physical'}"},
        {"D", "{'SystemType': 'Physical', 'PowerState': 'On', 'Status': {'State': 'Absent'}}"}});
  breaks("/B");
  const auto seen = walk();
  BOOST_TEST(seen.nodes.size() == 2U);
  BOOST_TEST(seen.nodes.at(0).ordinal == 1U);
  BOOST_TEST(name_of(seen.nodes.at(1).power) == "Empty");
  BOOST_TEST(seen.nodes_incomplete);
  documents.erase("Systems");
  BOOST_TEST(walk().nodes_incomplete);
  breaks("/Systems");
  BOOST_TEST(run(survey).error().reason == "/redfish/v1/Systems: HTTP 500");
}

BOOST_AUTO_TEST_CASE(a_node_that_is_off_starting_or_blank_proves_no_removal) {
  const std::string all = "cpu gpu dimm drive nic";
  amend("Systems/S", "{'PowerState': 'Off'}");
  BOOST_TEST(gaps_of(contents()) == all);
  amend("Systems/S", "{'PowerState': 'On', 'Status': {'State': 'Starting'}}");
  BOOST_TEST(gaps_of(contents()) == all);
  amend("Systems/S", "{'Status': {'State': 'Enabled'}}");
  fill("Systems/S/Memory", {});
  BOOST_TEST(gaps_of(contents()) == "dimm");
  fill("Systems/S/Processors", {});
  BOOST_TEST(gaps_of(contents()) == all);
}

BOOST_AUTO_TEST_CASE(interfaces_are_joined_to_adapters_by_mac) {
  fill("Systems/S/EthernetInterfaces",
       {{"1", "{'MACAddress': '02-00-00-00-00-0B', 'PermanentMACAddress': '02:00:00:00:00:99'}"},
        {"2", "{'MACAddress': '', 'PermanentMACAddress': '02:00:00:00:00:0a'}"},
        {"3", "{'MACAddress': '02:00:00:00:00:0a'}"},
        {"4", "{'MACAddress': 'ff-ff-ff-ff-ff-ff'}"},
        {"ToManager", "{'MACAddress': '02:00:00:00:00:0c'}"}});
  fill("Chassis/C/NetworkAdapters",
       {{"1", "{'SerialNumber': 'A1'}"}, {"HPCNet0", "{'SerialNumber': 'H1', 'Ports': <Gone>}"}});
  fill("Chassis/C/NetworkAdapters/1/NetworkPorts",
       {{"P", "{'AssociatedNetworkAddresses': ['02000000000B']}"}});
  BOOST_TEST(to_json(shown("macs")) ==
             R"(["02:00:00:00:00:0a","02:00:00:00:00:0b","02:00:00:00:00:0c"])");
  BOOST_TEST(contents().found.interfaces.at(2).host_link);
  BOOST_TEST(parts_of(contents(), nic) == "h0=H1 i0=A1 i1=");
  BOOST_TEST(walk().problems.empty());

  breaks("/P");
  BOOST_TEST(parts_of(contents(), nic) == "h0=H1");
  BOOST_TEST(gaps_of(contents()) == "nic");
}

BOOST_AUTO_TEST_CASE(a_system_without_interfaces_gets_macs_from_ncsi_or_marked_guesses) {
  amend("Systems/S", "{'Model': 'S2600WF'}");
  fill("Managers/M/EthernetInterfaces", {{"1", "{'MACAddress': '02:00:00:00:01:01'}"}});
  BOOST_TEST(to_json(shown("guessed_macs")) == R"(["02:00:00:00:00:ff","02:00:00:00:01:00"])");
  BOOST_TEST(to_json(shown("macs")) == "[]");
  fill("Ncsi", {{"1", "{'Package': [<Package>]}"}});
  put("Package", "{'PackageInfo': [{'MACAddress': '02:00:00:00:02:00'}]}");
  amend("Systems/S", "{'Oem': {'Insyde': {'Ncsi': <Ncsi>}}}");
  BOOST_TEST(to_json(shown("macs")) == R"(["02:00:00:00:02:00"])");
}

BOOST_AUTO_TEST_CASE(odd_links_are_escaped_once_and_pointers_lead_into_their_documents) {
  fill("Systems/S/Storage", {{"R", "{'Drives': [<Bay #1>, <Bay%20%232/>, <Shelf#/Bays/1>]}"}});
  put("Bay #1", "{'SerialNumber': 'K1'}");
  put("Bay #2", "{'SerialNumber': 'K2'}");
  put("Shelf", "{'Bays': [{}, {'SerialNumber': 'K3'}]}");
  BOOST_TEST(parts_of(contents(), drive) == "g0k0=K1 g0k1=K2 g0k2=K3");
  BOOST_TEST(was_asked("/Bay%20%231\n/redfish/v1/Bay%20%232/\n/redfish/v1/Shelf"));
}

BOOST_AUTO_TEST_CASE(the_right_manager_enclosure_and_supplies_are_chosen) {
  fill("Managers", {{"A", "{'ManagerType': 'AuxiliaryController', 'FirmwareVersion': 'aux'}"},
                    {"B", "{'ManagerType': 'BMC', 'FirmwareVersion': 'other'}"},
                    {"C", "{'ManagerType': 'EnclosureManager', 'FirmwareVersion': 'ours'}"}});
  amend("Systems/S", "{'Links': {'Managers': [<Managers/C>], 'Chassis': [<Chassis/Z>]}}");
  fill("Chassis",
       {{"A", "{'ChassisType': 'Enclosure'}"},
        {"Z", "{'ChassisType': 'RackMount', 'SerialNumber': 'E2', 'PowerSubsystem': <Sub>}"}});
  fill("Sub/PowerSupplies",
       {{"1", "{'Status': {'State': 'Absent'}}"}, {"2", "{'SerialNumber': 'P2'}"}});
  BOOST_TEST(walk().own.found.firmware.at("BMC") == "ours");
  BOOST_TEST(parts_of(walk().own, psu) == "e0t1=P2");
  amend("Chassis/Z", "{'Power': <Power>}");
  put("Power",
      "{'PowerSupplies': [{'MemberId': 1, 'SerialNumber': 'P9'}, {'MemberId': 0, 'Name': 'nil'}]}");
  BOOST_TEST(parts_of(walk().own, psu) == "e0t1=P9");
  breaks("/Z");
  BOOST_TEST(parts_of(walk().own, chassis) == "");
  BOOST_TEST(gaps_of(walk().own) == "chassis psu");
}

BOOST_AUTO_TEST_CASE(firmware_goes_by_names_that_hold_no_version) {
  amend("", "{'UpdateService': <Update>}");
  fill("Update/FirmwareInventory", {{"7", "{'Name': 'CPLD', 'Version': '3'}"},
                                    {"Installed-1-2.0__NIC.1", "{'Version': '2.0'}"},
                                    {"Previous-1-1.0__NIC.1", "{'Version': '1.0'}"},
                                    {"S.Retimer", "{'Version': '9'}"},
                                    {"Backup_BMC", "{'Version': '0.9'}"}});
  BOOST_TEST(to_json(shown("firmware")) == R"({"CPLD":"3","NIC.1":"2.0","Retimer":"9"})");
  BOOST_TEST(walk().own.found.firmware.at("Backup_BMC") == "0.9");
}

BOOST_AUTO_TEST_CASE(a_chassis_controller_reports_its_slots) {
  documents[""].erase("Systems");
  fill("Chassis",
       {{"Blade3", "{'Status': {'State': 'Enabled'}}"},
        {"Blade4", "{}"},
        {"Perif1", "{'PowerState': 'On', 'Status': {'State': 'Absent', 'Health': 'OK'}}"}});
  breaks("Blade4");
  BOOST_TEST(to_json(describe(walk())["slots"]) ==
             R"([{"location":"s3","present":true},{"location":"r1","present":false}])");
}

BOOST_AUTO_TEST_CASE(pages_are_followed_until_they_loop) {
  put("Systems/S/Memory",
      "{'Members': [<Systems/S/Memory/DIMM2>], 'Members@odata.count': 9,"
      " 'Members@odata.nextLink': '/redfish/v1/More'}");
  put("More", "{'Members': [<Systems/S/Memory/DIMM1>, <Systems/S/Memory/DIMM2/>]}");
  BOOST_TEST(parts_of(contents(), dimm) == "d0=D1 d1=D2");
  BOOST_TEST(gaps_of(contents()) == "");
  amend("More", "{'@odata.nextLink': '/redfish/v1/Systems/S/Memory'}");
  BOOST_TEST(walk().problems.at(0) == "/redfish/v1/Systems/S/Memory: its pages form a loop");
  BOOST_TEST(gaps_of(contents()) == "dimm");
}

BOOST_AUTO_TEST_CASE(endless_pages_and_endless_resources_end_at_their_bounds) {
  intercept = [&](const std::string& path) -> std::optional<reply> {
    if (!path.contains("Memory"))
      return std::nullopt;
    return reply{.status = 200,
                 .body = json(fmt::format("{{'Members': [], '@odata.nextLink': '/Memory{}'}}",
                                          asked.size()))};
  };
  BOOST_TEST(walk().problems.at(0).ends_with("it has too many pages"));
  BOOST_TEST(parts_of(contents(), cpu) == "p0=C1");
  intercept = [&](const std::string& path) {
    return std::optional{reply{.status = 200,
                               .body = find(path),
                               .bytes = path.contains("Memory") ? max_call_bytes + 1 : 0}};
  };
  BOOST_TEST(walk().problems.at(0) ==
             "/redfish/v1: not read to the end: the replies are too large in all");
  BOOST_TEST(gaps_of(contents()).contains("dimm"));
}

BOOST_AUTO_TEST_CASE(links_to_other_origins_and_back_upwards_are_not_followed) {
  put("Systems/S/Memory",
      "{'Members': [{'@odata.id': 'https://BMC.test:443/redfish/v1/Systems/S/Memory/DIMM1'},"
      " {'@odata.id': 'https://other.test/redfish/v1/Systems/S/Memory/DIMM2'},"
      " {'@odata.id': '//other.test/x'}, {'@odata.id': '@other.test/x'},"
      " {'@odata.id': 'http://bmc.test/x'}, <Systems/S>]}");
  BOOST_TEST(parts_of(contents(), dimm).ends_with("=D1"));
  BOOST_TEST(gaps_of(contents()) == "dimm");
  BOOST_TEST(walk().problems.size() == 5U);
  BOOST_TEST(!(was_asked("DIMM2") || was_asked("/x")));
}

BOOST_AUTO_TEST_CASE(expansion_is_used_where_it_works_and_given_up_where_it_fails) {
  amend("", "{'ProtocolFeaturesSupported': {'ExpandQuery': {'NoLinks': true}}}");
  const auto expanded = json(
      "{'Members': [{'@odata.id': '/redfish/v1/Systems/S/Memory/DIMM1', 'Id': 'DIMM1',"
      " 'CapacityMiB': 1, 'SerialNumber': 'I1'}, <Systems/S/Memory/DIMM2>]}");
  intercept = [&](const std::string& path) -> std::optional<reply> {
    if (!path.ends_with("?$expand=."))
      return std::nullopt;
    return reply{.status = 200,
                 .body = path.contains("Memory") ? expanded : find(path.substr(0, path.find('?')))};
  };
  BOOST_TEST(parts_of(contents(), dimm) == "d0=I1 d1=D2");
  BOOST_TEST(!was_asked("DIMM1"));
  intercept = nullptr;
  BOOST_TEST(parts_of(contents(), dimm) == "d0=D1 d1=D2");
  BOOST_TEST(!was_asked("Memory?"));
  BOOST_TEST(walk().problems.empty());
}

BOOST_AUTO_TEST_CASE(either_spelling_of_the_root_will_do_but_a_web_page_will_not) {
  breaks("/redfish/v1/");
  BOOST_TEST(walk().problems.empty());
  intercept = [](const std::string&) { return std::optional{reply{.status = 200}}; };
  BOOST_TEST(run(survey).error().reason == "/redfish/v1: the reply is not a Redfish resource");
}

BOOST_AUTO_TEST_SUITE_END()
