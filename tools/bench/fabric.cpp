// A heavy sweep against ibnetdiscover and ibqueryerrors, and the check of a dump against a scan,
// all on ibsim. MUSTER_BENCH_DUMP may name a real dump to take in place of the generated one.
#include <algorithm>
#include <cstdlib>
#include <functional>

#include "config/fabric/files.hpp"
#include "runtime/process/command.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/daemon.hpp"
#include "tools/sim/fabric/ibsim.hpp"
#include "tools/sim/fabric/shapes.hpp"

namespace muster::bench {
namespace {

constexpr int rounds = 5;

double median_seconds(const std::function<void()>& work) {
  std::vector<double> seconds;
  for (int round = 0; round < rounds; ++round) {
    check_interrupt();
    const stopwatch watch;
    work();
    seconds.push_back(watch.seconds());
  }
  return median(seconds);
}

/// Status 1 is for findings.
std::string output_with_findings(const std::vector<std::string>& arguments) {
  const auto ended =
      must(run_command(arguments, {.max_output = fabric::max_file_bytes, .drops_errors = true}));
  if (ended.status > 1)
    throw failure{fmt::format("{} ended with status {}", join(arguments, " "), ended.status)};
  return ended.output;
}

figure heavy_sweep(effort size) {
  const workspace files;
  const sim::fabric_design design{size == effort::full ? "fat-tree:64x32" : "fat-tree:16x8",
                                  size == effort::full ? 32U : 16U};
  const auto net = must(sim::make_fabric(design));
  const auto hosts = std::ranges::count_if(net.devices, &fabric::device::is_host);
  const auto running = must(sim::running_fabric::start(files / "fabric", net, {"ftree", 1}));
  const auto run = files / "fabric/run";
  const auto theirs = median_seconds([&] {
    output_with_findings({run, "ibnetdiscover"});
    if (!output_with_findings({run, "ibqueryerrors"})
             .contains(fmt::format("{} nodes checked", net.devices.size())))
      throw failure{"ibqueryerrors has not checked the whole fabric"};
  });
  daemon hub{files,
             "musterd",
             {"--data", files / "data", "--listen", "127.0.0.1:0", "--config",
              files.write("muster.toml",
                          fmt::format("[fabric]\ninterval = '1h'\nwrapper = ['{}']\n", run))},
             "data/client.json"};
  hub.call("POST", "/fabric/sweep", "{}");
  const auto ours = median_seconds([&] { hub.call("POST", "/fabric/sweep", "{}"); });
  expect_count("adapters", hub.call("GET", "/fabric")["counts"]["channel_adapters"].integer(),
               hosts);
  must(sim::tell_simulator(
      files / "fabric", fmt::format("PerformanceSet \"{}\"[1] PortCounters.SymbolErrorCounter=500",
                                    sim::simulator_id(net.devices.front()))));
  hub.call("POST", "/fabric/sweep", "{}");
  if (hub.call("GET", "/fabric/findings").items().at(0)["kind"].text() != "errors")
    throw failure{"the sweep has not read the counters"};
  hub.stop();
  return {.work = fmt::format("Sweep {} hosts, with counters, routes and checks", hosts),
          .unit = "s",
          .measured = {ours},
          .against = "ibnetdiscover and ibqueryerrors",
          .baseline = {theirs},
          .goal = {target::kind::times_at_most, 1}};
}

figure dump_check(effort size) {
  const workspace files;
  const char* const given = std::getenv("MUSTER_BENCH_DUMP");
  const auto net =
      given != nullptr
          ? must(fabric::read_dump(must(fabric::read_capture(given)), given))
          : must(sim::make_fabric(
                {size == effort::full ? "fat-tree:12x18x18" : "fat-tree:8x12x12", 20}));
  const auto running = must(sim::running_fabric::start(files / "fabric", net, {.count = 0}));
  std::string scanned;
  const auto theirs = median_seconds(
      [&] { scanned = output_with_findings({files / "fabric/run", "ibnetdiscover"}); });
  const auto dump = given != nullptr ? std::string{given} : files.write("dump", scanned);
  const auto ours = median_seconds([&] {
    if (!must(parse_json(output_with_findings(
                  {sibling("muster"), "fabric", "check", "--json", "--from", dump})))
             .is_array())
      throw failure{"the dump has not been checked"};
  });
  expect_count("scanned devices", must(fabric::read_dump(scanned, "the scan")).devices.size(),
               net.devices.size());
  return {.work = fmt::format("Read and check a dump of {} devices", net.devices.size()),
          .unit = "s",
          .measured = {ours},
          .against = "ibnetdiscover of it in ibsim",
          .baseline = {theirs},
          .goal = {target::kind::times_faster, 5}};
}

}  // namespace

std::vector<figure> sweeps(effort size) {
  return {heavy_sweep(size), dump_check(size)};
}

}  // namespace muster::bench
