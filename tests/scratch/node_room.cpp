#include "tests/scratch/node_room.hpp"

#include <sched.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"

namespace muster::test {
namespace {

namespace fs = std::filesystem;

/// The first process of a node reaps the daemons, and when it goes, the kernel ends them.
constexpr std::string_view node_script = R"(
hostname cn$1
mount -t tmpfs -o mode=755 node local
mount -t tmpfs -o mode=755 node disk
until ip link set eth0 up 2>/dev/null; do sleep 0.02; done
ip link set lo up
ip address add 192.0.2.1$1/24 dev eth0
touch up$1
sleep infinity &
wait
)";

constexpr std::string_view leftovers_script = R"(
grep -al 'gluste[r]\|beegf[s]-' /proc/[0-9]*/cmdline
grep -o " $PWD/\(local\|disk\)/[^ ]*" /proc/self/mounts
find local/state/scratch local/state/scratch-notes local/mounts -mindepth 1 -maxdepth 1
find disk -maxdepth 1 -name 'muster-*' -user root
)";

}  // namespace

bool can_run(const words& files) {
  bool possible = false;
  std::thread{[&] { possible = ::unshare(CLONE_NEWNET) == 0; }}.join();
  for (const auto& file : files)
    possible = possible && fs::exists(file);
  possible = possible && fs::exists("/usr/sbin/glusterfsd") && fs::exists("/dev/fuse");
  if (!possible)
    fmt::print(
        stderr,
        "SKIPPED: this test needs root, and the packages of `tools/install-packages test`\n");
  return possible;
}

node_room::node_room(int count, const std::string& hub_settings, const std::string& node_settings)
    : settings_{fmt::format("[agents]\nlisten = '192.0.2.1:7476'\nheartbeat = '500ms'\n"
                            "[health]\nchecks = 'checks.conf'\n[scratch]\nmounts = '{}'\n{}",
                            dir / "local/mounts", hub_settings)} {
  BOOST_REQUIRE(::unshare(CLONE_NEWNET) == 0);
  fs::permissions(dir.path(), fs::perms{0755});
  must(0,
       "ip link set lo up; ip link add br0 type bridge; ip link set br0 up;"
       "ip address add 192.0.2.1/24 dev br0; mkdir local disk programs; mkdir -m 1777 home");
  dir.write("checks.conf", "Application: Admindown 10 20 1\n");
  dir.write("node.sh", node_script);
  dir.write("leftovers.sh", leftovers_script);
  dir.write("agent.toml", fmt::format("[scratch]\ndirectory = '{0}/disk'\ngenders = '{0}/genders'\n"
                                      "programs = '{0}/programs'\n{1}",
                                      dir.path(), node_settings));
  dir.write("genders", "cn[1-3] compute,scratch\r\ncn4 compute,scratch=No # no disk\r\n");
  dir.write("slurm.conf", "");
  start_hub(settings_);
  muster("plan import " + dir.write("plan.toml", usual_plan));
  muster(fmt::format("agent enroll cn[1-{}] --out {}", count, dir / "ids"));
  for (int number = 1; number <= count; ++number) {
    add_node(number);
    start_agent(number);
  }
  await_agents();
}

node_room::~node_room() {
  for (auto& [number, node] : nodes_)
    node->signal(SIGKILL);
}

void node_room::add_node(int number) {
  const auto line = fmt::format(
      "exec unshare --net --uts --mount --pid --mount-proc --kill-child sh node.sh {}", number);
  const auto& node = nodes_[number] = spawn(command(0, line), fmt::format("node{}", number));
  wait_until("it has its namespace", [&] {
    return fs::read_symlink(fmt::format("/proc/{}/ns/net", node->pid())) !=
           fs::read_symlink("/proc/thread-self/ns/net");
  });
  must(0,
       fmt::format(
           "ip link add cn{0} type veth peer name eth0 netns {1}; ip link set cn{0} master br0 up",
           number, node->pid()));
  wait_until("it is up", [&] { return fs::exists(dir / fmt::format("up{}", number)); });
}

void node_room::restart_hub() {
  start_hub(settings_);
}

void node_room::start_agent(int number) {
  agents_[number] = spawn(
      command(number, fmt::format("echo $$ >local/agent.pid; exec muster-agent run --identity "
                                  "ids/cn{}.json --state local/state --config agent.toml",
                                  number)),
      fmt::format("agent{}", number));
}

void node_room::kill_agent(int number) {
  must(number, "kill -9 $(cat local/agent.pid)");
  BOOST_REQUIRE(agents_[number]->wait(std::chrono::minutes{1}).has_value());
}

void node_room::await_agents() {
  wait_until("all agents are there", [&] {
    const auto nodes = json(fmt::format("nodes cn[1-{}]", nodes_.size()));
    return std::ranges::all_of(nodes.items(), [](auto& one) { return one["state"] == "Ready"; });
  });
}

words node_room::command(int number, const std::string& line) const {
  words whole{"/bin/sh", "-c",
              fmt::format("cd {}; export SLURM_CONF=$PWD/slurm.conf "
                          "PATH=$MUSTER_BIN:/usr/sbin:/usr/bin; {}",
                          dir.path(), line)};
  if (number == 0)
    return whole;
  const auto pid = nodes_.at(number)->pid();
  whole.insert(whole.begin(),
               {"/usr/bin/nsenter", "--target", std::to_string(pid), "--net", "--uts", "--mount",
                fmt::format("--pid=/proc/{}/ns/pid_for_children", pid)});
  return whole;
}

std::string node_room::must(int number, const std::string& line) {
  const auto ran = on(number, "set -e; " + line);
  BOOST_REQUIRE_MESSAGE(ran.status == 0, line << ": " << ran.output << ran.errors);
  return std::string{trim(ran.output)};
}

std::string node_room::as(int uid, const std::string& line) {
  return fmt::format("setpriv --reuid {0} --regid {0} --clear-groups sh -ec '{1}'", uid, line);
}

std::string node_room::pid_of(const std::string& job, const std::string& daemon) {
  return fmt::format("$(sed -n '2s/ .*//p' local/state/scratch/{}@*/{}.pid)", job, daemon);
}

std::string node_room::leftovers() {
  std::string found;
  for (const auto& [number, node] : nodes_)
    found += on(number, "sh leftovers.sh").output;
  return found;
}

void node_room::await_clean() {
  wait_until("no scratch is listed", [&] { return json("scratch list").items().empty(); });
  wait_until("nothing is left", [&] { return leftovers().empty(); });
}

std::string node_room::state_of(const std::string& job) {
  const auto found = json("scratch list --all " + job);
  return found.items().empty() ? "" : found.items().front()["state"].text();
}

value node_room::await_event(const std::string& type) {
  value found;
  wait_until("there is an event " + type, [&] {
    for (const auto& event : events("--since 0"))
      if (found.is_null() && event["type"] == type)
        found = event;
    return !found.is_null();
  });
  return found;
}

std::string node_room::health_of(const std::string& set) {
  words states;
  for (const auto nodes = json("nodes " + set); const auto& one : nodes.items())
    states.push_back(one["health"].text());
  return join(states, " ");
}

}  // namespace muster::test
