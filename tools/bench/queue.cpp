// What the remediation queue itself costs, with an action that does nothing.
#include <set>

#include "storage/store.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/room.hpp"

namespace muster::bench {
namespace {

constexpr std::size_t nodes_per_batch = 50;

struct cost {
  double seconds = 0;
  double commits = 0;
};

cost run_queue(std::size_t requests) {
  const workspace files;
  files.write("dumpd.conf",
              fmt::format("[nothing]\ncommand: :\nmax_cnames: {}\n", nodes_per_batch));
  daemon hub{files,
             "musterd",
             {"--data", files / "data", "--listen", "127.0.0.1:0", "--config",
              files.write("muster.toml", "[remediation]\nactions = \"dumpd.conf\"\n")},
             "data/client.json"};
  std::string plan = "xname\n";
  for (std::size_t index = 0; index < requests; ++index)
    plan += node_xname(index) + "\n";
  hub.call("PUT", "/plan?format=csv", plan);
  const auto is_busy = [&, last = -1.0]() mutable {
    hub.pause(std::chrono::milliseconds{500});
    const auto used = hub.processor_seconds();
    return used - std::exchange(last, used) > 0.05;
  };
  for (auto settling = is_busy; settling();)
    continue;
  const auto first = hub.call("GET", "/journal")["seq"].integer();
  const auto before = hub.processor_seconds();
  hub.call_for_text("POST", "/queue?actions=nothing&set=@all");
  const auto last_request = fmt::format("/queue/request?id={}", requests);
  for (const stopwatch watch; hub.call("GET", last_request)["status"] != "done";
       hub.pause(std::chrono::milliseconds{50}))
    if (watch.seconds() > 600)
      throw failure{"the queue has stalled"};
  cost found{hub.processor_seconds() - before};
  hub.stop();
  const auto stopped = must(storage::store::open(files / "data", storage::store::access::read));
  std::set<std::int64_t> commits;
  std::map<std::string, std::size_t> counts;
  stopped->latest().events_after(first, [&](std::string_view packed) {
    const auto event = must(decode<value>(packed));
    commits.insert(event["commit"].integer());
    ++counts[event["type"].text()];
    return true;
  });
  expect_count("requests that are done", counts["request.done"], requests);
  expect_count("batches", counts["batch.finished"], requests / nodes_per_batch);
  found.commits = static_cast<double>(commits.size());
  return found;
}

}  // namespace

std::vector<figure> queue(effort size) {
  const std::size_t few = size == effort::full ? 2000 : 500;
  const std::size_t batches = 10 * few / nodes_per_batch;
  std::vector<double> small;
  std::vector<double> large;
  double commits = 0;
  for (int round = 0; round < (size == effort::full ? 3 : 1); ++round) {
    small.push_back(run_queue(few).seconds);
    const auto many = run_queue(10 * few);
    large.push_back(many.seconds);
    commits = std::max(commits, many.commits);
  }
  return {{fmt::format("The hub's processor time for {} requests", 10 * few),
           "s",
           {median(large)},
           fmt::format("{} requests", few),
           {median(small)},
           {target::kind::times_at_most, 12}},
          {"Their commits, each of which is at most one sync",
           "",
           {commits},
           "their batches",
           {static_cast<double>(batches)},
           {target::kind::times_at_most, 3}}};
}

}  // namespace muster::bench
