// Plans in CSV, as people save them, and rows from the command line.
#include "tests/config/plan_reading.hpp"

using namespace muster;

namespace {

std::string in_utf16(std::string_view latin1) {
  std::string bytes = "\xff\xfe";
  for (const char letter : latin1)
    bytes += {letter, '\0'};
  return bytes;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(spreadsheet_test)

BOOST_AUTO_TEST_CASE(a_sheet_reads_the_same_however_it_was_saved) {
  const auto [clean, notices, format] = accepted(
      "rack,u,name,nid,controller,switch,port,owner\n4,12,n1,1024,192.0.2.1,sw,7,Zoë\n", "p.csv");
  BOOST_CHECK(
      entry(clean, "x4c0s12b0n0") ==
      (location{.xname = "x4c0s12b0n0", .name = "n1", .nid = 1024, .labels = {{"owner", "Zoë"}}}));
  BOOST_CHECK(clean.cables.at(0) == (cable{"x4c0w101", "7", "x4c0s12b0"}));
  BOOST_TEST(notices.at(0) == "p.csv:1: the column 'owner' is kept as a label");
  for (const std::string& text : std::vector<std::string>{
           "\ufeffRack;U;Host Name;NID;BMC IP;Switch;Switch "
           "Port;Owner;\r\n4,0;U12;n1;1024,00;192.0.2.1;sw;7,0;Zoë;\r\n;;;;\r\n",
           "sep=|\rRoom 2, east\r\rrack|u|name|nid|controller|switch|port|owner\r04|12-13| "
           "n1\u00a0|1.024E+03|192.0.2.1|sw|7.0|Zo\xeb\rTotal|1",
           "rack, u, name, nid, controller, switch, port, owner, ip\n# new\n\"4\", 12U, =\"n1\", "
           "\"1,024\", https://192.0.2.1/redfish/v1, sw, '7, Zoë, N/A",
           in_utf16("rack\tu\tname\tnid\tcontroller\tswitch\tport\towner\r\nx4\t12."
                    "0\tn1\t1024\t192.0.2.1\tsw\t7\tZo\xeb\r\n")})
    BOOST_CHECK_MESSAGE(accepted(text, "P.CSV").content == clean, printable(text));
}

BOOST_AUTO_TEST_CASE(every_fault_in_a_sheet_is_listed_by_line) {
  BOOST_TEST(faults_of("xname,name,nid,controller,switch,port,note\n"
                       "x1c0s1b0n0,a,1,192.0.2.1,sw,1,\"two\nlines\"\n"
                       "x1c0s1b0n1,A,2,192.0.2.2,sw,1\n"
                       "x1c0s2b0n0,c,1,,sw,1\n"
                       "y1,d,1.000\n"
                       ",e\n"
                       "x1c0s3b0n0,f,,root:hunter2@bmc,sw\n"
                       "x1c0s4b0n0,\"g\n",
                       "p.csv") ==
             "p.csv:4: x1c0s1b0 has two addresses: 192.0.2.2 and 192.0.2.1 (see line 2)\n"
             "p.csv:4: duplicate name a: both x1c0s1b0n0 and x1c0s1b0n1 have it (see line 2)\n"
             "p.csv:5: two devices on port 1 of sw: x1c0s1b0 and x1c0s2b0 (see line 2)\n"
             "p.csv:5: duplicate nid 1: both x1c0s1b0n0 and x1c0s2b0n0 have it (see line 2)\n"
             "p.csv:6: 'y1' is not an xname: one starts with its cabinet, as in x1000c0s0b0n0\n"
             "p.csv:6: the nid '1.000' is ambiguous; write it in digits alone\n"
             "p.csv:7: the row has no location: it needs 'xname', or 'rack' and 'u'\n"
             "p.csv:8: an address may not hold a user name or a password\n"
             "p.csv:8: a cable needs both 'switch' and 'port'\n"
             "p.csv:9: a quote is not closed");
  BOOST_TEST(faults_of("Nodes\nname,rack\na,1\n", "p.csv") ==
             "p.csv:2: no location column: a plan needs 'xname', or 'rack' and 'u'");
  BOOST_TEST(faults_of("rack,u\n1,2\n1,2\n", "p.csv")
                 .starts_with("p.csv:3: duplicate location: rack 1, unit 2"));
}

BOOST_AUTO_TEST_CASE(growing_or_shrinking_a_sheet_moves_nothing_that_was_made_up) {
  const std::string header = "rack,u,name,controller,switch,port\n";
  const std::string kept = "Rack 4,1,b,192.0.2.1,sw2,1\nRack 4,1,c,192.0.2.2,sw2,2\n";
  const auto before = accepted(header + "Rack 4,1,a,192.0.2.1,sw2,1\n" + kept, "p.csv").content;
  BOOST_TEST(entry(before, "x5000c0s1b0n1").name == "b");
  BOOST_TEST(entry(before, "x5000c0s1b1n0").name == "c");
  const auto after =
      accepted(header + "A01,1,d,,,\nRack 4,1,e,192.0.2.3,sw1,1\n" + kept, "p.csv", before).content;
  const auto difference = compare(before, after);
  BOOST_TEST(difference.locations.changed.empty());
  BOOST_REQUIRE(difference.locations.removed.size() == 1);
  BOOST_TEST(difference.locations.removed[0].name == "a");
  BOOST_TEST((difference.cables.changed.empty() && difference.cables.removed.empty()));
  BOOST_TEST(entry(after, "x5001").name == "A01");
  BOOST_TEST(entry(after, "x5000c0s1b2n0").name == "e");
  BOOST_TEST(entry(after, "x5000c0w102").name == "sw1");
  BOOST_TEST(faults_of(header + kept + "5000,9,f\n", "p.csv", before)
                 .contains("which other rows give by number"));
}

BOOST_AUTO_TEST_CASE(a_column_of_passwords_is_left_out_and_an_odd_role_is_pointed_out) {
  const auto [room, notices, format] =
      accepted("xname,BMC Password,role\nx1c0s1b0n0,hunter2,Comptue\n", "p.csv");
  BOOST_TEST(entry(room, "x1c0s1b0n0").labels.empty());
  BOOST_TEST(notices.at(0) ==
             "p.csv:2: the role 'Comptue' is kept as the site's own; did you mean 'Compute'?");
  BOOST_TEST(notices.at(1).starts_with("p.csv:2: 'bmc_password' is left out"));
}

BOOST_AUTO_TEST_CASE(exported_cells_never_become_formulas) {
  const plan room{.locations = {{.xname = "x1",
                                 .labels = {{"a", "=1+1"}, {"b", "'@x"}, {"name", "-2,\"3\""}}}}};
  BOOST_TEST(write_plan(room, plan_format::csv).value() ==
             "xname,name,nid,role,ip,mac,controller,switch,port,a,b,label:name\n"
             "x1,,,,,,,,,'=1+1,''@x,\"'-2,\"\"3\"\"\"\n");
  check_round_trips(room, {plan_format::csv});
}

BOOST_AUTO_TEST_CASE(a_row_from_the_command_line_takes_ranges_and_known_switches) {
  const plan current{.locations = {{.xname = "x1c0w40", .name = "leaf"}}};
  const auto room = read_plan_row({{"xname", "x1c0s[1-4]b0n0"},
                                   {"name", "n[1-4]"},
                                   {"nid", "11"},
                                   {"groups", "b,a"},
                                   {"switch", "LEAF"},
                                   {"port", "[5-8]"}},
                                  current)
                        .value()
                        .content;
  BOOST_CHECK(entry(room, "x1c0s4b0n0") ==
              (location{.xname = "x1c0s4b0n0", .name = "n4", .nid = 14, .groups = {"a", "b"}}));
  BOOST_CHECK(room.cables.at(3) == (cable{"x1c0w40", "8", "x1c0s4b0"}));
  BOOST_TEST(read_plan_row({{"xname", "x1c0s[1-4]b0n0"}, {"name", "n"}}, {}).error().message ==
             "'name' has 1 value for 4 locations");
}

BOOST_AUTO_TEST_SUITE_END()
