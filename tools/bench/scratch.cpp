// A scratch file system on real nodes in namespaces, beside a bare script that starts the same
// daemons, and the hub's part of the work on many simulated nodes.
#include <sched.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <thread>

#include "messages/codec.hpp"
#include "messages/nodeset.hpp"
#include "messages/scratch/recipe.hpp"
#include "runtime/process/command.hpp"
#include "tools/bench/agent_hub.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/forked_agents.hpp"

namespace muster::bench {
namespace {

using namespace std::chrono_literals;

/// The first process of a node: when it goes, the kernel ends all the others.
constexpr std::string_view node_script = R"(
until ip link set eth0 up 2>/dev/null; do sleep 0.05; done
ip link set lo up
ip address add "$2/24" dev eth0
mount -t tmpfs -o mode=755 node "$1/local"
"$3" run --identity "$1/$2.json" --state "$1/local/state" --config "$1/agent.toml" &
wait
)";

/// $1 is the workspace, $2 what to do, and the rest are ADDRESS=PID. It has one barrier each way,
/// as any correct script must, and no ssh.
constexpr std::string_view bare_script = R"script(
root=$1 what=$2; shift 2
here=$root/local/bare
everywhere() {
  pids=
  for node in $nodes; do
    nsenter -t "${node#*=}" -n -m --pid="/proc/${node#*=}/ns/pid_for_children" \
      env here="$here" files="$root/${node%=*}" sh -ec "$1" &
    pids="$pids $!"
  done
  for pid in $pids; do wait "$pid" || exit; done
}
nodes=$*
if [ "$what" = start ]; then
  everywhere 'mkdir -p $here/store $here/mount; mount -t tmpfs -o size=64m bare $here/store
    mkdir -p $here/store/brick/.glusterfs/indices
    setfattr -n trusted.glusterfs.volume-id -v 0x00000000000000018000000000007530 $here/store/brick
    glusterfsd -L WARNING -f $files-brick.vol -p $here/brick.pid -l $here/brick.log'
  everywhere 'glusterfs -L WARNING -f $files-client.vol -l $here/client.log $here/mount
    stat $here/mount/. >/dev/null; mountpoint -q $here/mount'
else
  everywhere 'umount $here/mount'
  everywhere 'read -r pid <$here/brick.pid; kill -9 $pid; umount -l $here/store; rm -r $here'
fi
)script";
constexpr std::uint16_t bare_port = 0x7530;

struct times {
  std::vector<double> start;
  std::vector<double> stop;
  std::vector<double> both;

  void take(const std::function<void()>& up, const std::function<void()>& down) {
    const stopwatch watch;
    up();
    start.push_back(1000 * watch.seconds());
    down();
    both.push_back(1000 * watch.seconds());
    stop.push_back(both.back() - start.back());
  }
};

void cycle(const agent_hub& hub, times& into) {
  const auto call = [&](const char* method, std::string_view path, std::string_view state) {
    const auto reply = hub.process().call(method, path);
    if (reply["state"].text() != state || !reply["owing"].is_null())
      throw failure{"the scratch has not come and gone cleanly: " + to_json(reply)};
  };
  into.take([&] { call("POST", "/scratch?job=1&set=@all&uid=65534&spec=ram%3D64M", "ready"); },
            [&] { call("DELETE", "/scratch?job=1", "gone"); });
}

class real_nodes {
 public:
  explicit real_nodes(std::size_t count)
      : hub_{count, fmt::format("[agents]\nlisten = '192.0.2.1:0'\n[scratch]\nmounts = '{}'\n",
                                files_ / "local/mounts")} {
    std::filesystem::create_directory(files_ / "local");
    files_.write("agent.toml", "");
    files_.write("node.sh", node_script);
    files_.write("bare.sh", bare_script);
    for (const auto& identity : hub_.identities())
      add_node(identity);
    write_volume_files();
    hub_.await_agents();
  }

  ~real_nodes() {
    for (const auto& node : nodes_)
      node->signal(SIGKILL);
  }

  const agent_hub& hub() const { return hub_; }

  void run_bare(const char* what) const {
    std::vector<std::string> words{"sh", files_ / "bare.sh", files_ / ".", what};
    for (std::size_t index = 0; index < nodes_.size(); ++index)
      words.push_back(fmt::format("{}={}", address_of(index), nodes_[index]->pid()));
    if (const auto ran = must(run_command(words, {})); ran.status != 0)
      throw failure{"the bare script has failed: " + ran.output};
  }

