// Plans in TOML and SLS, and the examples that are shipped.
#include <cstdlib>

#include <rapidcheck.h>

#include "config/files.hpp"
#include "config/sequences.hpp"
#include "tests/config/plan_reading.hpp"

using namespace muster;

namespace {

plan example(const std::string& name) {
  const char* source = std::getenv("MUSTER_SOURCE");
  const auto path = fmt::format("{}/config/examples/{}", source != nullptr ? source : ".", name);
  return accepted(read_file(path, max_plan_bytes).value(), name).content;
}

constexpr std::string_view loose_sls = R"({"Hardware": {
  "x7": {"XName": "x7", "Class": "hill", "ExtraProperties": {"Networks": {"cn": {
    "HMN": {"CIDR": "198.51.100.0/24", "MACPrefix": "0A"}, "NMN": {"CIDR": "203.0.113.0/24"}}}}},
  "x7c1": {"Xname": "x7c1", "Type": "comptype_chassis_bmc", "Class": "Hill"},
  "x7c1s0b0n0": {"Parent": "x7", "ExtraProperties": {"NID": "8", "Role": "compute", "Aliases": ["a8", "b8"], "Shelf": [1, null]}},
  "x7c0w2": {"ExtraProperties": {"IP4addr": "192.0.2.2", "SNMPAuthPassword": "hunter2", "SNMPPrivPassword": "vault://x"}},
  "x7c0w2j5": {"ExtraProperties": {"NodeNics": ["x7c1s0b0"], "VendorName": "1/1/5", "Colour": "red"}},
  "x7c0w2j6": {"ExtraProperties": {"VendorName": "1/1/6"}}},
 "Networks": {
  "HMN": {"Name": "HMN", "IPRanges": ["192.0.2.0/25"], "ExtraProperties": {"MTU": 9000, "VlanRange": [4]}},
  "HMNLB": {"Name": "HMNLB", "FullName": "Balancers", "IPRanges": ["192.0.2.128/25"]}}})";

}  // namespace

BOOST_AUTO_TEST_SUITE(plan_file_test)

BOOST_AUTO_TEST_CASE(the_toml_example_holds_ten_thousand_nodes_and_exports_as_compactly) {
  const auto room = example("plan.toml");
  BOOST_CHECK(entry(room, "x1039c7s7b1n1") == (location{.xname = "x1039c7s7b1n1",
                                                        .name = "cn10240",
                                                        .aliases = {"c9-7c1s15n3"},
                                                        .nid = 10240,
                                                        .role = "Compute",
                                                        .groups = {"batch"}}));
  BOOST_TEST(entry(room, "x3000c0s5b0n0").name == "io1");
  BOOST_TEST(entry(room, "x3000c0s5b0n0").ip == "203.0.113.15");
  BOOST_TEST(entry(room, "x3000c0s5b0").address == "192.0.2.15");
  BOOST_CHECK(room.cables.at(5) == (cable{"x3000c0w42", "1/1/1", "x3000c0s5b0"}));
  BOOST_TEST(write_plan(room, plan_format::toml)->size() < 1200U);
  check_round_trips(room);
}

BOOST_AUTO_TEST_CASE(the_csv_example_needs_no_xnames) {
  const auto room = example("plan.csv");
  BOOST_TEST(entry(room, "x5001c0s1b0n1").name == "cn04");
  BOOST_TEST(entry(room, "x5000c0w42").name == "leaf1");
  check_round_trips(room, {plan_format::toml, plan_format::sls, plan_format::csv});
}

BOOST_AUTO_TEST_CASE(ranges_pair_up_in_the_order_written) {
  const auto room = accepted(R"([[nodes]]
    xname = "x2c0s[3,1,2]b0n[0-1]!x2c0s2b0n[0-1]"
    name = ["z[9-10]", "a[1-2]"]
    nid = "[7,5,1-2]"
    controller = "[2001:db8::1]:[8001-8002]")",
                             "p.TOML")
                        .content;
  BOOST_TEST(room.locations.size() == 6U);
  BOOST_TEST(entry(room, "x2c0s3b0n1").name == "z10");
  BOOST_TEST(entry(room, "x2c0s3b0n1").nid.value() == 5U);
  BOOST_TEST(entry(room, "x2c0s1b0").address == "[2001:db8::1]:8002");
  check_round_trips(room, {plan_format::toml, plan_format::sls, plan_format::csv});
}

BOOST_AUTO_TEST_CASE(every_fault_in_toml_is_listed_by_line) {
  BOOST_TEST(faults_of(R"([[nodes]]
xname = "x1c0s[1-2]b0n0"
name = "n[1-3]"
nid = 1
[[nodes]]
xname = "x1c0s3b0n0"
nid = 2
rol = "Compute"
[[nodes]]
xname = "x1c0s4b0"
[[network]])",
                       "p.toml") ==
             "p.toml:3: 'name' has 3 values for 2 locations\n"
             "p.toml:6: duplicate nid 2: both x1c0s2b0n0 and x1c0s3b0n0 have it (see line 2)\n"
             "p.toml:8: unknown key 'rol'; did you mean 'role'?\n"
             "p.toml:10: x1c0s4b0 is a NodeBMC, which belongs under [[controllers]]\n"
             "p.toml:11: unknown key 'network'; did you mean 'networks'?");
  BOOST_TEST(faults_of("\n[[nodes]\n", "p.toml").starts_with("p.toml:2: not valid TOML"));
}

