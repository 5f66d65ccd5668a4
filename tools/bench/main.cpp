// muster-bench: runs the benchmarks that are named, or all, and says whether they meet their
// targets.
#include <algorithm>
#include <array>

#include <CLI/CLI.hpp>

#include "runtime/process/system.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/harness.hpp"

namespace muster::bench {
namespace {

struct benchmark {
  std::string_view name;
  std::vector<figure> (*run)(effort);
};

constexpr auto benchmarks =
    std::to_array<benchmark>({{"discover", discover}, {"rewalk", rewalk},
                              {"scale", scale},       {"soak", soak},
                              {"past", past},         {"incidents", incident_causes},
                              {"console", console},   {"fold", fold},
                              {"switches", switches}, {"fabric", sweeps},
                              {"boot", boot},         {"layouts", layout_updates},
                              {"checks", checks},     {"rounds", round_trips},
                              {"tree", tree},         {"offload", offload},
                              {"takeover", takeover}, {"idle", idle},
                              {"queue", queue},       {"scratch", scratch_times},
                              {"api", hsm_api}});

struct report {
  bool json = false;
  value rows = value::array{};
  bool all_met = true;

  void add(const benchmark& chosen, effort size) {
    say(fmt::format("{}\n", chosen.name));
    try {
      for (const auto& found : chosen.run(size)) {
        all_met = all_met && !found.is_missed();
        rows.push(to_row(found).set("benchmark", chosen.name));
        say(to_text(found));
      }
    } catch (const std::runtime_error& cause) {
      all_met = false;
      rows.push(value::object{{"benchmark", chosen.name}, {"met", false}, {"error", cause.what()}});
      fmt::print(stderr, "muster-bench: {}: {}\n", chosen.name, cause.what());
    }
  }

  void say(std::string_view text) const {
    if (!json)
      fmt::print("{}", text);
    std::fflush(stdout);
  }
};

int run(int count, char** arguments) {
  std::vector<std::string> known(benchmarks.size());
  std::ranges::transform(benchmarks, known.begin(), &benchmark::name);
  auto names = known;
  std::erase(names, "soak");
  bool quick = false;
  report results;
  CLI::App app{"Measures Muster beside its baselines, and fails if a target is missed.",
               "muster-bench"};
  app.set_version_flag("--version", MUSTER_VERSION);
  app.add_option("NAME", names, "The default is all but soak")->check(CLI::IsMember(known));
  app.add_flag("--quick", quick, "Take small sizes, whose ratios are rough");
  app.add_option_function<std::string>(
      "--url", compare_with_hsm,
      "For api: an empty HSM to measure beside Muster, with its token in MUSTER_HSM_TOKEN");
  app.add_flag("--json", results.json, "Print JSON");
  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& fault) {
    return app.exit(fault) == 0 ? 0 : 2;
  }

  prepare_for_sockets();
  defer_interrupts();
  for (const auto& name : names) {
    if (is_interrupted())
      return 1;
    results.add(*std::ranges::find(benchmarks, name, &benchmark::name),
                quick ? effort::quick : effort::full);
  }
  if (results.json)
    fmt::print("{}\n", to_json(results.rows, true));
  return results.all_met ? 0 : 1;
}

}  // namespace
}  // namespace muster::bench

int main(int count, char** arguments) {
  return muster::bench::run(count, arguments);
}
