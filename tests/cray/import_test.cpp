// muster import csm.
#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "tests/cray/cray_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

struct migrating_room : cray_room {
  migrating_room() {
    std::filesystem::create_directory(dir / "dumps");
    dump(
        "sls.json",
        R"({'Hardware': {'x1c0s0b0n0': {'Class': 'River', 'ExtraProperties': {'Aliases': ['cn1']}}}})");
    dump("components.JSON",
         "\xef\xbb\xbf{'Components': [\r\n"
         "{'ID': 'x1c0s0b0n0', 'State': 'Ready', 'NID': 1, 'Role': 'Visual', 'Enabled': false, "
         "'Locked': true},\r\n"
         "{'ID': 'x1c0s1b0n0', 'State': 'Off', 'NID': 1},\r\n{'ID': 'sms1'}]}\r\n");
    dump("endpoints.json",
         "{'RedfishEndpoints': [{'ID': 'x1c0s0b0', 'FQDN': '127.9.9.9', 'Enabled': false, 'User': "
         "'root'}]}");
    dump("a.json",
         "[{'MACAddress': '02:00:00:00:00:0a', 'ComponentID': 'x1c0s1b0n0', 'IPAddresses': "
         "[{'IPAddress': '127.9.0.1'}]}]");
    dump("b.json", "[{'label': 'blue', 'members': {'ids': ['x1c0s0b0n0', 'x7c0s0b0n0']}}]");
    dump("c.json", "[{'name': 'p1', 'members': {'ids': ['x1c0s1b0n0']}}]");
    dump("hardware.json", R"([{'ID': 'x1c0s0b0n0', 'HWInventoryByLocationType': 'HWInvByLocNode',
      'PopulatedFRU': {'NodeFRUInfo': {'Manufacturer': 'A', 'SerialNumber': 'NEW'}}}])");
    dump("history.json", R"({'Components': [{'ID': 'x1c0s0b0n0', 'History': [
      {'ID': 'x1c0s0b0n0', 'FRUID': 'Node.A.OLD', 'Timestamp': '2021-01-01T00:00:00.123456789Z', 'EventType': 'Added'},
      {'ID': 'x1c0s0b0n0', 'FRUID': 'Node.A.OLD', 'Timestamp': '2021-02-01T00:00:00Z', 'EventType': 'Detected'},
      {'ID': 'x1c0s0b0n0', 'FRUID': 'Node.A.NEW', 'Timestamp': '2022-01-01T00:00:00Z', 'EventType': 'Detected'}]}]})");
    dump("boot.json", R"([{'macs': ['02:00:00:00:00:0a'], 'kernel': 'http://127.0.0.1/k'},
      {'hosts': ['Visual'], 'kernel': 's3://images/k'}])");
    dump("other.json", "{'colour': 'red'}");
    start_hub();
  }

  void dump(const std::string& name, std::string text) {
    std::ranges::replace(text, '\'', '"');
    dir.write("dumps/" + name, text);
  }

  const std::string command = "import csm --from " + dir / "dumps";
};

