// The queue in the real hub: against the simulator, and with real commands.
#include <csignal>
#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "tests/health/agent_room.hpp"

using namespace muster;
using namespace muster::test;
namespace fs = std::filesystem;

namespace {

struct fixture : agent_room {
  /// 100 simulated nodes with the nids 100 to 199, on which case 3 is about to happen.
  void start_case_three() {
    dir.write("checks.conf",
              "dumpdon: on\nmaxdumps: 1\nsuspectenable: off\nAlps: DumpReboot 30 60 30\n");
    start_hub(settings);
    const auto plan = dir.write("room.toml", R"(
[[nodes]]
xname = "x1000c[0-4]s[0-9]b0n[0-1]"
name = "n[100-199]"
nid = 100
[[networks]]
name = "management"
ranges = ["127.77.0.0/16"]
management = true
)");
    attempt("credentials set --factory --user root", {"MUSTER_PASSWORD=factory"});
    muster("plan import " + plan);
    simulator = spawn(
        {"muster-sim", "serve", "--plan", plan, "--announce", client_info()["ssdp"].text()}, "sim");
    await("@all", "On");
    muster("agent enroll @all --out " + dir / "ids");
    sim("agents " + dir / "ids");
    await("@all", "Ready");
    muster("health run @all");
    sim("fail-check n[100-199] Alps");
  }

  void check_case_three() {
    BOOST_TEST(attempt("queue follow").status == 0);
    await("@all", "up");
    const auto resets = parse_json(sim("stats")).value()["resets"];
    BOOST_TEST(resets.members().size() == 100U);
    std::int64_t interrupts = 0;
    for (const auto& [node, counts] : resets.members()) {
      BOOST_TEST(counts["ForceRestart"].integer() == 1);
      interrupts += counts["Nmi"].integer();
    }
    BOOST_TEST(interrupts == 1);
    BOOST_TEST(json("dumps list").items().size() == 1U);
  }

  std::string latest(const std::string& name) { return muster("queue show " + name); }

