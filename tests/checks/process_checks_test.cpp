#include <sys/resource.h>
#include <sys/stat.h>

#include <boost/test/unit_test.hpp>

#include "tests/checks/fake_node.hpp"

using namespace muster;
using namespace muster::test;
using namespace std::chrono_literals;

BOOST_FIXTURE_TEST_SUITE(process_checks_test, fake_node)

BOOST_AUTO_TEST_CASE(a_job_is_known_by_its_cgroup_or_its_environment) {
  BOOST_TEST(say("Application") == "none");
  request.ended_jobs = {{"17", 1001}};
  add({.pid = 10, .command = "slurmstepd", .cgroup = "/slurm/uid_1001/job_17/step_0"});
  add({.pid = 11,
       .command = "epilog",
       .environment = "SLURM_JOB_ID=17 SLURM_SCRIPT_CONTEXT=epilog_slurmd"});
  add({.pid = 12,
       .command = "other",
       .environment = "SLURM_JOB_ID=170",
       .cgroup = "/slurm/job_170"});
  add({.pid = 13, .command = "dead", .environment = "SLURM_JOB_ID=17", .state = 'Z'});
  BOOST_TEST(passes("Application"));
  add({.pid = 14, .command = "a.out", .cgroup = "/system.slice/slurmstepd.scope/job_17/step_0"});
  const auto daemon = adopt("left", {"SLURM_JOB_ID=17"});
  BOOST_TEST(say("Application") == "failed: 2 processes of job 17 remain: a.out, sleep");
}

BOOST_AUTO_TEST_CASE(memory_waits_for_the_application_to_pass) {
  const auto file = "Memory: Reboot 1 20 30 1000\nApplication: Admindown 1 20 2\nEcc: Log 1 20 1\n";
  request.ended_jobs = {{"job-a", 1001}};
  add({.pid = 14, .command = "a.out", .environment = "SLURM_JOB_ID=job-a"});
  BOOST_TEST(outline(run(file)) == "f:2 failed");
  remove("proc/14");
  request.only = {"f:2"};
  const auto results = run(file);
  BOOST_TEST_REQUIRE(outline(results) == "f:1 failed, f:2 passed");
  BOOST_TEST((results[0] == check_result{"f:1", "Memory", check_verdict::failed,
                                         check_action::reboot, "1000", "512 MB free",
                                         "512 MB free, want 1000", results[0].slow, 30}));
}

BOOST_AUTO_TEST_CASE(a_process_stuck_in_the_kernel_hides_no_other) {
  add({.pid = 20, .command = "stuck", .state = 'D'});
  remove("proc/20/cmdline");
  ::mkfifo((root / "proc/20/cmdline").c_str(), 0600);
  add({.pid = 21, .command = "/usr/sbin/crond"});
  BOOST_TEST(passes("check_ps_service crond"));
  put("proc/20/cmdline", "");  // Lets the reader go.
}

BOOST_AUTO_TEST_CASE(services) {
  add({.pid = 20, .command = "/usr/sbin/munged --force", .uid = 900});
  add({.pid = 21, .command = "sshd: /usr/sbin/sshd -D"});
  BOOST_TEST(passes("check_ps_service -u munge -d munged munge"));
  BOOST_TEST(passes("check_ps_service -u 900 -f -m '/--force/' munge"));
  BOOST_TEST(passes("check_ps_service -u root sshd"));
  BOOST_TEST(say("check_ps_service -u root munged") ==
             "failed: munged of root is not running, want a process");
  BOOST_TEST(passes("check_ps_daemon munged munge --force"));
  BOOST_TEST(!passes("check_ps_blacklist munged"));
  BOOST_TEST(passes("check_ps_blacklist munged '!munge'"));
  BOOST_TEST(say("Alps") == "failed: slurmd is not running, want it running");
  add({.pid = 22, .command = "slurmd", .state = 'T'});
  BOOST_TEST(say("Alps").starts_with("failed: slurmd is stopped"));
  add({.pid = 22, .command = "slurmd"});
  BOOST_TEST(passes("Alps"));
}