void expect_the_system(cray_room& room) {
  BOOST_TEST(room.ids("?state=Ready&role=Visual&enabled=false&nid=1&group=blue&locked=true") ==
             "x1c0s0b0n0");
  BOOST_TEST(room.ids("?partition=p1") == "x1c0s1b0n0");
  BOOST_TEST(room.where("NEW") == room.node("cn1")["xname"].text());
  BOOST_TEST(room.get("Inventory/RedfishEndpoints/x1c0s0b0")["FQDN"].text() == "127.9.9.9");
  BOOST_TEST(room.column(room.get("Inventory/Hardware/History/x1c0s0b0n0")["History"],
                         "Timestamp") == "2021-01-01T00:00:00.123456Z 2022-01-01T00:00:00.000000Z");
  BOOST_TEST(room.muster("history cn1").contains("part.imported"));
  BOOST_TEST(room.ask("GET /boot/v1/bootscript?mac=02:00:00:00:00:0a")
                 .text.contains("http://127.0.0.1/k "));
  BOOST_TEST(room.muster("boot show cn1 --script").contains("http://127.0.0.1/images/k "));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(import_test)

BOOST_FIXTURE_TEST_CASE(dumps_are_imported_with_a_report_of_what_is_left_out, migrating_room) {
  const auto before = last_event();
  const auto trial = json(command + " --dry-run");
  BOOST_TEST(last_event() == before);
  BOOST_TEST(shown(trial["imported"]) ==
             "{'plan':2,'components':2,'endpoints':1,'hardware':1,'interfaces':1,'groups':1,'"
             "partitions':1,'history':1,'boot':1}");
  BOOST_TEST(column(trial["left_out"], "what") ==
             "the file the nid 1 of x1c0s1b0n0 components: sms1 1 password x7c0s0b0n0 in blue "
             "boot: [\"Visual\"]");
  BOOST_TEST(trial["left_out"].items().at(2)["source"].text() == dir / "dumps/components.JSON:4");
  BOOST_TEST(muster(command + " --s3 http://127.0.0.1").ends_with("imported\n"));
  expect_the_system(*this);
  BOOST_TEST(!json(command + " --s3 http://127.0.0.1")["changes"].boolean());

  cray_room other;
  other.start_hub();
  const words copy{"muster", "import", "csm", "--from", client_info()["url"].text()};
  BOOST_TEST(other.run(copy).errors.contains("MUSTER_CSM_TOKEN"));
  const auto copied = other.run(copy, {"MUSTER_CSM_TOKEN=" + client_info()["token"].text()});
  BOOST_TEST(copied.status == 0, copied.errors);
  expect_the_system(other);
}

BOOST_FIXTURE_TEST_CASE(nothing_in_a_dump_is_passed_over_in_silence, migrating_room) {
  dump("query.json", R"({'XName': 's0', 'Nodes': [{'ID': 'x1c0s1b0n0',
    'HWInventoryByLocationType': 'HWInvByLocNode', 'Memory': [{'ID': 'x1c0s1b0n0d2',
    'HWInventoryByLocationType': 'HWInvByLocMemory',
    'PopulatedFRU': {'MemoryFRUInfo': {'SerialNumber': 'INNER'}}}]}]})");
  dump("one.json", "{'label': 'red', 'tags': [], 'members': {'ids': ['x1c0s1b0n0']}}");
  dump("status.json", "{'Components': [{'ID': 'x1c0s1b0n0', 'ReservationDisabled': true}]}");
  dump("other.json", "{'colours': []}");
  dump("b.json", "[{'members': {'ids': []}}, {'label': 'blue', 'members': {'ids': []}}]");
  const auto left_out = json(command)["left_out"];
  BOOST_TEST(left_out.items().at(0)["source"].text() == dir / "dumps/other.json");
  BOOST_TEST(column(left_out, "what").contains("groups: an entry"));
  BOOST_TEST(shown(get("groups/labels")) == "['blue','red']");
  BOOST_TEST(where("INNER") == "x1c0s1b0n0d2");
  BOOST_TEST(ids("?group=red&reservationDisabled=true&state=Off") == "x1c0s1b0n0");
}

BOOST_FIXTURE_TEST_CASE(the_nids_of_hsm_count_before_those_of_sls_at_every_run, migrating_room) {
  dump("sls.json", R"({'Hardware': {'x1c0s0b0n0': {'ExtraProperties': {'NID': 1}},
    'x1c0s1b0n0': {}, 'x1c0s2b0n0': {'ExtraProperties': {'NID': 7}},
    'x1c0s3b0n0': {'ExtraProperties': {'NID': 8, 'Aliases': ['nid000008']}}}})");
  dump("components.JSON", R"({'Components': [{'ID': 'x1c0s1b0n0', 'NID': 1.0},
    {'ID': 'x1c0s0b0n0', 'NID': 2}, {'ID': 'x1c0s2b0n0', 'NID': 2},
    {'ID': 'x1c0s3b0n0', 'NID': 9}, {'ID': 'x1c0s4b0n0', 'NID': 8}]})");
  const auto left_out = column(json(command)["left_out"], "what");
  BOOST_TEST(left_out.contains("file the nid 2 of x1c0s2b0n0 the nid 8 of x1c0s4b0n0 1 password"),
             left_out);
  BOOST_TEST(ids("?nid=1") + ids("?nid=2") + ids("?nid=7") == "x1c0s1b0n0x1c0s0b0n0x1c0s2b0n0");
  BOOST_TEST(!json(command)["changes"].boolean());
}

BOOST_FIXTURE_TEST_CASE(a_file_that_cannot_be_read_stops_all_of_it, migrating_room) {
  const auto before = last_event();
  dump("z.json", "[\n{'label': 'red'},\n{'label' 'green'}]");
  const auto refused = attempt(command);
  BOOST_TEST(refused.status == 2);
  BOOST_TEST(refused.errors.contains("z.json:3: not valid JSON"));
  dump("z.json", "{'Hardware': {\n'cn9': {}}}");
  BOOST_TEST(attempt(command).errors.contains("z.json:2: "));
  dump("z.json", "{'Hardware': {'x2c0s0b0n0': {'ExtraProperties': {'Aliases': ['cn1']}}}}");
  BOOST_TEST(attempt(command).errors.contains("z.json does not fit the hub's plan: "));
  dump("z.json", "[]");
  BOOST_TEST(attempt(command + " --s3 rgw.local").errors.contains("--s3 takes a URL"));
  BOOST_TEST(last_event() == before);
}

BOOST_AUTO_TEST_SUITE_END()
