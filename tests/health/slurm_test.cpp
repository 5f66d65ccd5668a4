// Real Slurm and real agents. Each node has its own network, host name and process namespaces.
#include <sched.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "tests/health/agent_room.hpp"

using namespace muster;
using namespace muster::test;
namespace fs = std::filesystem;

namespace {

constexpr std::string_view slurm_conf = R"(
ClusterName=lab
SlurmctldHost=ctl(192.0.2.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={0}/munge.sock
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool-%n
SlurmctldPidFile={0}/ctld.pid
SlurmdPidFile={0}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/linear
MessageTimeout=3
SlurmdParameters=config_overrides
Prolog={0}/hooks/prolog
Epilog={0}/hooks/epilog
PrologFlags=Alloc
HealthCheckProgram={0}/hooks/health
HealthCheckInterval=5
NodeName=cn[1-3] NodeAddr=192.0.2.[11-13] CPUs=1
PartitionName=p Nodes=ALL Default=YES State=UP
)";

/// The first process of a node: when it goes, the kernel ends all the others.
constexpr std::string_view node_script = R"(
hostname cn$1
until ip link set eth0 up 2>/dev/null; do sleep 0.05; done
ip link set lo up
ip address add 192.0.2.1$1/24 dev eth0
"$MUSTER_BIN/muster-agent" run --identity $2/ids/cn$1.json --state $2/cn$1 &
slurmd -D -N cn$1 &
wait
)";

bool can_run() {
  bool possible = false;
  std::thread{[&] { possible = ::unshare(CLONE_NEWNET) == 0; }}.join();
  for (const auto* file :
       {"/usr/sbin/slurmctld", "/usr/sbin/slurmd", "/usr/sbin/munged", "/usr/bin/srun"})
    possible = possible && fs::exists(file);
  if (!possible)
    fmt::print(
        stderr,
        "SKIPPED: this test needs root, and the packages of `tools/install-packages test`\n");
  return possible;
}

