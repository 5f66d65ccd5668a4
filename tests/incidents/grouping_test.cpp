#include <numeric>

#include <boost/test/unit_test.hpp>

#include "actors/incidents/rules/explanation.hpp"
#include "messages/text.hpp"
#include "tests/support/scratch_dir.hpp"
#include "tools/bench/scenarios/trial.hpp"

using namespace muster;
using namespace muster::incidents;

namespace {

/// 1,024 nodes in 16 racks, four to a row.
struct room {
  room() {
    for (node_id row = 0; row < 4; ++row)
      share({cause_kind::layout, "racking", "Row", fmt::format("row{}", row)}, row * 256, 256);
    for (node_id rack = 0; rack < 16; ++rack)
      share({cause_kind::layout, "racking", "Rack", fmt::format("rack{}", rack)}, rack * 64, 64);
  }

  void share(shared_cause cause, node_id first, node_id count) {
    auto& members =
        known.candidates.emplace_back(std::move(cause), std::vector<node_id>(count)).members;
    std::iota(members.begin(), members.end(), first);
  }

  void fail(node_id first, node_id count, node_id step = 1, symptom sign = symptom::checks) {
    for (node_id index = 0; index < count; ++index)
      failures.push_back({.node = first + index * step, .sign = sign});
  }

  std::string blamed() const {
    std::vector<std::string> names;
    for (const auto& one : explain(failures, known))
      names.push_back(fmt::format("{}:{}", one.cause.name, one.failures.size()));
    std::ranges::sort(names);
    return join(names, " ");
  }

  field known{.considered = 100, .population = 1024};
  std::vector<failure> failures;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(grouping_test)

BOOST_FIXTURE_TEST_CASE(scattered_failures_stay_apart_and_beside_an_incident_too, room) {
  fail(3, 9, 101);
  BOOST_TEST(blamed() == "");
  fail(960, 50);
  BOOST_TEST(blamed() == "rack15:50");
}

BOOST_FIXTURE_TEST_CASE(two_racks_are_not_their_row_until_the_row_fails, room) {
  fail(0, 120);
  BOOST_TEST(blamed() == "rack0:64 rack1:56");
  fail(128, 124);
  BOOST_TEST(blamed() == "row0:244");
}

BOOST_FIXTURE_TEST_CASE(a_few_nodes_of_a_rack_do_not_condemn_it, room) {
  fail(0, 8);
  BOOST_TEST(blamed() == "");
  share({.kind = cause_kind::job, .name = "17"}, 0, 10);
  BOOST_TEST(blamed() == "17:8");
  BOOST_TEST(!is_infrastructure(explain(failures, known).at(0)));
}

BOOST_FIXTURE_TEST_CASE(the_symptom_decides_between_causes_with_the_same_nodes, room) {
  share({cause_kind::layout, "power", "Feed", "feed"}, 0, 64);
  share({cause_kind::layout, "network", "Switch", "leaf"}, 0, 64);
  for (const auto& [sign, name] : {std::pair{symptom::dark, "feed:64"},
                                   {symptom::unreachable, "leaf:64"},
                                   {symptom::checks, "rack0:64"}}) {
    failures.clear();
    fail(0, 64, 1, sign);
    BOOST_TEST(blamed() == name);
    BOOST_TEST(explain(failures, known).at(0).alternatives.size() == 2U);
  }
}

BOOST_FIXTURE_TEST_CASE(what_all_nodes_have_explains_nothing, room) {
  share({cause_kind::firmware, "", "BIOS", "1.0"}, 0, 1024);
  fail(0, 512, 2);
  const auto groups = explain(failures, known);
  BOOST_REQUIRE(groups.size() == 1U);
  BOOST_TEST(to_string(groups[0].cause) == "the whole machine");
}

BOOST_FIXTURE_TEST_CASE(a_wider_cause_continues_the_incident_that_had_most_of_it, room) {
  fail(0, 250);
  for (auto& one : failures)
    one.incident = one.node < 20 ? 7 : one.node < 128 ? 8 : 0;
  BOOST_TEST(explain(failures, known).at(0).incident == 8U);
}

BOOST_AUTO_TEST_CASE(the_rules_name_the_causes_of_seeded_scenarios) {
  const test::scratch_dir dir;
  const auto played = scenarios::play(dir / "data", 1, 12);
  BOOST_REQUIRE_MESSAGE(played, (played ? "" : played.error().message));
  BOOST_TEST(played->muster.wholly_named >= 11U);
  BOOST_TEST(played->by_rack.wholly_named <= 6U);
  BOOST_TEST(played->muster.lone_pulled_in * 25 < played->muster.lone);
}

BOOST_AUTO_TEST_SUITE_END()
