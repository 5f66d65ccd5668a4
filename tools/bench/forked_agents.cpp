#include "tools/bench/forked_agents.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tools/bench/harness.hpp"
#include "tools/sim/agents.hpp"

namespace muster::bench {
namespace {

/// An agent's socket takes two descriptors, and 20,000 is a common limit.
constexpr std::size_t agents_per_process = 5000;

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
  crowd->boot(nodes);
  for (;;)
    ::pause();
}

}  // namespace muster::bench