BOOST_AUTO_TEST_CASE(a_service_is_started_and_passes_only_when_that_is_verified) {
  install("service", "echo \"$@\" >>" + root / "calls" + "; test $2 != status");
  BOOST_TEST(!passes("check_ps_service -S made-up"));
  BOOST_TEST(soon([&] { return get("calls") == "made-up start\n"; }));
  BOOST_TEST(passes("check_ps_service -v -r made-up"));
  BOOST_TEST(!passes("check_ps_service -V -r made-up"));
  BOOST_TEST(get("calls") == "made-up start\nmade-up restart\nmade-up restart\nmade-up status\n");
}

BOOST_AUTO_TEST_CASE(unwanted_processes_are_reniced_and_killed) {
  const auto first = adopt("unwanted");
  const auto niceness = ::getpriority(PRIO_PROCESS, first->pid());
  BOOST_TEST(say("check_ps_mem -m unwanted -r 1 1k").contains("(reniced)"));
  BOOST_TEST(::getpriority(PRIO_PROCESS, first->pid()) == std::min(niceness + 1, 19));
  BOOST_TEST(passes("check_ps_service -k -V unwanted"));
  BOOST_TEST(first->wait(10s).value_or(0) == 137);
  const auto second = adopt("greedy");
  BOOST_TEST(say("check_ps_mem -m greedy -k -K 1k").contains("(killed) (parent not killed)"));
  BOOST_TEST(second->wait(10s).value_or(0) == 137);
}

BOOST_AUTO_TEST_CASE(an_id_that_has_passed_to_another_process_is_not_signalled) {
  const auto bystander = child::start({{"sleep", "600"}}).value();
  add({.pid = bystander->pid(), .command = "unwanted"});
  BOOST_TEST(say("check_ps_service -k unwanted").ends_with("cannot kill it"));
  BOOST_TEST(!bystander->wait(0s).has_value());
}

BOOST_AUTO_TEST_CASE(processes_that_take_too_much) {
  add({.pid = 30, .command = "hog -x", .uid = 1001, .cpu_seconds = 900, .resident_mb = 8000});
  BOOST_TEST(say("check_ps_cpu 90%") ==
             "failed: hog of ann uses 90% of a CPU, want under 90% of a CPU");
  BOOST_TEST(passes("check_ps_cpu -u '!ann' 90"));
  BOOST_TEST(say("check_ps_physmem -0 50%").starts_with("log failed: hog of ann uses 50% of RAM"));
  BOOST_TEST(passes("check_ps_physmem 8g"));
  BOOST_TEST(!passes("check_ps_mem 8g"));
  BOOST_TEST(!passes("check_ps_time 15m"));
  BOOST_TEST(passes("check_ps_time 15m1s"));
  add({.pid = 31, .command = "kswapd0", .cpu_seconds = 2, .is_kernel = true});
  add({.pid = 32, .command = "kswapd1", .cpu_seconds = 400, .is_kernel = true});
  BOOST_TEST(passes("check_ps_kswapd 1000 200"));
  BOOST_TEST(
      say("check_ps_kswapd 1000 100 log").starts_with("log failed: kswapd has used 2 to 400 s"));
}

BOOST_AUTO_TEST_CASE(users_without_a_job) {
  add({.pid = 40, .command = "munged", .uid = 900});
  add({.pid = 41, .command = "slurmstepd: [5.0]"});
  add({.pid = 42, .command = "a.out", .uid = 1001, .parent = 41});
  add({.pid = 43, .command = "vim", .uid = 1001});
  add({.pid = 44, .command = "miner", .uid = 1002});
  add({.pid = 45, .command = "muster-agent run", .uid = 0});
  add({.pid = 46, .command = "muster-agent stage", .uid = 1002, .parent = 45});
  BOOST_TEST(say("check_ps_unauth_users") == "failed: bob runs miner, want only users with a job");
  BOOST_TEST(say("check_ps_unauth_users log").starts_with("log failed: "));
  BOOST_TEST(passes("check_ps_unauth_users ignore die"));
  BOOST_TEST(passes("NHC_AUTH_USERS='root bob'\n* || check_ps_unauth_users"));
  BOOST_TEST(say("check_ps_userproc_lineage") ==
             "failed: ann runs vim, bob runs miner, want only processes of jobs");
  request.running_jobs = {{"6", 1002}};
  BOOST_TEST(passes("check_ps_unauth_users"));
}

BOOST_AUTO_TEST_SUITE_END()
