// MUSTER_SEEDS=FIRST-LAST runs other seeds than the quick set. A single seed prints all that
// happens.
#include <cstdlib>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "tests/faults/simulation.hpp"

using namespace muster;

BOOST_AUTO_TEST_SUITE(seeds_test)

BOOST_AUTO_TEST_CASE(every_promise_holds_under_faults) {
  const char* asked = std::getenv("MUSTER_SEEDS");
  const auto range = split(asked == nullptr ? "1-100" : asked, '-');
  const auto first = parse_unsigned(range.front()).value();
  const auto last = parse_unsigned(range.back()).value();
  std::map<std::string, std::uint64_t> tally;
  for (auto seed = first; seed <= last; ++seed) {
    const auto report = faults::simulate(seed, first == last);
    BOOST_TEST(report.violation.empty(), "seed " << seed << ": " << report.violation);
    for (const auto& [what, count] : report.tally)
      tally[what] += count;
  }
  for (const auto& [what, count] : tally)
    BOOST_TEST_MESSAGE(count << " " << what);
  if (asked == nullptr)
    for (const char* what : {"batches",
                             "clock steps",
                             "commands",
                             "conflicts",
                             "crashes",
                             "lost links",
                             "mishaps",
                             "mounts",
                             "signals",
                             "switch readings",
                             "removals",
                             "servers placed",
                             "hints",
                             "strangers listed",
                             "heavy sweeps",
                             "light sweeps",
                             "fabric holds",
                             "layout updates",
                             "power samples",
                             "layout rebuilds",
                             "boot changes",
                             "boot scripts",
                             "lost workers",
                             "calls through workers",
                             "hosted controller actors",
                             "hosted switch actors",
                             "standbys struck off",
                             "checkpoints",
                             "takeovers"})
      BOOST_TEST(tally[what] >= 20U, "there were only " << tally[what] << " " << what);
}

BOOST_AUTO_TEST_CASE(a_seed_replays_exactly) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    const auto report = faults::simulate(seed);
    const auto again = faults::simulate(seed);
    BOOST_TEST(report.digest == again.digest);
    BOOST_TEST((report.tally == again.tally));
    BOOST_TEST(report.digest != faults::simulate(seed + 100).digest);
  }
}

BOOST_AUTO_TEST_SUITE_END()
