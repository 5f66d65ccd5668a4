// `muster-agent check` and `muster health lint`.
#include <cstdlib>

#include <boost/test/unit_test.hpp>

#include "messages/value.hpp"
#include "runtime/process/command.hpp"
#include "tests/checks/fake_node.hpp"

using namespace muster;
using namespace muster::test;

namespace {

struct console : fake_node {
  /// The output and then the exit status, of a command that runs in the root.
  std::string sh(const std::string& command) const {
    const char* bin = std::getenv("MUSTER_BIN");
    BOOST_TEST_REQUIRE(bin != nullptr);
    const auto ended = run_command(
        {"sh", "-c", fmt::format("cd {0}; PATH={0}/bin:{1}:$PATH; {2}", root.path(), bin, command)},
        {.environment = {"MUSTER_DATA=" + root.path(), "MUSTER_URL="}});
    return fmt::format("{}{}", ended->output, ended->status);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(programs_test, console)

BOOST_AUTO_TEST_CASE(check_is_silent_when_healthy_and_else_gives_every_reason) {
  put("f",
      "* || MARK_OFFLINE=0\n* || check_hw_eth lo\ngpu* || check_hw_eth ${DEV:-none0}\ngpu* || exit "
      "3\n");
  BOOST_TEST(sh("muster-agent check --config f --hostname cn1") == "0");
  BOOST_TEST(sh("muster-agent check --config f --hostname gpu1 DEV=none1") ==
             "ERROR: f:3: check_hw_eth: none1 is missing, want the interface\nERROR: f:4: exit: "
             "exit status 3\n1");
  put("g", "Plugin: Log 1 20 1 false\n");
  BOOST_TEST(sh("muster-agent check --config g") ==
             "WARNING: g:1: Plugin: false: exit status 1\n0");
}

BOOST_AUTO_TEST_CASE(a_missing_or_bad_file_is_an_error) {
  BOOST_TEST(sh("muster-agent check --config none") ==
             "muster: cannot read none: No such file or directory\n2");
  put("f", "* || touch ran\n* || check_hw_eth\n");
  BOOST_TEST(sh("muster-agent check --config f; test ! -e ran") ==
             "muster: f:2: check_hw_eth: argument 1 is missing\n0");
  BOOST_TEST(sh("muster health lint f >/dev/null")
                 .ends_with("f:2: check_hw_eth: argument 1 is missing\n2"));
  BOOST_TEST(sh("muster health lint none").ends_with("\n2"));
}

BOOST_AUTO_TEST_CASE(check_finds_what_a_job_has_left_but_not_itself) {
  put("f", "Application: Admindown 1 20 1\n");
  const auto id = root.path();
  const auto command = fmt::format("SLURM_JOB_ID={0} muster-agent check --config f --job {0}", id);
  BOOST_TEST(sh(command) == "0");
  const auto left = adopt("left", {"SLURM_JOB_ID=" + id});
  BOOST_TEST(sh(command).ends_with("remains: sleep\n1"));
}

BOOST_AUTO_TEST_CASE(a_dead_mount_is_named_and_does_not_hold_up_the_exit) {
  // Nobody answers on this descriptor. The mount goes with the namespace.
  const auto with_dead_mount = [&](const std::string& command) {
    return sh(
        "mkdir -p dead; unshare -m sh -c 'exec 7<>/dev/fuse; "
        "mount -i -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0 x dead && " +
        command + "'");
  };
  if (with_dead_mount("true") != "0") {
    BOOST_TEST_MESSAGE("SKIPPED: a dead mount needs root and /dev/fuse");
    return;
  }
  put("f", fmt::format("StaleMounts: Admindown 1 1 1 {0}\ncheck_fs_free: Admindown 1 1 1 {0} 1k\n",
                       root / "dead"));
  BOOST_TEST(with_dead_mount("muster-agent check --config f") ==
             fmt::format("ERROR: f:1: StaleMounts: {} does not answer\nERROR: f:2: check_fs_free: "
                         "timed out after 1 s\n1",
                         root / "dead"));
}

BOOST_AUTO_TEST_CASE(a_node_drains_itself_and_leaves_a_persons_drain_alone) {
  install("sinfo", "cat state");
  install("scontrol", "echo \"$@\" >told");
  put("f", "* || check_hw_eth $DEV\n");
  const auto told = [&](const std::string& state, const std::string& device) {
    put("state", state + "\n");
    remove("told");
    sh("muster-agent check --config f --hostname n1.example --drain DEV=" + device);
    return get("told");
  };
  BOOST_TEST(told("idle none", "none0") ==
             "update NodeName=n1 State=DRAIN Reason=NHC: check_hw_eth: none0 is missing, want the "
             "interface\n");
  BOOST_TEST(told("drain NHC: old", "lo") == "update NodeName=n1 State=RESUME\n");
  for (const auto* state : {"drain bad fan", "drng none", "down Not responding", "idle# none", ""})
    BOOST_TEST(told(state, "lo") + told(state, "none0") == "", state);
}

BOOST_AUTO_TEST_CASE(lint_says_how_each_line_runs_and_runs_none) {
  put("f", "* || touch ran\nA=1\ngpu* || check_hw_eth lo\ncn* || TIMEOUT=40\n");
  const auto text = sh("muster health lint f --nodes 'cn[1-4]'; test ! -e ran");
  BOOST_TEST(text.contains("bash (not built in)"));
  BOOST_TEST(
      text.ends_with("f:2: warning: it has no '||', so it is ignored, as LBNL NHC ignores it\n"
                     "f:3: warning: the target gpu* matches no node\n0"));
  BOOST_TEST(sh("muster health lint f --json >out").ends_with("--nodes SET names some\n0"));
  const auto entries = parse_json(get("out")).value();
  BOOST_TEST_REQUIRE(entries.items().size() == 4U);
  BOOST_TEST(entries.items()[2]["runs"].text() == "native");
  BOOST_TEST(entries.items()[2]["timeout_seconds"].integer() == 30);
  BOOST_TEST(
      sh("muster health lint \"$MUSTER_SOURCE\"/config/examples/n*.conf --nodes cn001,gpu1 | "
         "grep -c 'warning\\|fault'") == "0\n1");
}

BOOST_AUTO_TEST_SUITE_END()
