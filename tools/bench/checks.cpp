// The CPU time of 25 checks on this machine, in the mix of public nhc.conf files, against starting
// /bin/true ten times.
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "tools/agent/checks/checker.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/harness.hpp"

namespace muster::bench {
namespace {

constexpr int check_count = 25;
constexpr int starts = 10;

/// The limits are wide, so that any machine passes. Both services are the newest process, which is
/// the last that a search finds.
constexpr std::string_view typical_checks = R"(
* || export TIMEOUT=20
* || check_hw_cpuinfo $HW_SOCKETS $HW_CORES $HW_THREADS
* || check_hw_physmem 64MB 64TB 3%
* || check_hw_swap 0kB 64TB 3%
* || check_hw_physmem_free 1MB
* || check_hw_mem_free 1MB
* || check_hw_eth lo
* || check_fs_mount -f /
* || check_fs_mount -t proc -f /proc
* || check_fs_mount -t sysfs -f /sys
* || check_fs_mount_rw -f /dev
* || check_fs_mount_rw /dev/pts '/(none|devpts)/' devpts
* || check_fs_mount_rw -t tmpfs -f /dev/shm
* || check_fs_free / 1MB
* || check_fs_free /tmp 1MB
* || check_fs_ifree / 10
* || check_fs_used /dev/shm 100%
* || check_fs_iused /dev 100%
* || check_file_test -r -s /etc/passwd /etc/group
* || check_file_test -c -r -w /dev/null /dev/zero
* || check_file_stat -m 0666 -t 1 -T 3 /dev/null
* || check_file_contents /etc/passwd "/^root:.*:0:0:/"
* || check_ps_loadavg $((10000*$HW_CORES))
* || check_ps_service -u $OWNER -f -m 'sleep 86399' waiter
* || check_ps_service -f -d 86399 waiter
* || check_ps_service -u $OWNER sleep
)";

/// Of all threads, and of the children that have ended.
double cpu_ms() {
  double total = 0;
  for (const int who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage used{};
    ::getrusage(who, &used);
    for (const auto& time : {used.ru_utime, used.ru_stime})
      total += static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_usec) / 1e3;
  }
  return total;
}

/// In the cheapest way that there is.
void start(std::vector<const char*> words) {
  words.push_back(nullptr);
  int pid = 0;
  int status = -1;
  if (::posix_spawn(&pid, words[0], nullptr, nullptr, const_cast<char**>(words.data()), environ) ==
      0)
    while (::waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
  if (status != 0)
    throw failure{fmt::format("{} has failed", words[0])};
}

}  // namespace

std::vector<figure> checks(effort size) {
  const auto service = must(child::start({.arguments = {"sleep", "86399"}}));
  service->wait(std::chrono::milliseconds{200});
  const auto text = fmt::format("* || OWNER={}{}", ::geteuid(), typical_checks);
  const workspace files;
  const auto path = files.write("nhc.conf", text);
  const auto program = sibling("muster-agent");
  agent::checker checker{"n1", ""};
  must(checker.configure({{"nhc.conf", text}}));

  const std::vector<std::function<void()>> works{
      [&] {
        const auto results = checker.run({});
        expect_count("results", results.size(), check_count);
        for (const auto& one : results)
          if (one.outcome != check_verdict::passed)
            throw failure{fmt::format("{}: {}: {}", one.id, one.check, one.detail)};
      },
      [&] { start({program.c_str(), "check", "--config", path.c_str()}); },
      [] {
        for (int count = 0; count < starts; ++count)
          start({"/bin/true"});
      }};
  std::vector<std::vector<double>> samples(works.size());
  for (int round = 0; round < (size == effort::full ? 200 : 20); ++round)
    for (std::size_t index = 0; index < works.size(); ++index) {
      check_interrupt();
      const auto before = cpu_ms();
      works[index]();
      samples[index].push_back(cpu_ms() - before);
    }
  const auto measured = [&](std::string_view where, std::size_t index, target goal) {
    return figure{.work = fmt::format("CPU time of {} typical checks {}", check_count, where),
                  .unit = "ms",
                  .measured = {median(samples[index])},
                  .against = fmt::format("starting /bin/true {} times", starts),
                  .baseline = {median(samples.back())},
                  .goal = goal};
  };
  return {
      measured("in the agent", 0, {target::kind::times_at_most, 1}),
      measured("through muster-agent check, with its start", 1, {target::kind::times_at_most, 1})};
}

}  // namespace muster::bench
