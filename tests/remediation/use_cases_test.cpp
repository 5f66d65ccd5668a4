// Cray's four published use cases on nids 100 to 199, and crashes in the third.
#include <boost/test/unit_test.hpp>

#include "messages/nodeset.hpp"
#include "tests/remediation/virtual_queue.hpp"

using namespace muster;
using namespace muster::test;
using namespace std::chrono_literals;
using lines = std::vector<std::string>;

namespace {

const std::string cray_actions = R"(
[halt]
command: xtnmi --partition $partition $cname
max_cnames: unlimited
timeout: 60
[dump]
command: ldump $cname
[reboot]
command: xtbootsys --reboot $cname
max_cnames: 50
)";

const std::string with_shutdown = cray_actions + R"(pre: shutdown
[shutdown]
Command: xtcli shutdown $cname
max_cnames: 50
simultaneous: 1
accumulation_time: 1
timeout: 60
)";

struct machine : virtual_queue {
  machine(const std::string& actions, std::uint64_t max_dumps, const check_result& failure)
      : virtual_queue{199, actions} {
    times["reboot"] = 20s;
    configure({.remediate = true, .max_dumps = max_dumps, .suspect_mode = false});
    fail("n[100-199]", failure);
  }

  /// Those whose request begins with a halt, in order.
  lines dumped() const {
    lines names;
    store->latest().each<repair_request>([&](auto, const repair_request& one) {
      if (one.actions.front() == "halt")
        names.insert(names.begin(), store->latest().plan()->label_of(one.node));
    });
    return names;
  }

  /// The first 50 that are not dumped, and the rest.
  lines case_three() const {
    const auto one = dumped().at(0);
    const auto* first = one <= "n149" ? "n[100-150]" : "n[100-149]";
    const auto chunk = nodeset::parse(first + ("!" + one))->to_string();
    return {"reboot " + chunk, "halt " + one, "dump " + one,
            "reboot " + nodeset::parse("n[100-199]!" + chunk)->to_string()};
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(use_cases_test)

BOOST_AUTO_TEST_CASE(case_1_dumps_three_nodes_and_reboots_none) {
  machine site{cray_actions, 3, failure_of("Application", check_action::dump)};
  site.run("n[100-199]");
  site.finish();
  const auto three = site.dumped();
  BOOST_REQUIRE(three.size() == 3);
  BOOST_TEST(site.batches() == (lines{"halt " + fold(three), "dump " + three[0], "dump " + three[1],
                                      "dump " + three[2]}),
             boost::test_tools::per_element());
  BOOST_TEST(site.healths() == "n[1-99] up; n[100-199] admindown");
}

BOOST_AUTO_TEST_CASE(case_2_reboots_in_two_chunks) {
  machine site{cray_actions, 3, failure_of("Memory", check_action::reboot)};
  site.run("n[100-199]");
  BOOST_TEST(site.healths() == "n[1-99] up; n[100-199] unavail");
  site.pass(35s);
  BOOST_TEST(site.healths() == "n[1-149] up; n[150-199] unavail");
  site.finish();
  BOOST_TEST(site.batches() == (lines{"reboot n[100-149]", "reboot n[150-199]"}),
             boost::test_tools::per_element());
  BOOST_TEST(site.healths() == "n[1-199] up");
}

BOOST_AUTO_TEST_CASE(case_3_reboots_the_dumped_node_with_the_second_chunk) {
  for (const auto& actions : {cray_actions, std::string{}}) {
    machine site{actions, 1, failure_of("Alps", check_action::dump_reboot)};
    site.run("n[100-199]");
    site.finish();
    BOOST_TEST(site.batches() == site.case_three(), boost::test_tools::per_element());
    BOOST_TEST(site.healths() == "n[1-199] up");
    BOOST_TEST(site.outcomes() == "n[100-199] done");
  }
}

BOOST_AUTO_TEST_CASE(case_4_shuts_each_chunk_down_first) {
  machine site{with_shutdown, 3, failure_of("Memory", check_action::reboot)};
  site.run("n[100-199]");
  site.finish();
  BOOST_TEST(site.batches() == (lines{"shutdown n[100-149]", "shutdown n[150-199]",
                                      "reboot n[100-149]", "reboot n[150-199]"}),
             boost::test_tools::per_element());
  BOOST_TEST(site.healths() == "n[1-199] up");
}

BOOST_AUTO_TEST_CASE(a_crash_at_any_step_of_case_3_loses_no_request_and_resets_no_node_twice) {
  std::size_t crashes = 0;
  for (bool has_crashed = true; has_crashed;) {
    machine site{"", 1, failure_of("Alps", check_action::dump_reboot)};
    site.crash_after = ++crashes;
    site.run("n[100-199]");
    site.finish();
    has_crashed = site.commits >= crashes;
    BOOST_TEST_CONTEXT("after commit " << crashes) {
      BOOST_TEST(site.outcomes() == "n[100-199] done");
      BOOST_TEST(site.healths() == "n[1-199] up");
      BOOST_TEST(site.resets.size() == 100U);
      BOOST_TEST(std::ranges::all_of(site.resets, [](auto& one) { return one.second == 1; }));
      BOOST_TEST(site.count_events("dump.stored") == 1U);
    }
  }
  BOOST_TEST(crashes > 10U);
}

BOOST_AUTO_TEST_CASE(a_command_that_a_crash_has_cut_off_is_unknown_and_not_repeated) {
  virtual_queue site{8, cray_actions + "[flash]\ncommand: flash $cname\n"};
  site.times["flash"] = site.times["reboot"] = 20s;
  site.request("flash", "n1").value();
  site.request("reboot", "n2").value();
  site.pass(5s);
  site.restart();
  site.finish();
  BOOST_TEST(
      site.outcomes() ==
      "n1 failed (flash: the hub stopped while the command ran; it is not repeated); n2 done");
  BOOST_TEST(site.batches().size() == 2U);
  BOOST_TEST(site.runs[1] + site.runs[2] == 2);
}

BOOST_AUTO_TEST_SUITE_END()
