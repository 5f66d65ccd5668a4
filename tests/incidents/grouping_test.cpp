#include <numeric>
#include <random>
#include <set>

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

BOOST_FIXTURE_TEST_CASE(a_cause_whose_failures_all_went_to_a_narrower_one_is_no_group, room) {
  known.candidates.clear();
  share({.kind = cause_kind::job, .name = "narrow"}, 0, 40);
  share({.kind = cause_kind::job, .name = "emptied"}, 0, 80);
  share({.kind = cause_kind::job, .name = "beside"}, 40, 100);
  fail(0, 40);
  fail(100, 40);
  BOOST_TEST(blamed() == "beside:40 narrow:40");
}

BOOST_AUTO_TEST_CASE(however_causes_overlap_each_group_has_enough_failures_of_its_own) {
  std::size_t groups = 0;
  for (unsigned seed = 1; seed <= 300; ++seed) {
    std::mt19937 dice{seed};
    const auto below = [&](node_id limit) { return static_cast<node_id>(dice() % limit); };
    room one;
    for (int job = 0; job < 12; ++job) {
      const auto first = below(256);
      one.share({.kind = cause_kind::job, .name = std::to_string(job)}, first, 4 + below(124));
    }
    for (node_id first = 0; first < 384; first += 16)
      if (below(3) == 0)
        one.fail(first, 16);
    std::set<node_id> seen;
    for (const auto& found : explain(one.failures, one.known)) {
      ++groups;
      BOOST_TEST(found.failures.size() >= min_failures, "seed " << seed);
      for (const auto& member : found.failures)
        BOOST_REQUIRE(seen.insert(member.node).second);
    }
  }
  BOOST_TEST(groups > 300U);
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