 private:
  static std::string address_of(std::size_t index) { return fmt::format("192.0.2.{}", 10 + index); }

  void add_node(const agent_identity& identity) {
    const auto address = address_of(nodes_.size());
    files_.write(address + ".json", to_json(to_value(identity)));
    const auto& node = nodes_.emplace_back(must(child::start(
        {.arguments = {"unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child", "sh",
                       files_ / "node.sh", files_ / ".", address, sibling("muster-agent")}})));
    while (std::filesystem::read_symlink(fmt::format("/proc/{}/ns/net", node->pid())) ==
           std::filesystem::read_symlink("/proc/thread-self/ns/net"))
      std::this_thread::sleep_for(5ms);
    output_of({"sh", "-ec",
               fmt::format("ip link add n{0} type veth peer name eth0 netns {0}; "
                           "ip link set n{0} master br0 up",
                           node->pid())});
  }

  /// The very graphs that Muster uses, and not within the script's time.
  void write_volume_files() const {
    std::vector<std::string> names;
    std::vector<std::string> addresses;
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      names.push_back(fmt::format("n{}", index));
      addresses.push_back(address_of(index));
    }
    const auto all = must(scratch::cast::of({.id = {"1", 1},
                                             .spec = "ram=64M",
                                             .mount = "/1",
                                             .nodes = muster::fold(names),
                                             .storage = muster::fold(names),
                                             .port = bare_port,
                                             .addresses = fold_addresses(addresses)}));
    for (const auto& name : names)
      for (const auto phase : scratch::glusterfs().phases())
        for (const auto& step : scratch::glusterfs().recipe(
                 phase, all, {name, "", files_ / "local/bare/store", "secret"}))
          if (const auto* file = std::get_if<scratch::write_file>(&step))
            files_.write(all.address_of(name) + "-" + file->path.substr(1), file->content);
  }

  workspace files_;
  agent_hub hub_;
  std::vector<std::unique_ptr<child>> nodes_;
};

/// On a thread of its own, since that gets a network of its own.
std::vector<figure> on_real_nodes(std::size_t count, int repeats) {
  if (::unshare(CLONE_NEWNET) != 0 || find_program("glusterfsd", "/usr/sbin:/sbin").empty()) {
    fmt::print(stderr, "SKIPPED: real nodes need root, and `tools/install-packages bench`\n");
    return {};
  }
  output_of({"sh", "-ec",
             "ip link set lo up; ip link add br0 type bridge; ip link set br0 up; "
             "ip address add 192.0.2.1/24 dev br0"});
  const real_nodes room{count};
  times ours;
  times bare;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    bare.take([&] { room.run_bare("start"); }, [&] { room.run_bare("stop"); });
    cycle(room.hub(), ours);
    check_interrupt();
  }
  const auto of = [&](const char* work, const auto& own, const auto& other) {
    return figure{fmt::format("{} scratch on {} real nodes", work, count),
                  "ms",
                  {median(own)},
                  "a bare script with the same daemons, in parallel",
                  {median(other)},
                  {target::kind::times_at_most, 1.5}};
  };
  return {of("Starting", ours.start, bare.start), of("Stopping", ours.stop, bare.stop)};
}

figure on_simulated_nodes(std::size_t few, std::size_t many, int repeats) {
  agent_hub small{few};
  agent_hub large{many};
  const forked_agents some{small.identities(), simulate};
  const forked_agents others{large.identities(), simulate};
  small.await_agents();
  large.await_agents();
  times of_small;
  times of_large;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    cycle(small, of_small);
    cycle(large, of_large);
  }
  return {fmt::format("Starting and stopping scratch on {} simulated nodes", many),
          "ms",
          {median(of_large.both)},
          fmt::format("the same on {}", few),
          {median(of_small.both)},
          {target::kind::times_at_most, 12}};
}

}  // namespace

std::vector<figure> scratch_times(effort size) {
  const bool is_quick = size == effort::quick;
  std::vector figures{is_quick ? on_simulated_nodes(50, 500, 5)
                               : on_simulated_nodes(200, 2000, 15)};
  for (const std::size_t count : is_quick ? std::vector{4} : std::vector{4, 16})
    std::ranges::copy(std::async(std::launch::async, on_real_nodes, count, is_quick ? 3 : 11).get(),
                      std::back_inserter(figures));
  return figures;
}

}  // namespace muster::bench