  std::string settings =
      "[health]\nchecks = 'checks.conf'\n[remediation]\nactions = 'dumpd.conf'\n";
  std::string actions = dir.write("dumpd.conf", "");
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(programs_test, fixture)

BOOST_AUTO_TEST_CASE(case_3_runs_with_the_built_in_actions) {
  start_case_three();
  BOOST_TEST(attempt("health run @all").output.contains("n[100-199]  100    unavail"));
  check_case_three();
  const auto dump = json("dumps list").items().at(0);
  BOOST_TEST(muster("dumps get 1 --out -").starts_with("The core of " + dump["xname"].text()));
  BOOST_TEST(latest(dump["node"].text())
                 .contains("--- halt: done\n--- dump: done, dump 1\n--- reboot: done\n"));
  muster("dumps remove 1 -y");
  BOOST_TEST(fs::is_empty(dir / "hub/artifacts/dumps"));
}

// A signal that is stored and not yet sent is lost for good, and costs minutes. The virtual clock
// has that case; here the hub is killed once the signals are out, and before they take effect.
BOOST_AUTO_TEST_CASE(case_3_survives_kills_while_its_batches_run) {
  start_case_three();
  sim("power-delay n[100-199] 1000");
  const auto count_steps = [&](bool only_signals) {
    std::int64_t count = 0;
    const auto requests = json("queue --all");
    for (const auto& request : requests.items())
      for (const auto& step : request["steps"].items())
        count += only_signals && step["action"] == "dump" ? 0 : 1;
    return count;
  };
  const auto count_signals = [&] {
    std::int64_t count = 0;
    const auto stats = parse_json(sim("stats")).value();
    for (const auto& [node, counts] : stats["resets"].members())
      count += counts["ForceRestart"].integer() + counts["Nmi"].integer();
    return count;
  };
  attempt("health run @all");
  for (std::int64_t begun = 0; begun < 102;) {
    wait_until("another batch has begun", [&] { return count_steps(false) > begun; });
    muster("queue pause");
    begun = count_steps(false);
    wait_until("its signals are out", [&] { return count_signals() == count_steps(true); });
    stop_hub(SIGKILL);
    start_hub(settings);
    muster("queue resume");
  }
  check_case_three();
}

BOOST_AUTO_TEST_CASE(commands_get_variables_and_fail_visibly) {
  dir.write("dumpd.conf", fmt::format(R"([note]
command: echo "$partition" $cname
max_cnames: 3
[missing]
command: /no/such/program
[hang]
command: sleep 600 & echo $! >{}; wait
timeout: 0.5
[flood]
command: yes
)",
                                      dir / "child"));
  start("# none\n", "[remediation]\nactions = 'dumpd.conf'\n");
  BOOST_TEST(attempt("request note cn[1-4]").errors.contains("--yes"));
  BOOST_TEST(muster("request note cn[1-4] --dry-run").contains("2      note    1      cn4 "));
  BOOST_TEST(
      run({"muster", "request", "note", "cn[1-4]", "--partition", "$(exit); x", "--wait", "-y"})
          .status == 0);
  BOOST_TEST(latest("cn2").ends_with("--- note: done\n$(exit); x cn1,cn2,cn3\n"));
  BOOST_TEST(attempt("request missing,hang,flood cn5 --wait -y").status == 1);
  BOOST_TEST(latest("cn5").contains(
      "missing: exit status 127, not found; hang: it was ended at its timeout of 0.5 s; "
      "flood: it has printed more than 4 MiB"));
  const auto state = content_of(fmt::format("/proc/{}/stat", trim(content_of(dir / "child"))));
  BOOST_TEST((state.empty() || state.contains(") Z")));
  await("@all", "up");
}

BOOST_AUTO_TEST_CASE(a_command_that_outlives_its_hub_is_unknown_and_keeps_its_node_to_itself) {
  dir.write("dumpd.conf",
            fmt::format("[slow]\ncommand: cd {0}; echo run >>log; until [ -e end ]; do sleep 0.05; "
                        "done; echo end >>log\n"
                        "[next]\ncommand: echo $cname >>{0}/log\naccumulation_time: 0\n",
                        dir.path()));
  start("# none\n", "[remediation]\nactions = 'dumpd.conf'\n");
  muster("request slow,next cn1 -y");
  wait_until("it runs", [&] { return fs::exists(dir / "log"); });
  restart_hub(SIGKILL);
  muster("request next cn2 --wait -y");
  BOOST_TEST(latest("cn1").contains("--- slow: unknown"));
  BOOST_TEST(json("queue").items().at(0)["status"].text() == "running");
  dir.write("end", "");
  wait_until("the queue is empty", [&] { return json("queue").items().empty(); });
  BOOST_TEST(content_of(dir / "log") == "run\ncn2\nend\ncn1\n");
}

BOOST_AUTO_TEST_CASE(the_hook_streams_a_core_within_the_quota_and_only_under_its_own_identity) {
  start("# none\n", "[remediation]\ndump_quota = '50MiB'\n");
  const auto hook = [&](const std::string& name, const std::string& size) {
    return run({"muster-agent", "dump", "--identity", dir / ("ids/" + name + ".json"), "--", "head",
                "-c", size, "/dev/urandom"});
  };
  muster("request dump cn[1-2] -y");
  BOOST_TEST(hook("cn1", "40M").output.contains("stored 41943040 bytes"));
  muster("dumps get cn1 --out " + dir / "core");
  BOOST_TEST(fs::file_size(dir / "core") == 40U << 20U);
  BOOST_TEST(hook("cn2", "11M").errors.contains("quota"));
  muster("queue follow");
  BOOST_TEST(latest("cn2").contains("dump: skipped"));
  muster("agent revoke cn3");
  BOOST_TEST(hook("cn3", "1").errors.contains("identity"));

  stop_hub(SIGTERM);
  start_hub("[remediation]\ndump_retention = '10ms'\n");
  wait_until("it has expired", [&] { return fs::is_empty(dir / "hub/artifacts/dumps"); });
  BOOST_TEST(json("dumps list").items().empty());
}

BOOST_AUTO_TEST_SUITE_END()
