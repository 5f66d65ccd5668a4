// The real programs against ibsim, OpenSM, ibdmchk and Slurm.
#include <sched.h>

#include <csignal>
#include <filesystem>
#include <set>
#include <thread>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "tests/end_to_end/real_room.hpp"

using namespace muster;
using namespace muster::test;
namespace fs = std::filesystem;

namespace {

auto needs(const words& programs, bool needs_root = false) {
  return boost::unit_test::precondition([=](auto) {
    bool possible = !needs_root;
    if (needs_root)
      std::thread{[&] { possible = ::unshare(CLONE_NEWNET) == 0; }}.join();
    for (const auto& file : programs)
      possible = possible && fs::exists(file);
    if (!possible)
      fmt::print(stderr,
                 "SKIPPED: this test needs {}the packages of `tools/install-packages test`\n",
                 needs_root ? "root, and " : "");
    return possible;
  });
}

const words ibsim{"/usr/bin/ibsim", "/usr/sbin/opensm", "/usr/sbin/ibportstate",
                  "/usr/bin/ibdmchk"};

/// cn1 to cn8, two on a leaf. The managers run on cn8 and cn7, and sweeps start from cn8.
struct fabric_room : real_room {
  ~fabric_room() {
    if (hub)
      stop_hub(SIGTERM);
  }

  std::unique_ptr<child> serve(const std::string& folder, words options) {
    options.insert(options.begin(), {"muster-sim", "--dir", dir / folder, "fabric", "serve"});
    auto server = spawn(options, folder);
    wait_until("the fabric is up", [&] {
      if (server->wait({}))
        BOOST_FAIL(content_of(dir / (folder + ".err")));
      return fs::exists(dir / (folder + "/fabric/ready.json"));
    });
    return server;
  }

  void start(const std::string& more = "") {
    simulator = serve("sim", {"fat-tree:4x2"});
    settings = fmt::format(
        "[fabric]\ninterval = '200ms'\nwrapper = ['{}']\nmanagers = ['cn[7-8]']\n"
        "partitions = 'sim/fabric/partitions.conf'\npid_file = 'sim/fabric/master.pid'\n{}",
        dir / "sim/fabric/run", more);
    start_hub(settings);
    muster("plan import " + dir.write("plan.toml", usual_plan));
    muster("fabric sweep");
    await("");
  }

  std::string kinds_in(const std::string& command) {
    std::set<std::string> kinds;
    const auto open = parse_json(attempt(command + " --json").output).value();
    for (const auto& one : open.items())
      kinds.insert(one["kind"].text());
    return join({kinds.begin(), kinds.end()}, " ");
  }

  /// It starts no sweep, so the hub has to notice by itself.
  void await(const std::string& kinds) {
    wait_until("the findings are '" + kinds + "'",
               [&] { return kinds_in("fabric check --cached") == kinds; });
  }

  std::string report() { return attempt("fabric check --cached").output; }
  std::string shell(const std::string& line) {
    return run({"/bin/sh", "-c", fmt::format("cd {}; PATH=$PATH:/usr/sbin; {}", dir.path(), line)})
        .output;
  }