struct slurm_room : agent_room {
  slurm_room() {
    BOOST_REQUIRE(::unshare(CLONE_NEWNET) == 0);
    // munged wants everybody to be able to reach its socket.
    fs::permissions(dir.path(), fs::perms::group_exec | fs::perms::others_exec,
                    fs::perm_options::add);
    shell(
        "ip link set lo up; ip link add br0 type bridge; ip link set br0 up;"
        "ip address add 192.0.2.1/24 dev br0; mkdir state; mungekey -c -k munge.key");
    fs::copy(source_path("tools/slurm"), dir / "hooks",
             fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    dir.write("hooks/muster.env",
              fmt::format("MUSTER_AGENT={}/muster-agent\nMUSTER_STATE={}/$SLURMD_NODENAME\n",
                          std::getenv("MUSTER_BIN"), dir.path()));
    dir.write("slurm.conf", fmt::format(fmt::runtime(slurm_conf), dir.path()));
    dir.write("checks.conf", "runtests: always\nApplication: Admindown 10 20 1\n");
    start_hub(settings);
    muster("plan import " + dir.write("plan.toml", usual_plan));
    muster("agent enroll cn[1-3] --out " + dir / "ids");
    munge = background(
        "munged -F --key-file munge.key --socket $PWD/munge.sock --pid-file $PWD/munge.pid "
        "--seed-file $PWD/munge.seed",
        "munged");
    wait_until("munged is ready", [&] { return fs::exists(dir / "munge.sock"); });
    start_controller();
    for (int number = 1; number <= 3; ++number)
      start_node(number);
    await("cn[1-3]", "Ready");
    await_slurm("cn1 idle none, cn2 idle none, cn3 idle none");
  }

  ~slurm_room() {
    for (auto& [name, node] : agents)
      node->signal(SIGKILL);
  }

  words command(const std::string& line) const {
    return {"/bin/sh", "-c",
            fmt::format("cd {}; export SLURM_CONF=$PWD/slurm.conf PATH=/usr/sbin:/usr/bin; {}",
                        dir.path(), line)};
  }

  std::string shell(const std::string& line) {
    const auto ran = run(command("set -e; " + line));
    BOOST_REQUIRE_MESSAGE(ran.status == 0, line << ": " << ran.errors);
    return ran.output;
  }

  std::unique_ptr<child> background(const std::string& line, const std::string& name) {
    return spawn(command("exec " + line), name);
  }

  void start_controller() {
    controller = background("unshare --uts sh -c 'hostname ctl; exec slurmctld -D'", "slurmctld");
  }

  void start_node(int number) {
    const auto name = fmt::format("cn{}", number);
    auto& node = agents[name] =
        background(fmt::format("unshare --net --uts --pid --mount-proc --kill-child sh {} {} $PWD",
                               dir.write("node.sh", node_script), number),
                   name);
    wait_until("it has its namespace", [&] {
      return fs::read_symlink(fmt::format("/proc/{}/ns/net", node->pid())) !=
             fs::read_symlink("/proc/thread-self/ns/net");
    });
    shell(fmt::format(
        "ip link add {0} type veth peer name eth0 netns {1}; ip link set {0} master br0 up", name,
        node->pid()));
  }

  std::string slurm_nodes() {
    std::string listed{trim(run(command("sinfo -h -N -o '%N %T %E,'")).output)};
    std::ranges::replace(listed, '\n', ' ');
    return listed.substr(0, listed.size() - 1);
  }

  void await_slurm(const std::string& wanted) {
    wait_until("Slurm has " + wanted, [&] { return slurm_nodes() == wanted; });
  }

  const std::string settings = R"(
[agents]
listen = "192.0.2.1:7476"
[health]
checks = "checks.conf"
[slurm]
enabled = true
conf = "slurm.conf"
interval = "1s"
)";
  std::unique_ptr<child> munge;
  std::unique_ptr<child> controller;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(slurm_test)

BOOST_AUTO_TEST_CASE(a_leftover_process_drains_a_node_until_it_ends_and_a_persons_drain_stays) {
  if (!can_run())
    return;
  slurm_room room;
  const std::string by_hand = "cn3 drained new cable";
  room.shell("scontrol update NodeName=cn3 State=DRAIN Reason='new cable'");

  // A job leaves a process behind, and the next one, which is waiting already, never gets there.
  room.dir.write(
      "leak",
      "#!/bin/sh\nuntil [ -e go ]; do sleep 0.05; done\n"
      "setsid -f sh -c 'until [ -e end ]; do sleep 0.05; done' >/dev/null 2>&1 </dev/null\n");
  room.shell("sbatch -w cn1 leak; sbatch -w cn1 --wrap 'touch second'");
  wait_until("the job runs", [&] { return !room.json("jobs --running").items().empty(); });
  BOOST_TEST(room.attempt("power off cn1 --dry-run").output.contains("runs job 1"));
  room.dir.write("go", "");
  room.await_slurm("cn1 drained Muster: suspect: Application, cn2 idle none, " + by_hand);
  BOOST_TEST(room.node("cn1")["health"].text() == "suspect");
  BOOST_TEST(!fs::exists(room.dir / "second"));

  // The process ends while the hub is down, and a whole job runs.
  room.muster("health down cn3 --reason mine");
  room.stop_hub(SIGKILL);
  room.dir.write("end", "");
  room.shell("srun -w cn2 true");
  room.start_hub(room.settings);
  wait_until("the second job has run", [&] { return fs::exists(room.dir / "second"); });
  room.await_slurm("cn1 idle none, cn2 idle none, " + by_hand);
  wait_until("all jobs are over", [&] { return room.json("jobs --running").items().empty(); });
  BOOST_TEST(room.json("jobs").items().size() == 3U);

  // Holds change while Slurm is down.
  room.controller->signal(SIGTERM);
  BOOST_REQUIRE(room.controller->wait(std::chrono::minutes{1}).has_value());
  room.muster("health up cn3");
  room.muster("health down cn[1-2] --reason firmware");
  wait_until("the hub has noticed",
             [&] { return room.attempt("health status").errors.contains("not in step"); });
  room.start_controller();
  const std::string held = " drained Muster: admindown: firmware (local), ";
  room.await_slurm("cn1" + held + "cn2" + held + by_hand);
  room.muster("health up cn[1-3]");
  room.await_slurm("cn1 idle none, cn2 idle none, " + by_hand);
}

BOOST_AUTO_TEST_SUITE_END()
