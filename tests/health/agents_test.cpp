// The real agent and the simulator's against the real hub.
#include <csignal>
#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "messages/codec.hpp"
#include "runtime/http/fetch.hpp"
#include "runtime/zmq/agent_socket.hpp"
#include "runtime/zmq/curve.hpp"
#include "tests/health/agent_room.hpp"

using namespace muster;
using namespace muster::test;
namespace fs = std::filesystem;

namespace {

struct fixture : agent_room {
  /// A check that fails on a node while there is a file of its name in sick/.
  std::string site_check(const std::string& globals = "") const {
    fs::create_directory(dir / "sick");
    const auto plugin =
        dir.write("plugin", "#!/bin/sh\n! grep . " + dir / "sick/all" + " 2>/dev/null\n");
    fs::permissions(plugin, fs::perms::owner_all);
    return globals + "Plugin: Admindown 5 10 1 " + plugin + "\n";
  }

  agent_identity identity_of(const std::string& name) const {
    return read_identity(content_of(dir / ("ids/" + name + ".json"))).value();
  }

  void await_refusal(const std::string& kind) {
    wait_until("a refusal of " + kind,
               [&] { return json("agent activity")["refused"][kind].integer() > 0; });
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(agents_test, fixture)

BOOST_AUTO_TEST_CASE(a_node_falls_sick_stays_suspect_through_a_crash_and_recovers) {
  start(site_check());
  start_agent("cn1");
  start_agent("cn2");
  await("cn[1-2]", "Ready");
  BOOST_TEST(muster("health run cn[1-2]").contains("cn[1-2]  2      up"));

  dir.write("sick/all", "the fan has stopped\n");
  const auto failed = attempt("health run cn[1-2]");
  BOOST_TEST(failed.status == 1);
  BOOST_TEST(failed.output.starts_with("cn[1-2]: Plugin: "));
  BOOST_TEST(failed.output.contains("the fan has stopped"));
  const auto row = parse_json(attempt("health run cn1 --json").output)->items().at(0);
  BOOST_TEST(row["node"].text() + " " + row["health"].text() == "cn1 suspect");
  BOOST_TEST(row["failures"].items().at(0)["check"].text() == "Plugin");

  const auto window = json("health status cn1").items().at(0)["suspect_until"];
  restart_hub(SIGKILL);
  BOOST_TEST((json("health status cn1").items().at(0)["suspect_until"] == window));
  muster("health down cn2 --reason cable");
  fs::remove(dir / "sick/all");
  await("cn1", "up");
  wait_until("one hold is left",
             [&] { return json("health status cn2").items()[0]["holds"].items().size() == 1; });
  BOOST_TEST(node("@admindown")["name"].text() == "cn2");
  muster("health up cn2");

  agents["cn1"]->signal(SIGTERM);
  agents["cn2"]->signal(SIGKILL);
  await("cn1", "Halt");
  await("cn2", "Standby");
}

BOOST_AUTO_TEST_CASE(bad_or_missing_files_leave_the_old_checks_in_force) {
  start(site_check("suspectenable: off\n"));
  start_agent("cn1");
  dir.write("checks.conf", "\nMemory: Explode 1 2 3 4\n");
  const auto refused = attempt("health reload");
  BOOST_TEST(refused.status == 2);
  BOOST_TEST(refused.errors.contains("checks.conf:2:"));
  fs::remove(dir / "checks.conf");
  restart_hub(SIGTERM);
  dir.write("sick/all", "x\n");
  const auto round = attempt("health run cn1");
  BOOST_TEST(round.output.contains("admindown"));
  BOOST_TEST(round.errors.contains("checks.conf"));
  const auto fresh = run({"musterd", "--data", dir / "other", "--listen", "127.0.0.1:0", "--config",
                          dir / "muster.toml"});
  BOOST_TEST(fresh.status != 0);
  BOOST_TEST(fresh.errors.contains("checks.conf"));
}

BOOST_AUTO_TEST_CASE(a_nodes_own_file_may_be_edited_and_may_have_the_path_of_the_hubs) {
  start(site_check());
  const auto own = "* || MUSTER_RETRY=1\n* || check_file_test -e " + dir / "fan\n";
  start_agent("cn1", {"--checks", dir.write("own.conf", own)});
  start_agent("cn2", {"--checks", dir / "checks.conf"});
  await("cn1", "suspect");
  fs::rename(dir.write("draft", "# A new first line.\n" + own), dir / "own.conf");
  wait_until("the failure has moved", [&] {
    const auto failures = json("health status cn1").items().at(0)["failures"];
    return failures.items().at(0)["line"].text().ends_with("own.conf:3");
  });

  await("cn2", "Ready");
  dir.write("sick/all", "x\n");
  const auto failures =
      parse_json(attempt("health run cn2 --json").output)->items().at(0)["failures"];
  BOOST_TEST(failures.items().size() == 1U);
  BOOST_TEST(failures.items().at(0)["check"].text() == "Plugin");
}

BOOST_AUTO_TEST_CASE(wrong_keys_forged_names_and_malformed_frames_are_refused_and_counted) {
  start(site_check());
  const link_context context;
  auto stranger = identity_of("cn1");
  const auto keys = random_curve_keys();
  stranger.public_key = keys.public_key;
  stranger.secret_key = keys.secret_key;
  const auto unknown = agent_socket::open(context, stranger);
  await_refusal("keys");
  stranger = identity_of("cn1");
  stranger.hub_key = keys.public_key;
  const auto astray = agent_socket::open(context, stranger);
  await_refusal("handshakes");
  const auto garbled = agent_socket::open(context, identity_of("cn3")).value();
  wait_until("it is connected", [&] { return garbled->send("\xc1 no msgpack"); });
  await_refusal("malformed");

  auto forged = identity_of("cn1");
  forged.node = identity_of("cn2").node;
  dir.write("ids/forged.json", to_json(to_value(forged)));
  start_agent("forged");
  BOOST_TEST(agents["forged"]->wait(std::chrono::minutes{1}).value_or(0) == 1);
  await_refusal("names");
  BOOST_TEST(json("nodes @Ready").items().empty());
}

BOOST_AUTO_TEST_CASE(a_revoked_identity_is_void_at_once_and_for_good) {
  start(site_check());
  start_agent("cn1");
  await("cn1", "Ready");
  const auto first = identity_of("cn1").secret_key;
  muster("agent enroll cn1 --out " + dir / "ids");
  BOOST_TEST(identity_of("cn1").secret_key == first);
  muster("agent revoke cn1");
  await("cn1", "Standby");
  await_refusal("keys");
  BOOST_TEST(attempt("health run cn1").output.contains("not enrolled"));
  muster("agent enroll cn1 --out " + dir / "ids");
  BOOST_TEST(identity_of("cn1").secret_key != first);
  BOOST_TEST(!muster("events --json").contains(first));
}

BOOST_AUTO_TEST_CASE(a_node_fetches_its_identity_in_a_boot_at_its_own_address) {
  start(site_check());
  muster("plan add x1000c0s0b0n0 ip=127.0.0.1");
  muster("image add " + dir.write("kernel", "abc"));
  muster("boot set --default --kernel kernel");
  const auto script = [&](const std::string& name) {
    return http::fetch({.url = client_info()["boot"].text() + "/boot/script?name=" + name})
        .value()
        .body;
  };
  BOOST_TEST(!script("cn2").contains("muster.enroll"));
  auto line = script("cn1");
  const words options{"--cmdline", dir.write("cmdline", line), "--key",
                      dir.write("pin", muster("discovery key"))};
  fs::remove_all(dir / "ids");
  fs::create_directory(dir / "ids");
  start_agent("cn1", options);
  await("cn1", "Ready");
  BOOST_TEST(json("agent list cn1").items().at(0)["identity"].text() == "boot");

  dir.write("cmdline", line.replace(line.find("xname=x1000c0s0b0n0"), 19, "xname=x1000c0s0b0n1"));
  start_agent("cn2", options);
  BOOST_TEST(agents["cn2"]->wait(std::chrono::minutes{1}).value_or(0) == 1);
}

BOOST_AUTO_TEST_CASE(commands_are_grouped_recorded_and_off_unless_allowed) {
  start(site_check());
  start_agent("cn1", {"--allow-exec"});
  start_agent("cn2", {"--config", dir.write("agent.toml", "allow_exec = true\n")});
  start_agent("cn3");
  await("cn[1-3]", "Ready");
  const auto ran =
      run({"muster", "exec", "cn[1-3]", "--", "printf", "%s\\n", "a b", "[c]", "--json", ""});
  BOOST_TEST(ran.status == 1);
  BOOST_TEST(ran.output ==
             "--- cn[1-2] (2)\na b\n[c]\n--json\n\n"
             "--- cn3 (1): the agent's settings do not allow commands\n");
  BOOST_TEST(run({"muster", "exec", "cn[1-2]", "--", "echo $MUSTER_NODE; exit 3"}).output ==
             "--- cn1 (1): exit status 3\ncn1\n--- cn2 (1): exit status 3\ncn2\n");
  BOOST_TEST(attempt("exec cn1 --timeout 100ms -- sleep 600").output.contains("timeout"));
  BOOST_TEST(muster("history cn3").contains("exec.requested"));
  const auto token = json("token create night --role operator")["token"].text();
  BOOST_TEST(attempt("exec cn1 -- true",
                     {"MUSTER_URL=" + client_info()["url"].text(), "MUSTER_TOKEN=" + token})
                 .errors.contains("admin"));
}

BOOST_AUTO_TEST_CASE(a_node_runs_32_commands_at_once_and_refuses_the_next) {
  start(site_check());
  start_agent("cn1", {"--allow-exec"});
  await("cn1", "Ready");
  muster("health run cn1");
  fs::create_directory(dir / "running");
  const auto hold =
      fmt::format("touch {0}/$$; while [ -d {0} ]; do sleep 1; done", dir / "running");
  std::vector<std::unique_ptr<child>> callers(32);
  for (auto& one : callers)
    one = spawn({"muster", "exec", "cn1", "--timeout", "5m", "--", hold}, "caller");
  wait_until("all run",
             [&] { return std::distance(fs::directory_iterator{dir / "running"}, {}) == 32; });
  BOOST_TEST(attempt("exec cn1 -- true").output.contains("too much is running"));
  fs::remove_all(dir / "running");
  for (auto& one : callers)
    BOOST_TEST(one->wait(std::chrono::minutes{1}).value_or(1) == 0);
}

BOOST_AUTO_TEST_CASE(news_of_a_job_waits_for_a_hub_that_is_down_and_the_job_does_not) {
  start(site_check());
  start_agent("cn1");
  await("cn1", "Ready");
  const auto hook = [&](const char* kind) {
    return run(
        {"muster-agent", "hook", kind, "--state", dir / "cn1"},
        {"SLURM_JOB_ID=12", "SLURM_JOB_UID=1000", "SLURM_JOB_USER=ann", "SLURM_JOB_EXIT_CODE=256"});
  };
  BOOST_TEST(hook("prolog").status == 0);
  BOOST_TEST(attempt("plan remove cn1 -y").errors.contains("runs job 12"));
  stop_hub(SIGKILL);
  BOOST_TEST(hook("epilog").errors.contains("out of reach"));
  dir.write("sick/all", "x\n");
  restart_hub(SIGKILL);
  await("cn1", "suspect");
  BOOST_TEST(json("jobs cn1").items().at(0)["state"].text() == "failed");
  BOOST_TEST(hook("health").errors.contains("suspect: Plugin"));
}

BOOST_AUTO_TEST_CASE(simulated_checks_fail_hang_and_flap_and_agents_follow_the_power) {
  dir.write("checks.conf", "Memory: Admindown 1 1 1 100\nAlps: Admindown 1 1 1\n");
  discover("[health]\nchecks = 'checks.conf'\n");
  muster("agent enroll @all --out " + dir / "ids");
  sim("agents " + dir / "ids");
  await("@all", "Ready");
  sim("fail-check cn[1-2] memory");
  sim("hang-check cn3 Alps");
  const auto round = attempt("health run @all").output;
  BOOST_TEST(round.contains("cn[1-2]: Memory: a simulated fault\n"));
  BOOST_TEST(round.contains("cn3: Alps: no answer in 1 s\n"));
  sim("flap-check cn4 Alps");
  BOOST_TEST(attempt("health run cn4").output.contains("suspect"));
  sim("heal cn[2-3]");
  await("cn[2-8]", "up");
  muster("power reset cn1 -y");
  await("cn1", "up");
}

BOOST_AUTO_TEST_SUITE_END()
