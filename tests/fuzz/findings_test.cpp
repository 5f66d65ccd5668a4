// The fuzzer's seeds, and the inputs with which it has found faults.
#include <algorithm>

#include <boost/test/unit_test.hpp>

#include "tests/fuzz/targets/targets.hpp"

using namespace muster;

BOOST_AUTO_TEST_SUITE(findings_test)

BOOST_AUTO_TEST_CASE(every_seed_is_taken_so_that_the_fuzzer_starts_deep_inside) {
  for (const auto& target : fuzz::all_targets())
    for (const auto& seed : target.seeds())
      BOOST_TEST(target.run(seed), target.name << " refuses " << seed.substr(0, 200));
}

BOOST_AUTO_TEST_SUITE_END()
