// How often an incident names the true cause in synthetic scenarios, beside grouping by rack.
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/harness.hpp"
#include "tools/bench/scenarios/trial.hpp"

namespace muster::bench {

std::vector<figure> incident_causes(effort size) {
  // The rules were tuned on the seeds below 1,000, which a quick run sees, and 2,001 to 8,000.
  const bool is_full = size == effort::full;
  const workspace files;
  const auto [ours, racks] =
      must(scenarios::play(files / "data", is_full ? 1001 : 1, is_full ? 200 : 100));
  // 300 causes leave a chance error of more than a point.
  const auto more =
      must(scenarios::play(files / "more", is_full ? 10'001 : 101, is_full ? 1000 : 20));
  const auto percent = [](std::size_t part, std::size_t whole) {
    return reading{100 * static_cast<double>(part) / static_cast<double>(whole)};
  };
  const auto missed = [&](const auto& of) { return percent(of.causes - of.named, of.causes); };
  const auto flawed = [&](const auto& of) {
    return percent(of.scenarios - of.wholly_named, of.scenarios);
  };
  const auto pulled = [&](const auto& of) { return percent(of.lone_pulled_in, of.lone); };
  const auto* against = "grouping by rack";
  return {{fmt::format("Of {} true causes, those that no incident names", ours.causes),
           "%",
           missed(ours),
           against,
           missed(racks),
           {target::kind::at_most, 5}},
          {fmt::format("The same of {} further causes", more.muster.causes), "%",
           missed(more.muster), against, missed(more.by_rack)},
          {fmt::format("Of {} scenarios, those with such a cause", ours.scenarios), "%",
           flawed(ours), against, flawed(racks)},
          {fmt::format("Of {} lone failures, those pulled into an incident", ours.lone),
           "%",
           pulled(ours),
           against,
           pulled(racks),
           {target::kind::under, 2}},
          {"Incidents that name no true cause",
           "",
           {static_cast<double>(ours.false_incidents)},
           against,
           {static_cast<double>(racks.false_incidents)}}};
}

}  // namespace muster::bench
