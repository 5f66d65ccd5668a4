// What the real agent costs its node while nothing happens.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

#include "messages/codec.hpp"
#include "tools/bench/agent_hub.hpp"
#include "tools/bench/benchmarks.hpp"

namespace muster::bench {
namespace {

constexpr std::chrono::seconds heartbeat{5};

/// The sum of the numbers after these words in a file under /proc.
double total_in(const std::string& path, std::initializer_list<std::string_view> names) {
  std::ifstream file{path};
  if (!file)
    throw failure{"cannot read " + path};
  double total = 0;
  for (std::string word; file >> word;)
    if (double number = 0; std::ranges::count(names, word) > 0 && file >> number)
      total += number;
  return total;
}

/// How often its threads have gone to sleep.
double sleeps_of(int pid) {
  double total = 0;
  for (const auto& thread : std::filesystem::directory_iterator{fmt::format("/proc/{}/task", pid)})
    total += total_in(thread.path() / "status", {"voluntary_ctxt_switches:"});
  return total;
}

}  // namespace

std::vector<figure> idle(effort size) {
  agent_hub hub{1};
  const workspace files;
  const auto agent =
      must(child::start({{sibling("muster-agent"), "run", "--identity",
                          files.write("identity.json", to_json(to_value(hub.identities().at(0)))),
                          "--state", files / "state"}}));
  hub.await_agents();
  for (int round = 0; round < 20; ++round)
    hub.round();
  std::this_thread::sleep_for(std::chrono::seconds{1});
  const int beats = size == effort::full ? 6 : 1;
  const auto before = sleeps_of(agent->pid());
  std::this_thread::sleep_for(beats * heartbeat);
  const auto wakes = sleeps_of(agent->pid()) - before;
  const auto kib = total_in(fmt::format("/proc/{}/smaps_rollup", agent->pid()),
                            {"Private_Dirty:", "Private_Clean:"});
  return {{"An idle agent's private memory, after 20 rounds",
           "MB",
           {kib * 1024 / 1e6},
           "",
           {},
           {target::kind::under, 10}},
          {"Its wake-ups for each heartbeat, of its own thread and ZeroMQ's",
           "",
           {wakes / beats},
           "",
           {},
           {target::kind::at_most, 2}}};
}

}  // namespace muster::bench