BOOST_AUTO_TEST_CASE(files_that_are_empty_or_beyond_the_limits_are_refused) {
  BOOST_TEST(faults_of("\ufeff\r\n", "p.csv") == "p.csv:1: the file is empty");
  BOOST_TEST(faults_of("# nothing", "p.toml") ==
             "p.toml:1: the file holds no location and no network");
  BOOST_TEST(faults_of("[[nodes]]\nxname='x1c0s[1-4000000000]b0n0'", "p.toml")
                 .ends_with("more than 1000000 items"));
  BOOST_TEST(
      faults_of("[[nodes]]\nxname='x1c0s[1-99999]b0n0'\nlabels.a='" + std::string(4000, 'a') + "'",
                "p.toml")
          .contains("ranges written out"));
  BOOST_TEST(faults_of(std::string(100'000, '['), "p.json").contains("nesting"));
  BOOST_TEST(faults_of(join(std::vector<std::string>(100'000, "a"), ".") + "=1", "p.toml")
                 .contains("at most 256 parts"));
  BOOST_TEST(faults_of("PK\x03\x04", "p.xlsx").ends_with("save it as CSV"));
  BOOST_TEST(read_file("/dev/zero", 1000).error().message.ends_with("more than 1000 bytes"));
}

BOOST_AUTO_TEST_CASE(a_loose_sls_file_is_read_by_its_xnames) {
  const auto [room, notices, format] = accepted(loose_sls, "sls.json");
  BOOST_CHECK(entry(room, "x7c1s0b0n0") ==
              (location{.xname = "x7c1s0b0n0",
                        .name = "a8",
                        .aliases = {"b8"},
                        .nid = 8,
                        .role = "Compute",
                        .extra = *parse_json(R"({"Shelf": [1, null]})")}));
  BOOST_TEST(entry(room, "x7").mac_prefix == "0a");
  BOOST_TEST(entry(room, "x7c1b0").hardware_class == "Hill");
  BOOST_TEST(to_json(entry(room, "x7c0w2").extra) == R"({"SNMPPrivPassword":"vault://x"})");
  BOOST_TEST(key_of(room.cables.at(0)) == "x7c0w2:1/1/5");
  BOOST_CHECK(room.networks.at(0) == (network{"HMN", {"192.0.2.0/25"}, true, 4, 9000}));
  BOOST_TEST(!room.networks.at(1).management);
  BOOST_CHECK(room.networks.at(2) == (network{"HMN_x7", {"198.51.100.0/24"}, true}));
  BOOST_REQUIRE(notices.size() == 3);
  BOOST_TEST(notices[0].starts_with("sls.json:4: x7c1 is read as a Chassis"));
  BOOST_TEST(notices[1].starts_with("sls.json:6: 'SNMPAuthPassword' is left out"));
  check_round_trips(room);
}

BOOST_AUTO_TEST_CASE(what_sls_has_no_place_for_survives_an_export) {
  auto room = accepted(loose_sls, "sls.json").content;
  room.networks.pop_back();
  room.networks[0].management = false;
  check_round_trips(
      merge(room,
            {.locations = {{.xname = "x8", .name = "Rack 4", .labels = {{"a \"b\"", "c\n'd'"}}},
                           {.xname = "x8c0s1b0n0", .aliases = {"only"}}},
             .cables = {{"d0w1", "swp1", "x8c0b0"}, {"x7c0w2", "2/1/5", "x8m0"}}})
          .value());
}

BOOST_AUTO_TEST_CASE(every_fault_in_sls_is_listed_by_line) {
  BOOST_TEST(faults_of(R"({"Hardware": {
    "x1c9": {},
    "x1c0s1b0n0": {"ExtraProperties": {"NID": -1, "Aliases": ["a"]}},
    "x1c0s2b0n0": {"ExtraProperties": {"Aliases": ["A"]}},
    "x1c0s2b0n0": {}}})",
                       "p.json") ==
             "p.json:2: 'x1c9' is not an xname: Chassis numbers run from 0 to 7\n"
             "p.json:3: x1c0s1b0n0: the nid '-1' is not a whole number from 0 to 4294967295\n"
             "p.json:4: duplicate name a: both x1c0s1b0n0 and x1c0s2b0n0 have it (see line 3)\n"
             "p.json:5: duplicate location x1c0s2b0n0 (see line 4)");
  BOOST_TEST(faults_of("{\"Hardware\": {\n\"x1\": {}\n\"x2\": {}}}", "p.json") ==
             "p.json:3: not valid JSON: expected ',' or '}', not '\"'");
}

BOOST_AUTO_TEST_CASE(any_sequence_expands_to_what_was_folded) {
  BOOST_TEST(rc::check([] {
    const auto piece = rc::gen::element<std::string>("a", "b/", "0", "1", "9", "10", "09", "[::1]");
    const auto item = rc::gen::apply(
        [](const std::string& one, const std::string& other) { return one + 'n' + other; }, piece,
        piece);
    const auto items = *rc::gen::nonEmpty(rc::gen::container<std::vector<std::string>>(item));
    RC_ASSERT(expand_sequence(join(fold_sequence(items), ","), items.size()).value() == items);
  }));
}

BOOST_AUTO_TEST_SUITE_END()
