#include "tools/bench/forked_agents.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>
#include <utility>

#include "tools/bench/harness.hpp"
#include "tools/sim/agents.hpp"

namespace muster::bench {
namespace {

/// An agent's socket takes two descriptors, and 20,000 is a common limit.
constexpr std::size_t agents_per_process = 5000;
/// All at once, their handshakes would take the shared cores longer than an agent waits.
constexpr std::ptrdiff_t agents_per_wave = 50;
constexpr std::chrono::milliseconds wave_interval{250};

}  // namespace

forked_agents::forked_agents(const identities& all, void (*run)(identities)) {
  for (auto next = all.begin(); next != all.end();) {
    const auto end = next + std::min<std::ptrdiff_t>(all.end() - next, agents_per_process);
    const auto pid = ::fork();
    if (pid == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      run({next, end});
    }
    if (pid < 0)
      throw failure{"cannot start a process"};
    pids_.push_back(pid);
    next = end;
  }
}

forked_agents::~forked_agents() {
  for (const auto pid : pids_) {
    ::kill(pid, SIGKILL);
    ::waitpid(pid, nullptr, 0);
  }
}

void simulate(identities some) {
  std::vector<std::string> nodes;
  nodes.reserve(some.size());
  for (const auto& one : some)
    nodes.push_back(one.node);
  const auto crowd = sim::agent_crowd::start();
  crowd->add(std::move(some));
  for (auto next = nodes.begin(); next != nodes.end(); std::this_thread::sleep_for(wave_interval)) {
    const auto first = std::exchange(next, next + std::min(nodes.end() - next, agents_per_wave));
    crowd->boot({first, next});
  }
  for (;;)
    ::pause();
}

}  // namespace muster::bench
