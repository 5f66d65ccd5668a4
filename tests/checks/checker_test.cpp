// How lines run: in parallel, in time, and in bash.
#include <sys/stat.h>

#include <future>

#include <boost/test/unit_test.hpp>

#include "tests/checks/fake_node.hpp"
#include "tools/agent/checks/sources.hpp"

using namespace muster;
using namespace muster::test;

namespace {

#ifdef __SANITIZE_THREAD__
/// It starts along with the first of ours.
constexpr std::size_t sanitizer_threads = 1;
#else
constexpr std::size_t sanitizer_threads = 0;
#endif

std::size_t threads() {
  return agent::list_folder("/proc/self/task")->size() - sanitizer_threads;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(checker_test, fake_node)

BOOST_AUTO_TEST_CASE(the_default_checks_pass_on_this_machine) {
  const auto results = agent::checker{"n1", ""}.run({.ended_jobs = {{"no-such-job"}}});
  BOOST_TEST(results.size() >= 3U);
  for (const auto& one : results)
    BOOST_TEST(name_of(one.outcome) == "passed", one.check << ": " << one.detail);
}

BOOST_AUTO_TEST_CASE(a_bad_config_leaves_the_old_one_in_force) {
  run("* || check_hw_eth lo");
  BOOST_TEST(checks.configure({{"g", "\nMemory: Log\n"}}).error().message.starts_with("g:2: "));
  BOOST_TEST(outline(checks.run({})) == "f:1 passed");
}

BOOST_AUTO_TEST_CASE(targets_choose_lines_and_variables_set_their_terms) {
  const auto results =
      run("n7 || Memory\nn7* || Memory\n!/^n/ || MUSTER_ACTION=Die\n* || export MUSTER_RETRY=7 "
          "MUSTER_ACTION=reboot\n"
          "{n[1-9].example} || test $HOSTNAME_S = n7\n* || MARK_OFFLINE=0\n* || Memory\n");
  BOOST_TEST_REQUIRE(outline(results) == "f:2 passed, f:5 passed, f:7 passed");
  BOOST_TEST(fmt::format("{} {} {} {} {}", name_of(results[0].action), results[0].retry_seconds,
                         name_of(results[1].action), results[1].retry_seconds,
                         name_of(results[2].action)) == "Admindown 30 Reboot 7 Log");
}

BOOST_AUTO_TEST_CASE(checks_and_programs_run_at_once) {
  // Each of them ends only when all have begun.
  install("meet",
          fmt::format("cd {}; touch $1; until [ -e a -a -e b -a -e c ]; do sleep 0.01; done",
                      root.path()));
  BOOST_TEST(
      outline(run(fmt::format("* || {0} a\n* || check_cmd_status -t 30 {0} b\n* || Plugin {0} c\n",
                              root / "bin/meet"))) == "f:1 passed, f:2 passed, f:3 passed");
}

BOOST_AUTO_TEST_CASE(a_stuck_check_times_out_and_takes_one_thread_however_often_it_runs) {
  BOOST_TEST_REQUIRE(soon([] { return threads() <= 1; }));
  ::mkfifo((root / "pipe").c_str(), 0600);
  const auto file =
      "* || TIMEOUT=1\n* || check_file_contents " + root / "pipe" + " ok\n* || check_hw_eth lo\n";
  for (int round = 0; round < 5; ++round)
    BOOST_TEST(outline(run(file)) == "f:2 timed_out, f:3 passed");
  BOOST_TEST(soon([] { return threads() == 2; }));
  put("pipe", "ok\n");
  BOOST_TEST(soon([] { return threads() == 1; }));
  remove("pipe");
  put("pipe", "ok\n");
  BOOST_TEST(outline(run(file)) == "f:2 passed, f:3 passed");
}

BOOST_AUTO_TEST_CASE(a_hung_line_in_bash_is_ended_and_the_rest_still_run) {
  const auto results = run("* || TIMEOUT=2 A=1\n* || sleep 600 & echo $! >" + root / "pid" +
                           "; wait\n* || [[ $A = 1 ]]\n* || Memory\n");
  BOOST_TEST(outline(results) == "f:2 timed_out, f:3 passed, f:4 passed");
  BOOST_TEST(results[0].slow);
  const auto status = fmt::format("/proc/{}/stat", trim(get("pid")));
  BOOST_TEST(soon([&] { return agent::read_whole(status).value_or(") Z ").contains(") Z "); }));
}

BOOST_AUTO_TEST_CASE(runs_overlap_and_a_stop_ends_them) {
  BOOST_TEST(
      checks.configure({{"f", "Plugin: Log 1 600 1 echo >>" + root / "begun" + "; sleep 600"}})
          .has_value());
  const auto start = [&] {
    return std::async(std::launch::async, [&] { return outline(checks.run({})); });
  };
  auto one = start();
  auto other = start();
  BOOST_TEST(soon([&] { return get("begun") == "\n\n"; }));
  checks.stop();
  BOOST_TEST(one.get() == "f:1 timed_out");
  BOOST_TEST(other.get() == "f:1 timed_out");
}

BOOST_AUTO_TEST_CASE(bash_calls_the_built_in_checks_and_hands_on_what_it_sets) {
  BOOST_TEST(say("if [ -z \"${X+x}\" ]; then check_hw_eth ib0; fi") ==
             "failed: check_hw_eth: ib0 is missing, want the interface");
  BOOST_TEST(passes("for one in lo eth0; do check_hw_eth $one; done"));
  BOOST_TEST(passes("DEV=$(echo eth0)\n* || check_hw_eth $DEV"));
  BOOST_TEST(
      passes("LIST=(lo \"it's\"); last() { echo \"${LIST[1]}\"; }\n* || [[ $(last) = \"it's\" ]]"));
  BOOST_TEST(passes("A=1\n* || unset A\n* || check_hw_eth ${A:-lo}"));
  BOOST_TEST(passes("(( HW_CORES == 4 ))"));
  BOOST_TEST(say("check_fs_mount -0 -f /x; true").starts_with("log failed: "));
  BOOST_TEST(say("echo one; echo two >&2; exit 4") == "failed: exit status 4: two");
  BOOST_TEST(say("check_unheard_of") ==
             "failed: exit status 127: check_unheard_of: command not found");
  BOOST_TEST(say("check_hw_eth $((1 +))").contains("syntax error"));
  BOOST_TEST(say("TIMEOUT=$(echo soon)\n* || Memory").starts_with("unknown: "));
}

BOOST_AUTO_TEST_CASE(a_sites_scripts_and_settings_are_loaded) {
  put("etc/sysconfig/nhc", "# plain\nFIRST=lo\n");
  put("etc/default/nhc", "SECOND=$(echo eth0)\n");
  put("etc/nhc/scripts/lbnl_hw.nhc",
      "function check_hw_eth() { return 1; }\nstock_helper() { :; }\n");
  put("etc/nhc/scripts/site.nhc", R"(
LIMIT=5
THIRD=lo
function check_site() {
  local size out
  log "a note"; dbg "more"; stock_helper || return
  nhc_common_parse_size 2G size; nhc_common_unparse_size $size size
  check_cmd_output -O out seq 3
  mcheck n7 '{n[1-9]}' && mcheck ab '/^a(.)/' && mcheck x '!y*' &&
    die 1 "$FUNCNAME:  $size ${out[2]} ${BASH_REMATCH[1]} $LIMIT on $HOSTNAME"
}
check_hw_swap () { echo mine; return 9; }
)");
  for (const auto* line : {"check_hw_eth $FIRST", "check_hw_eth $SECOND", "check_hw_eth $THIRD",
                           "true && check_hw_eth lo"})
    BOOST_TEST(passes(line), line);
  BOOST_TEST(say("LIMIT=6\n* || check_site") == "failed: 2GB 3 b 6 on this node");
  BOOST_TEST(say("check_hw_swap 0 1E") == "failed: exit status 9: mine");
  BOOST_TEST(passes("check_cmd_status -r 9 check_hw_swap"));
  put("etc/nhc/scripts/broken.nhc", "exit 0\n");
  BOOST_TEST(say("check_site").starts_with("unknown: "));
}

BOOST_AUTO_TEST_CASE(what_a_site_has_gathered_lasts_from_line_to_line) {
  put("etc/nhc/scripts/site.nhc", R"(
set -u
readonly FIXED=1
DATA=( )
declare -A NAMES=( )
check_empty() { (( ${#DATA[*]} == 0 && ${#NAMES[*]} == 0 )); }
check_gather() { DATA+=(a b); NAMES[x]=y; }
check_full() { [[ ${DATA[*]} = "a b" && ${NAMES[*]} = y ]] && check_hw_eth lo; }
check_late() { [[ $(nhc_cmd_with_timeout 9 echo in time) = "in time" ]] && die "no code"; }
)");
  const auto results =
      run("* || check_empty\n* || check_empty\n* || check_gather\n* || check_full\n* || "
          "check_full\n* || check_late\n");
  BOOST_TEST(outline(results) ==
             "f:1 passed, f:2 passed, f:3 passed, f:4 passed, f:5 passed, f:6 failed");
  BOOST_TEST(results.back().detail == "no code");
}

BOOST_AUTO_TEST_CASE(a_site_can_match_targets_with_its_own_command) {
  put("etc/default/nhc",
      "NHC_MCHECK_DELIM=( [0]=@ [1]='<>' )\nNHC_MCHECK_COMMAND=( false 'test %h = %m.example' )\n");
  BOOST_TEST(outline(run("@n7@ || Memory\n<n7> || Memory\n<n8> || Memory\n!<n8> || Memory\n")) ==
             "f:2 passed, f:4 passed");
}

BOOST_AUTO_TEST_CASE(a_retry_runs_only_its_checks_but_has_their_variables) {
  put("etc/nhc/scripts/site.nhc", "check_costly() { echo >>" + root / "ran" + "; C=0; }\n");
  const auto file =
      "* || A=e\n* || B=$(echo th)\n* || check_costly\n* || check_hw_eth $A$B$C\n* || "
      "check_costly\n";
  BOOST_TEST(outline(run(file)) == "f:2 passed, f:3 passed, f:4 passed, f:5 passed");
  request.only = {"f:4", "g:1"};
  BOOST_TEST(outline(run(file)) == "f:4 passed");
  BOOST_TEST(get("ran") == "\n\n");
}

BOOST_AUTO_TEST_SUITE_END()
