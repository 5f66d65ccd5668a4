// Dumps, tables, cable lists and OpenSM's partitions, as programs and people write them.
#include <boost/test/unit_test.hpp>

#include "config/fabric/partition_file.hpp"
#include "config/settings.hpp"
#include "tests/fabric/paper_fabric.hpp"

using namespace muster;
using namespace muster::test;

namespace {

const std::string records =
    "# Initiated from node 0000000000001000 port 0000000000001001\n"
    "switchguid=0x3000(3000)\n"
    "Switch\t8 \"S-0000000000003000\"\t\t# \"MF0;edge:SB7800/U1\" enhanced port 0 lid 2 lmc 0\n"
    "[1]\t\"H-0000000000001000\"[1](1001) \t\t# \"n0 mlx5_0\" lid 4 4xXDR\n"
    "[2][ext 7]\t\"H-f000000000002000\"[2](f000000000002002) \t# \"n1 \"odd\" # lid 9\" lid 8 "
    "4xXDR\n"
    "\n"
    "Ca\t1 \"H-0000000000001000\"\t\t# \"n0 mlx5_0\"\n"
    "[1](1001) \t\"S-0000000000003000\"[1]\t\t# lid 4 lmc 2 \"edge\" lid 2 4xXDR s=4 w=2 v=4\n"
    "Ca\t2 \"H-f000000000002000\"\t\t# \"n1 \"odd\" # lid 9\"\n"
    "[2](f000000000002002) \t\"S-0000000000003000\"[2][ext 7]\t# lid 8 lmc 2 \"edge\" lid 2 "
    "4xXDR\n";

fabric::subnet dump(const std::string& text) {
  return fabric::read_dump(fabric::decode_capture(text, "f").value(), "f").value();
}

std::string replaced(std::string text, std::string_view old, std::string_view fresh) {
  for (std::size_t at = 0; (at = text.find(old, at)) != text.npos; at += fresh.size())
    text.replace(at, old.size(), fresh);
  return text;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(files_test)

BOOST_AUTO_TEST_CASE(a_dump_reads_the_same_through_a_terminal) {
  auto net = dump(records);
  BOOST_TEST(checked(net) == "");
  BOOST_TEST(named(net, "n1").description == "n1 \"odd\" # lid 9");
  BOOST_TEST(named(net, "0x1001").ports.at(0).lmc == 2);
  BOOST_TEST(named(net, "edge").ports.at(1).active.gbps() == 800);
  const auto noisy = "\xef\xbb\xbf=~= log =~=\r\n[admin@sm ~]$ ibnetdiscover\r\n\x1b[0m" +
                     replaced(replaced(records, "\t", ""), "\n", "\r\n") + "\r[1]+ Done\r\nsm # ";
  BOOST_TEST(dump_of(dump(noisy)) == dump_of(net));
  BOOST_TEST(dump(noisy).faults.empty());
  BOOST_TEST(dump_of(dump(dump_of(net))) == dump_of(net));
  BOOST_TEST(
      fabric::read_dump("hello\n", "f").error().message.starts_with("f: there is no device"));
  BOOST_TEST(fabric::decode_capture("\x1f\x8b\x08", "f").error().message.contains("cut off"));
}

BOOST_AUTO_TEST_CASE(the_list_of_ports_is_a_dump_too) {
  auto net = dump(
      "DR path slid 0; dlid 0; 0,1 -> new Switch {0000000000003000} portnum 0 lid 0-0 \"\"\n"
      "CA 1 1 0x0000000000001001 4x FDR10 - SW 2 1 0x0000000000003000 ( 'n0 HCA-1' - 'it's #1' )\n"
      "SW 2 1 0x0000000000003000 4x FDR10 - CA 1 1 0x0000000000001001 ( 'it's #1' - 'n0 HCA-1' )\n"
      "SW 2 9 0x0000000000003000 4x ???   'it's #1'\n");
  BOOST_TEST(checked(net) == "");
  BOOST_TEST(named(net, "it's #1").port_count == 9);
  BOOST_TEST(fabric::summary_of({{net}})["counts"]["links_by_width_speed"]["4xFDR10"].integer() ==
             1);
}

BOOST_AUTO_TEST_CASE(what_is_wrong_with_a_dump_is_told_by_line) {
  BOOST_TEST(checked(dump(replaced(records, "3000\"[1]", "3000\"[2]")))
                 .contains("contradiction: f:8: 'n0 mlx5_0' (0x0000000000001000) port 1 leads to"));
  BOOST_TEST(checked(dump(replaced(records, "4xXDR s=4", "1xXDR")))
                 .ends_with("has ends that disagree: 4xXDR in line 4, 1xXDR in line 8"));
  BOOST_TEST(checked(dump(records.substr(0, records.size() - 30))).contains("f:10: cannot read"));
  BOOST_TEST(checked(dump(records + "Ca 1 \"H-0000000000001000\" # \"twin\"\n"))
                 .starts_with("duplicate_guid: f:11: "));
  BOOST_TEST(checked(dump("src/query_smp.c:195; umad (DR path slid 0; dlid 0; 0,1,5 Attr 0x11:0) "
                          "bad status 110; Connection timed out\n" +
                          records)) ==
             "partial: the scan is partial: no answer behind edge port 5 (the directed route 0,1,5 "
             "in line 1)");
}

BOOST_AUTO_TEST_CASE(forwarding_tables_come_in_three_forms) {
  for (const std::string table :
       {"Unicast lids [0x0-0x8] of switch Lid 2 guid 0x0000000000003000 (e):\n  Lid  Out\n0x0004 "
        "001 : (x)\n0x0008 255\n",
        "Unicast lids [0-8] of switch Lid 2 guid 0x0000000000003000 ('e'):\n0x0004 001 # x\n",
        "dump_ucast_routes: Switch 0x0000000000003000\nLID : Port\n0x0004 : 001 : 01 : yes\n0x0008 "
        ": UNREACHABLE\n"}) {
    std::vector subnets{dump(records)};
    BOOST_REQUIRE(read_routes(table, "r", subnets));
    BOOST_TEST(checked(subnets[0]).starts_with("unreachable: 1 pair of adapters"));
    BOOST_TEST(fabric::trace({subnets}, "n1", "n0").value()["hops"].items().size() == 2U);
    BOOST_TEST(fabric::trace({subnets}, "n0", "n1").value()["fault"].text() ==
               "edge has no route to LID 8");
    BOOST_TEST(
        read_routes(table + "0x0009 999\n", "r", subnets).error().message.contains(": a route is"));
  }
}

BOOST_AUTO_TEST_CASE(a_node_name_map_names_switches_and_hosts) {
  auto net = dump(records);
  name_devices(
      net,
      fabric::read_name_map("# ours\n0x3000 \"top\"\n0X1000\t\"gpu7 ib0\" # new\n", "m").value());
  BOOST_TEST(named(net, "top").is_switch());
  BOOST_TEST(named(net, "gpu7").tied_by == "node-name-map");
  BOOST_TEST(
      fabric::read_name_map("0x1 \"a\"\nleaf\n0x1 \"b\"", "m").error().message ==
      "m:2: a line is a GUID and a name in quotes\nm:3: 0x0000000000000001 is named 'a' already");
}

BOOST_AUTO_TEST_CASE(planned_cables_are_held_against_the_fabric) {
  const auto against = [](const std::string& rows) {
    const auto cables =
        fabric::read_cables("From;From Port;To;To Port;Rate;Medium;Length (m)\n" + rows, "p");
    return cables ? checked(generated("fat-tree:2x1", 1), {*cables}) : cables.error().message;
  };
  const std::string trunks = "ibleaf1;2;ibspine1;1\nIBSPINE1;2;ibleaf2;2\n";
  BOOST_TEST(against(trunks + "ibleaf1;1;cn1;1;HDR;DAC;2\nibleaf2;1;cn2;1;4xHDR;fibre;30 m\n") ==
             "");
  BOOST_TEST(against(trunks + "ibleaf1;1;cn1;1;;copper;3,5\nibleaf2;1;cn2;1;NDR\n") ==
             "degraded: ibleaf2 port 1 to cn2 mlx5_0 port 1 runs at 4xHDR (200 Gb/s), where the "
             "plan has 4xNDR\n"
             "cable_too_long: ibleaf1 port 1 to cn1 port 1 is planned as 3.5 m of copper, which "
             "carries HDR for 2.5 m");
  BOOST_TEST(against(trunks + "ibleaf1;1;cn2;1\nibleaf2;7;cn9;1\n") ==
             "missing: ibleaf2 port 7 to cn9 port 1 is planned, and missing\n"
             "miscabled: ibleaf1 port 1 to cn1 mlx5_0 port 1 is against the plan, in which ibleaf1 "
             "port 1 leads to cn2 port 1\n"
             "unplanned: ibleaf2 port 1 to cn2 mlx5_0 port 1 is not in the plan");
  BOOST_TEST(against("a;1;b;1;;fibre;1,200\n").contains("p:2: '1,200' may have thousands"));
  const auto in_feet =
      fabric::read_cables("from,from_port,to,to_port,length (ft)\na,1,b,1,10", "p");
  BOOST_TEST(in_feet.value().at(0).length_cm == 305U);
  BOOST_TEST(against("a;0;b;1\na;1;b;1;;string\n") ==
             "p:2: '0' is not a port from 1 to 254\np:3: 'string' is not a medium; there are "
             "copper, fibre and single-mode");
}

BOOST_AUTO_TEST_CASE(the_sites_partitions_stay_and_there_is_always_a_default) {
  auto net = generated("fat-tree:1x1");
  named(net, "cn1").node = "x1";
  const auto rewritten = [&](const std::string& text, const std::vector<fabric::partition>& ours) {
    return write_partition_file(fabric::read_partition_file(text, "p").value(), ours, net);
  };
  const std::vector<fabric::partition> job{{"job", 0x42, false, {{"x1", false}}}};
  const auto fresh = rewritten("", job);
  BOOST_TEST(fresh.contains(
      "Default=0x7fff, ipoib : ALL=full ;\njob=0x0042 : 0x0200000000200001=limited ;"));
  BOOST_TEST(rewritten(fresh, job) == fresh);
  const std::string site = "# ours; keep\nstore=0x8010,\n  ipoib : ALL ;\n";
  BOOST_TEST(rewritten(site, job).contains("ALL=limited, SELF=full"));
  const auto both = rewritten(rewritten(site, job) + "Default=0xffff : ALL=full;\n", {});
  BOOST_TEST((both.starts_with(site) && !both.contains("0x7fff") && !both.contains("job")));
  BOOST_TEST(fabric::read_partition_file(site, "p").value().rules.at(0).key == 0x10);
  BOOST_TEST(fabric::read_partition_file(site + "a=1 : ALL\n", "p").error().message ==
             "p:4: the rule does not end with ';'");
}

BOOST_AUTO_TEST_CASE(settings_name_subnets_and_limits) {
  const auto read =
      read_settings(
          "[fabric]\nlimits = {portrcverrors = 3}\n[[fabric.subnets]]\ndevice = 'mlx5_0'\n"
          "[[fabric.subnets]]\nname = 'io'\ndevice = 'mlx5_1'\n",
          "m")
          .value()
          .fabric;
  BOOST_TEST(read.limits.at("PortRcvErrors") == 3U);
  BOOST_TEST(read.subnets.at(0).name + read.subnets.at(1).name == "ib0io");
  BOOST_TEST(read_settings("[[fabric.subnets]]\n\nprot = 1\n", "m")
                 .error()
                 .message.contains("prot in line 3"));
  BOOST_TEST(!read_settings("[[fabric.subnets]]\n[[fabric.subnets]]\n", "m"));
  BOOST_TEST(!read_settings("[fabric]\nignore = ['noise']\n", "m"));
}

BOOST_AUTO_TEST_SUITE_END()
