// Xnames and addresses.
#include <boost/test/unit_test.hpp>

#include "messages/address.hpp"
#include "messages/xname.hpp"

using namespace muster;

BOOST_AUTO_TEST_SUITE(names_test)

BOOST_AUTO_TEST_CASE(an_xname_has_one_normal_form_and_a_type) {
  BOOST_TEST(normalize_xname(" X0042C01S009B00N1 ").value() == "x42c1s9b0n1");
  for (const auto& [xname, type] : {std::pair{"s0", "System"},
                                    {"d3w1", "CDUMgmtSwitch"},
                                    {"x1m0p1v8", "CabinetPDUPowerConnector"},
                                    {"x1c0h4s1", "MgmtHLSwitch"},
                                    {"x1c0s2j1", "NodePowerConnector"},
                                    {"x1c0s2b0n0p7", "Processor"},
                                    {"x1c0s2b0n0h7", "NodeHsnNic"},
                                    {"x1c0s2b0n0g1k2", "Drive"},
                                    {"x1c0r2j3p1", "HSNConnectorPort"}})
    BOOST_TEST(name_of(type_of(xname).value()) == type);
  for (const auto* text :
       {"", "x", "X1", "x01", "s1", "x10000", "x1c0w0", "x1c0b1", "x1c0s0n0", "x1c0s0b0n0 "})
    BOOST_TEST(!type_of(text), text);
}

BOOST_AUTO_TEST_CASE(a_bad_xname_is_told_why) {
  BOOST_TEST(normalize_xname("x1c8").error().message ==
             "'x1c8' is not an xname: Chassis numbers run from 0 to 7");
  BOOST_TEST(normalize_xname("x1c0s1n0").error().message ==
             "'x1c0s1n0' is not an xname: 'n' cannot follow the ComputeModule x1c0s1");
  BOOST_TEST(normalize_xname("x1c").error().message.ends_with("a number must follow 'c'"));
}

BOOST_AUTO_TEST_CASE(ancestry_respects_the_ends_of_numbers) {
  BOOST_TEST(is_within("x1c0s1b0", "x1c0s1"));
  BOOST_TEST(!is_within("x1c0s12b0", "x1c0s1"));
  BOOST_TEST(is_within("d0w1", "s0"));
  BOOST_TEST(parent_of("x12c0s1") == "x12c0");
  BOOST_TEST(parent_of("x12") == "s0");
  BOOST_TEST(parent_of("s0").empty());
  BOOST_TEST(cabinet_of("x12c0s1") == "x12");
  BOOST_TEST(cabinet_of("d0w1").empty());
}

BOOST_AUTO_TEST_CASE(cnames_are_recognised) {
  for (const auto* text : {"c3-1", "c3-1c2", "c3-1c2s15n3", "c0-0c0s1a0l23"})
    BOOST_TEST(is_cname(text), text);
  for (const auto* text : {"", "c3", "c3-1c3", "c3-1c0s16", "c3-1c0s0n4", "cn1"})
    BOOST_TEST(!is_cname(text), text);
}

BOOST_AUTO_TEST_CASE(macs_and_ips_have_one_normal_form) {
  for (const auto* text : {"00-00-5E-00-53-0A", "0000.5e00.530a", "00005E00530A", "0:0:5e:0:53:a"})
    BOOST_TEST(normalize_mac(text).value_or("") == "00:00:5e:00:53:0a", text);
  for (const auto* text : {"", "Not Available", "00:00:5e:00:53", "00:00:5e:00:53:0g", "5e00530a"})
    BOOST_TEST(!normalize_mac(text), text);
  BOOST_TEST(normalize_ip("2001:DB8:0::01").value() == "2001:db8::1");
  BOOST_TEST(normalize_ip("::ffff:192.0.2.1").value() == "192.0.2.1");
  BOOST_TEST(!normalize_ip("192.0.2.010"));
}

BOOST_AUTO_TEST_CASE(a_range_holds_only_addresses_of_its_family) {
  const auto range = ip_range::parse("192.0.2.70/26").value();
  BOOST_TEST(range.contains("192.0.2.64"));
  BOOST_TEST(range.contains("192.0.2.127"));
  BOOST_TEST(!range.contains("192.0.2.128"));
  BOOST_TEST(!range.contains("bmc.example"));
  BOOST_TEST(!ip_range::parse("::/0")->contains("192.0.2.1"));
  BOOST_TEST(ip_range::parse("fe80::/10")->contains("[fe80::1%eth0]"));
  BOOST_TEST(!ip_range::parse("192.0.2.0/33"));
  BOOST_TEST((is_loopback("127.8.0.1") && is_loopback("::1") && is_loopback("localhost")));
  BOOST_TEST((!is_loopback("127.0.0.1.example") && !is_loopback("0.0.0.0")));
}

BOOST_AUTO_TEST_CASE(every_spelling_of_an_address_gives_one_origin) {
  for (const auto* text : {"BMC.example", "bmc.example:443", "HTTPS://bmc.example./redfish/v1/"})
    BOOST_TEST(origin_of(text).value() == "https://bmc.example");
  BOOST_TEST(origin_of("2001:db8::1").value() == "https://[2001:db8::1]");
  BOOST_TEST(origin_of("http://[2001:db8::1]:443").value() == "http://[2001:db8::1]:443");
  BOOST_TEST(origin_of(*origin_of("fe80::1%eth0")).value() == "https://[fe80::1%25eth0]");
  for (const auto* text :
       {"", "ftp://a", "a:0", "a:65536", "a/b", "a b", "a?b", "192.0.2.300", "0x7f000001"})
    BOOST_TEST(!origin_of(text), text);
  BOOST_TEST(!origin_of("https://root:hunter2@bmc.example").error().message.contains("hunter2"));
  BOOST_TEST(to_string(parse_endpoint("[::1]:0").value()) == "[::1]:0");
  BOOST_TEST(!parse_endpoint("localhost"));
}

BOOST_AUTO_TEST_CASE(liquid_cooled_controllers_have_addresses_that_follow_from_their_xnames) {
  BOOST_TEST(computed_mac("x1001c2b0", "").value() == "02:03:e9:02:00:00");
  BOOST_TEST(computed_mac("x1001c2s4b1", "0a").value() == "0a:03:e9:02:34:10");
  BOOST_TEST(computed_mac("x1001c2r7b0", "").value() == "02:03:e9:02:67:00");
  BOOST_TEST(!computed_mac("x3000c0s17b0", ""));
  BOOST_TEST(computed_ip("x1001c2s4b1", "192.0.2.10/24").value() == "192.0.2.70");
  BOOST_TEST(computed_ip("x1001c0r1b0", "192.0.2.10/24").value() == "192.0.2.28");
  BOOST_TEST(!computed_ip("x1001c7b0", "192.0.2.100/24"));
  BOOST_TEST(mac_of_eui64("fe80::3:e9ff:fe02:3410%eth0").value() == "02:03:e9:02:34:10");
  BOOST_TEST(!mac_of_eui64("fe80::1"));
}

BOOST_AUTO_TEST_SUITE_END()
