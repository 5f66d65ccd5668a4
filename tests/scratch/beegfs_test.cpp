// The BeeGFS back end against stand-in programs: its commands, their order, and its failures.
#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "tests/scratch/node_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

struct beegfs_room : node_room {
  beegfs_room()
      : node_room{4, "backend = 'beegfs7'\nother_backends = ['beegfs8']\nstart_timeout = '4s'\n"} {
    must(0,
         "for name in beegfs-mgmtd beegfs-meta beegfs-storage beegfs-helperd beegfs-ctl beegfs "
         "mount modprobe; do ln -s " +
             source_path("tests/scratch/beegfs_stand_in.py") + " programs/$name; done");
  }

  finished up(const std::string& set, const std::string& spec) {
    dir.write("calls", "");
    return attempt(fmt::format("scratch up 1 {} --uid 4001 --spec {}", set, spec));
  }

  /// What was called, with a run of calls of one stage told once.
  std::string order() {
    return must(0,
                "awk '{ print $2 }' calls | sed 's/beegfs-//; s/storage\\|meta/servers/' | "
                "grep -v modprobe | uniq | xargs");
  }

  std::string hosts_of(const std::string& call) {
    return must(0, "grep -e '" + call + "' calls | cut -d' ' -f1 | sort -u | xargs");
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(beegfs_test)

BOOST_AUTO_TEST_CASE(each_version_starts_in_order_with_each_role_in_its_place) {
  if (!can_run())
    return;
  beegfs_room room;
  BOOST_TEST(room.up("cn[1-4]", "ram=32M").errors == "");
  BOOST_TEST(room.order() == "mgmtd servers ctl helperd mount ctl");
  BOOST_TEST(room.hosts_of(
                 "beegfs-mgmtd storeMgmtdDirectory=.* connPortShift=13000 connAuthFile=") == "cn1");
  BOOST_TEST(room.hosts_of("beegfs-meta sysMgmtdHost=192.0.2.11 .*storeUseExtendedAttribs=false") ==
             "cn1");
  BOOST_TEST(room.hosts_of("beegfs-storage sysMgmtdHost=192.0.2.11 ") == "cn2 cn3 cn4");
  BOOST_TEST(room.hosts_of("mount -t beegfs .*sysMgmtdHost=192.0.2.11,") == "cn1 cn2 cn3 cn4");
  BOOST_TEST(room.hosts_of("--setpattern --pattern=raid0 --chunksize=512k --numtargets=3") ==
             "cn1");
  BOOST_TEST(room.must(1, "stat -c %u:%a " + room.mount_of("1")) == "4001:700");
  room.muster("scratch down 1");
  BOOST_TEST(room.leftovers() == "");

  BOOST_TEST(room.up("cn[1-4]", "disk,mirror,meta=2,meta-on=last,backend=beegfs8").errors == "");
  BOOST_TEST(room.order() == "mgmtd servers beegfs mount beegfs");
  BOOST_TEST(room.hosts_of("beegfs-mgmtd --db-file .* --init") == "cn3");
  BOOST_TEST(room.hosts_of(" beegfs-meta ") == "cn3 cn4");
  BOOST_TEST(room.hosts_of(" beegfs-storage ") == "cn1 cn2");
  BOOST_TEST(room.must(0, "grep -o 'mirror [a-z]* [a-z-]*' calls | xargs") ==
             "mirror autocreate storage mirror autocreate meta mirror init --yes");
  BOOST_TEST(room.hosts_of("--mgmtd-addr 192.0.2.13:21010 .* --pattern mirrored") == "cn3");
  room.muster("scratch down 1");

  BOOST_TEST(room.up("cn2", "prefer-local").errors == "");
  for (const auto* call :
       {" beegfs-mgmtd ", " beegfs-meta ", " beegfs-storage ", "tunePreferredStorageFile"})
    BOOST_TEST(room.hosts_of(call) == "cn2");
  room.muster("scratch down 1");
  BOOST_TEST(room.leftovers() == "");
}

BOOST_AUTO_TEST_CASE(a_failure_in_any_phase_rolls_back_and_blames_only_its_node) {
  if (!can_run())
    return;
  beegfs_room room;
  for (const auto& [node, program, health] : {std::array{"cn1", "beegfs-mgmtd", "admindown up up"},
                                              {"cn3", "beegfs-storage", "up up admindown"},
                                              {"cn2", "beegfs-helperd", "up admindown up"},
                                              {"cn2", "mount", "up admindown up"},
                                              {"cn3", "modprobe", "up up admindown"}}) {
    room.dir.write(fmt::format("fail-{}-{}", node, program), "");
    const auto said = room.up("cn[1-3]", "ram=32M").errors;
    BOOST_TEST(said.contains(fmt::format("{} is broken", program)), said);
    BOOST_TEST(room.health_of("cn[1-3]") == health);
    BOOST_TEST(room.leftovers() == "");
    room.must(0, "rm fail-*; muster health up cn[1-3]");
  }
  room.dir.write("offline", "");
  BOOST_TEST(room.up("cn[1-3]", "ram=32M")
                 .errors.contains("until all storage targets are online and good"));
  BOOST_TEST(room.order() == "mgmtd servers ctl");
  BOOST_TEST(room.health_of("cn[1-3]") == "up up up");
  BOOST_TEST(room.leftovers() == "");
}

BOOST_AUTO_TEST_SUITE_END()