  std::string settings;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(ibsim_test, fabric_room)

BOOST_AUTO_TEST_CASE(a_pulled_cable_holds_its_node_until_it_is_mended, *needs(ibsim)) {
  start();
  const auto before = fmt::format("seq:{}", events().size());
  sim("fabric pull cn3");
  await("missing");
  BOOST_TEST(report().contains("ibleaf2 port 1 to cn3 mlx5_0 port 1 is missing"));
  BOOST_TEST(node("cn3")["health"].text() == "admindown");
  const auto all = events();
  const auto hold =
      std::ranges::find(all, "node.health", [](auto& one) { return one["type"].text(); });
  BOOST_REQUIRE(hold != all.end());
  BOOST_TEST((*hold)["data"]["owner"].text() == "fabric");
  BOOST_TEST(all.at((*hold)["cause"].integer() - 1)["type"].text() == "fabric.finding");
  BOOST_TEST(muster("fabric place 1 cn[3-4]") == "cn4\n");
  BOOST_TEST(muster("layout show fabric entity=cn[3-4] ancestors").contains("ibleaf2"));
  BOOST_TEST(muster("fabric export slurm").contains("SwitchName=ibleaf2 Nodes=cn[3-4]"));
  BOOST_TEST(muster("fabric diff " + before).contains("link.down"));
  BOOST_TEST(json("fabric show --at " + before)["counts"]["links"].integer() == 16);
  BOOST_TEST(json("fabric show")["counts"]["links"].integer() == 15);
  BOOST_TEST(attempt("fabric trace cn1 cn3").status == 1);
  BOOST_TEST(stop_hub(SIGTERM) == 0);
  BOOST_TEST(kinds_in("fabric check --store " + dir / "hub") == "missing");
  sim("fabric mend cn3");
  start_hub(settings);
  await("");
  BOOST_TEST(node("cn3")["health"].text() == "up");
  wait_until("cn3 is routed to", [&] { return attempt("fabric trace cn1 cn3").status == 0; });
  BOOST_TEST(json("fabric trace cn1 cn3")["hops"].items().size() == 4U);
}

BOOST_AUTO_TEST_CASE(sick_and_swapped_cables_are_named_by_both_ends, *needs(ibsim)) {
  start();
  sim("fabric degrade cn1");
  await("degraded");
  BOOST_TEST(report().contains("ibleaf1 port 1 to cn1 mlx5_0 port 1 runs at 1xHDR"));
  BOOST_TEST(muster("fabric trace cn2 cn1").contains("degraded"));
  BOOST_TEST(json("fabric plan adopt")["degraded"].integer() == 1);
  await("degraded");
  sim("fabric mend cn1");
  await("");

  muster("fabric sweep");
  sim("fabric count cn2 SymbolErrorCounter 500");
  BOOST_TEST(
      attempt("fabric check").output.contains("at cn2 mlx5_0, SymbolErrorCounter rose by 500"));
  BOOST_TEST(node("cn2")["health"].text() == "admindown");
  BOOST_TEST(shell("sim/fabric/run ibqueryerrors").contains("SymbolErrorCounter == 500"));
  sim("fabric mend cn2");
  BOOST_TEST(!kinds_in("fabric check").contains("errors"));

  sim("fabric swap cn4 cn5");
  await("miscabled");
  BOOST_TEST(report().contains("ibleaf2 port 2 to cn5 mlx5_0 port 1 is against the plan"));
  sim("fabric mend cn4");
  sim("fabric mend cn5");
  await("");
  wait_until("OpenSM has rerouted, and a sweep writes nothing", [&] {
    const auto before = events().size();
    muster("fabric sweep");
    return events().size() == before;
  });
}

BOOST_AUTO_TEST_CASE(a_planned_cable_holds_its_node_though_the_adapter_is_unknown, *needs(ibsim)) {
  start();
  muster("fabric plan adopt");
  sim("fabric pull cn3");
  await("missing");
  muster("fabric sweep --forget");
  BOOST_TEST(report().contains("cn3 mlx5_0 port 1 is planned, and missing"));
  BOOST_TEST(node("cn3")["health"].text() == "admindown");
  sim("fabric mend cn3");
  await("");
  BOOST_TEST(node("cn3")["health"].text() == "up");
}

BOOST_AUTO_TEST_CASE(a_wrong_plan_does_not_drain_the_whole_machine, *needs(ibsim)) {
  simulator = serve("sim", {"fat-tree:1x1", "--hosts", "12"});
  start_hub(fmt::format("[fabric]\nwrapper = ['{}']\n", dir / "sim/fabric/run"));
  muster("plan import " +
         dir.write("plan.toml", "[[nodes]]\nxname = 'x1c0s[1-12]b0n0'\nname = 'cn[1-12]'\n"));
  muster("fabric plan import " +
         dir.write("ndr", sim("fabric generate fat-tree:1x1 --hosts 12 --rate 4xNDR")));
  BOOST_TEST(kinds_in("fabric check") == "degraded widespread");
  BOOST_TEST(node("cn1")["health"].text() == "up");
  const auto saved = muster("fabric plan export");
  BOOST_TEST(attempt("fabric plan import " + dir.write("bad.csv", saved + "a,b\n"))
                 .errors.contains("bad.csv:15: "));
  muster("fabric plan import " + dir.write("same.csv", saved));
  BOOST_TEST(muster("fabric plan export") == saved);
  muster("fabric plan clear");
  BOOST_TEST(kinds_in("fabric check") == "");
}

BOOST_AUTO_TEST_CASE(a_silent_switch_makes_the_scan_partial_and_removes_nothing, *needs(ibsim)) {
  start("ignore = ['unreachable']\n");
  sim("fabric silence ibleaf1");
  await("partial");
  BOOST_TEST(report().contains("no answer behind ibspine1 port 1, from ibleaf1"));
  BOOST_TEST(json("fabric show")["counts"]["links"].integer() == 16);
  BOOST_TEST(node("cn1")["health"].text() == "up");
  BOOST_TEST(attempt("fabric plan adopt").errors.contains("partial"));
  sim("fabric mend ibleaf1");
  await("");
}

BOOST_AUTO_TEST_CASE(managers_fail_over_and_a_rogue_is_named, *needs(ibsim)) {
  start();
  sim("fabric start-manager cn1 1");
  await("rogue_manager");
  sim("fabric kill-manager cn1");
  await("");
  sim("fabric kill-manager cn8");
  await("failover no_standby");
  BOOST_TEST(
      report().contains("cn7 mlx5_0 (0x0200000000200061) has taken over as master from cn8"));
  sim("fabric start-manager cn8 1");
  await("");
  sim("fabric kill-manager cn8");
  sim("fabric kill-manager cn7");
  await("no_master");
  sim("fabric mend cn2");
  wait_until("cn2 is stuck",
             [&] { return report().contains("cn2 mlx5_0 port 1 is up but stuck in Init"); });
  sim("fabric start-manager cn7 5");
  await("no_standby");
}

BOOST_AUTO_TEST_CASE(a_partition_reaches_the_key_tables, *needs(ibsim)) {
  start();
  const auto file = dir.write("sim/fabric/partitions.conf",
                              "Default=0x7fff : ALL=full ;\nstore=0x1 : ALL=full ;\n");
  const auto keys_of_cn8 = [&] { return shell("sim/fabric/run smpquery -D pkeys 0"); };
  BOOST_TEST(attempt("fabric partition add job cn1 --key 1").errors.contains("partitions.conf:2"));
  BOOST_TEST(json("fabric partition add job cn[1-2,8] --dry-run")["key"].text() == "0x0002");
  BOOST_TEST(!content_of(file).contains("job"));
  BOOST_TEST(muster("fabric partition add job cn[1-2,8] --key 0x42").contains("key tables agree"));
  BOOST_TEST(keys_of_cn8().contains("0x8042"));
  muster("fabric partition add job cn8 --limited");
  BOOST_TEST((keys_of_cn8().contains("0x0042") && keys_of_cn8().contains("0x8001")));
  BOOST_TEST(json("fabric partition list").items().at(0)["full"].text() == "cn[1-2]");
  muster("fabric partition remove job");
  BOOST_TEST(!keys_of_cn8().contains("042"));
  BOOST_TEST(content_of(file).starts_with("Default=0x7fff : ALL=full ;\nstore=0x1 : ALL=full ;\n"));
}

BOOST_AUTO_TEST_CASE(a_partition_that_could_not_be_removed_at_once_goes_later, *needs(ibsim)) {
  simulator = serve("sim", {"fat-tree:1x1", "--managers", "1"});
  const auto file = dir / "sim/fabric/partitions.conf";
  settings = fmt::format(
      "[fabric]\nwrapper = ['sh', '-c', 'test ! -e {0}/broken && exec {0}/sim/fabric/run $0']\n"
      "partitions = '{1}'\npid_file = 'sim/fabric/master.pid'\n",
      dir.path(), file);
  start_hub(settings);
  muster("plan import " + dir.write("plan.toml", usual_plan));
  muster("fabric partition add job cn[1-2] --key 0x42");
  dir.write("broken", "");
  BOOST_TEST(attempt("fabric partition remove job").errors.contains("not in force yet"));
  stop_hub(SIGTERM);
  fs::remove(dir / "broken");

  // A hub that has never heard of the partition leaves it alone.
  fs::rename(dir / "hub", dir / "own");
  start_hub(settings);
  muster("fabric sweep");
  BOOST_TEST(content_of(file).contains("job="));
  stop_hub(SIGTERM);
  fs::remove_all(dir / "hub");
  fs::rename(dir / "own", dir / "hub");

  start_hub(settings);
  muster("fabric sweep");
  BOOST_REQUIRE(!content_of(file).contains("job="));
  wait_until("the key has gone", [&] {
    const auto keys = shell("sim/fabric/run smpquery -D pkeys 0");
    return keys.contains("0xffff") && !keys.contains("0x8042");
  });
}

BOOST_AUTO_TEST_CASE(credit_loops_on_two_rings_of_five_are_those_of_ibdmchk, *needs(ibsim)) {
  std::vector<std::unique_ptr<child>> rings;
  for (const std::string engine : {"minhop", "nue"}) {
    rings.push_back(
        serve(engine, {"torus:5", "--hosts", "1", "--managers", "1", "--routing", engine}));
    settings += fmt::format("[[fabric.subnets]]\nname = '{}'\nwrapper = ['{}/fabric/run']\n",
                            engine, dir / engine);
  }
  start_hub(settings);
  for (const std::string engine : {"minhop", "nue"}) {
    const auto verdict = shell(
        fmt::format("cd {}/fabric; ./run ibnetdiscover >dump; ./run dump_fts >routes; cd cn5; "
                    "stdbuf -o0 ibdmchk -s opensm-subnet.lst -f opensm.fdbs -m opensm.mcfdbs",
                    engine));
    const bool has_loop = engine == "minhop";
    BOOST_TEST(verdict.contains(has_loop ? "Found credit loop" : "no credit loops found"), verdict);
    BOOST_TEST(kinds_in("fabric check --subnet " + engine) ==
               (has_loop ? "credit_loop no_standby" : "no_standby"));
    for (const auto* routes : {"routes", "cn5/opensm.fdbs"})
      BOOST_TEST(kinds_in(fmt::format("fabric check --from {0}/fabric/dump --routes {0}/fabric/{1}",
                                      dir / engine, routes)) == (has_loop ? "credit_loop" : ""));
  }
  BOOST_TEST(json("fabric show")["counts"]["switches"].integer() == 10);
  stop_hub(SIGTERM);
  start_hub("[fabric]\nenabled = false\n");
  BOOST_TEST(json("fabric show")["subnets"].items().empty());
}

BOOST_AUTO_TEST_CASE(a_helper_that_hangs_or_crashes_does_no_harm) {
  start_hub(
      "[fabric]\ntimeout = '200ms'\n[[fabric.subnets]]\nwrapper = ['sh', '-c', 'sleep 60']\n"
      "[[fabric.subnets]]\nwrapper = ['sh', '-c', 'kill -SEGV $$']\n");
  BOOST_TEST(attempt("fabric check").status == 1);
  const auto cached = attempt("fabric check --cached");
  BOOST_TEST((cached.status == 1 && cached.errors.contains("not up to date")), cached.output);
  const auto subnets = json("fabric status")["subnets"].items();
  BOOST_TEST(subnets.at(0)["fault"].text().contains("took longer"));
  BOOST_TEST(subnets.at(1)["fault"].text().contains("status 139"));
  BOOST_TEST(!muster("events").contains("fabric"));
}

BOOST_AUTO_TEST_CASE(a_machine_without_infiniband_says_so_once,
                     *boost::unit_test::precondition([](auto) {
                       return !fs::exists("/sys/class/infiniband");
                     })) {
  start_hub("[fabric]\ninterval = '10ms'\n");
  for (const auto* command : {"fabric check", "fabric check", "fabric show"}) {
    const auto ran = attempt(command);
    BOOST_TEST((ran.status == 0 && ran.errors.contains("no InfiniBand adapter")), ran.errors);
  }
  const auto log = content_of(dir / "hub.err");
  BOOST_TEST((log.contains("InfiniBand") && log.find("InfiniBand") == log.rfind("InfiniBand")),
             log);
}

BOOST_AUTO_TEST_CASE(a_guid_from_an_agent_counts_for_more_than_a_description, *needs(ibsim, true)) {
  start();
  muster("agent enroll cn2 --out " + dir / "ids");
  fs::create_directories(dir / "class/infiniband/mlx5_0/ports/1");
  dir.write("class/infiniband/mlx5_0/node_guid", "0200:0000:0020:0000\n");
  const auto agent = spawn(
      {"/usr/bin/unshare", "--mount", "sh", "-c",
       fmt::format("cd {}; mount --bind class /sys/class && exec \"$MUSTER_BIN/muster-agent\" "
                   "run --identity ids/cn2.json --state cn2",
                   dir.path())},
      "agent");
  wait_until("the adapter is tied",
             [&] { return muster("fabric show --json").contains(R"("tied_by":"agent")"); });
  BOOST_TEST(muster("fabric show --links").contains("cn2 (cn1 mlx5_0)"));
  BOOST_TEST(json("fabric adapters cn2").items().at(0)["node_guid"].text() == "0x0200000000200000");
}

BOOST_AUTO_TEST_CASE(slurm_takes_an_exported_topology,
                     *needs({"/usr/sbin/slurmctld", "/usr/sbin/munged"}, true)) {
  dir.write("dump", sim("fabric generate fat-tree:2x2x2"));
  dir.write("topology.conf", muster("fabric export slurm --from " + dir / "dump"));
  dir.write("slurm.conf",
            fmt::format("ClusterName=lab\nSlurmctldHost=localhost\nSlurmUser=root\nAuthInfo=socket="
                        "{0}/munge.sock\n"
                        "StateSaveLocation={0}\nSlurmctldPidFile={0}/ctld.pid\nMailProg=/bin/"
                        "true\nTopologyPlugin=topology/tree\n"
                        "NodeName=cn[1-8] NodeAddr=127.0.0.[1-8]\nPartitionName=p Nodes=ALL\n",
                        dir.path()));
  fs::permissions(dir.path(), fs::perms::group_exec | fs::perms::others_exec,
                  fs::perm_options::add);
  dir.write("slurm.sh",
            "ip link set lo up; ip address add 192.0.2.1/24 dev lo; hostname localhost\n"
            "export SLURM_CONF=$PWD/slurm.conf; mungekey -c -k munge.key\n"
            "munged --key-file munge.key --socket $PWD/munge.sock --pid-file $PWD/munge.pid "
            "--seed-file $PWD/munge.seed --log-file $PWD/munge.log\n"
            "slurmctld -D 2>ctld.log &\n"
            "until scontrol show topology 2>/dev/null; do kill -0 $! || exit; sleep 0.1; done\n");
  const auto shown = shell("unshare --net --uts --pid --fork --kill-child sh slurm.sh");
  BOOST_TEST(shown.contains("SwitchName=ibleaf2 Level=0 LinkSpeed=1 Nodes=cn[3-4]"),
             shown << content_of(dir / "ctld.log"));
  BOOST_TEST(
      shown.contains("Level=2 LinkSpeed=1 Nodes=cn[1-8] Switches=ibspine1-group,ibspine3-group"),
      shown);
}

BOOST_AUTO_TEST_SUITE_END()
