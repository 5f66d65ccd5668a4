#include <csignal>

#include <boost/test/unit_test.hpp>

#include "tests/incidents/sick_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

struct fixture : sick_room {
  fixture() { start(); }

  void fall_sick(const std::string& set, const std::string& check = "Alps") {
    sim("fail-check " + set + " " + check);
    attempt("health run " + set);
  }

  std::size_t resets_of(const std::string& name) {
    return parse_json(sim("stats")).value()["resets"][node(name)["xname"].text()].members().size();
  }

  value await_incident() {
    wait_until("an incident is open", [&] {
      const auto open = json("incidents").items();
      return open.size() == 1 && open[0]["failed"] == 8;
    });
    return json("incidents").items().at(0);
  }
};

bool has_in_order(const std::string& text, const words& phrases) {
  std::size_t at = 0;
  for (const auto& phrase : phrases)
    at = text.find(phrase, at);
  return at != text.npos;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(explaining_test)

BOOST_FIXTURE_TEST_CASE(why_tells_the_check_the_action_who_asked_and_what_comes_next, fixture) {
  muster("queue pause");
  // In one commit with another node, whose events must stay out of the story.
  fall_sick("cn[1,20]");
  auto text = await_why("cn20", "the queue is paused");
  BOOST_TEST(
      has_in_order(text, {"cn20 is Ready and unavail", "The check Alps failed",
                          "The checks asked for reboot, as request 2", "muster queue resume"}),
      text);
  BOOST_TEST(!text.contains("request 1"), text);
  const auto sick = std::to_string(events().size());

  muster("queue resume");
  await_ready();
  text = await_why("cn20", "Request 2 was done");
  BOOST_TEST(has_in_order(text, {"Alps failed", "began the action reboot", "It booted",
                                 "returned to service"}),
             text);
  BOOST_TEST(muster("why cn20 --at seq:" + sick).contains("the queue is paused"));

  muster("health down cn3 --reason leak");
  muster("power off cn3 --yes --reason plumber");
  text = muster("why cn3");
  BOOST_TEST(has_in_order(text, {"cn3 is Off and admindown: leak", "local made it admindown",
                                 "local asked for power off", "plumber",
                                 "health up cn3 --owner local", "power on cn3"}),
             text);
  BOOST_TEST(json("why cn[1-2]").items().size() == 2U);
  BOOST_TEST(attempt("why x1000c0b0").status == 2);
  BOOST_TEST(attempt("why nobody").errors.contains("not in the plan"));
}

BOOST_FIXTURE_TEST_CASE(a_feed_suspends_its_reboots_over_a_crash_until_a_person_closes_it,
                        fixture) {
  fall_sick("cn[9-16,30]");
  const auto incident = await_incident();
  BOOST_TEST(incident["cause"]["name"].text() == "feed2");
  BOOST_TEST(incident["nodes"].text() == "cn[9-16]");
  await_why("cn30", "was done");
  restart_hub(SIGKILL);
  muster("incidents ack 1 --reason looking");
  BOOST_TEST(await_why("cn9", "waits for incident 1").contains("incidents close 1"));
  muster("request reboot cn10 --yes");
  await_why("cn10", "was done");
  BOOST_TEST(resets_of("cn9") == 0U);
  BOOST_TEST(muster("status").contains("Feed feed2 (power)"));

  BOOST_TEST(json("incidents close 1 --reason mended")["status"].text() == "closed");
  await_ready();
  BOOST_TEST(resets_of("cn9") == 1U);
  BOOST_TEST(json("incidents --all").items().size() == 1U);
  BOOST_TEST(attempt("incidents close 1").errors.contains("closed already"));
}

BOOST_FIXTURE_TEST_CASE(a_dark_feed_is_an_incident_and_a_power_off_by_a_person_is_none, fixture) {
  muster("power off cn[1-8] --force --yes");
  sim("kill-agent cn[25-32]");
  sim("power cn[25-32] off");
  const auto incident = await_incident();
  BOOST_TEST(incident["cause"]["name"].text() == "feed4");
  wait_until("all are silent", [&] {
    return std::ranges::none_of(json("agent list cn[1-8,25-32]").items(),
                                [](const value& one) { return one["state"] == "Ready"; }) &&
           json("status")["failing"].integer() >= 8;
  });
  sim("power cn[25-32] on");
  wait_until("it has ended", [&] { return json("incidents").items().empty(); });
  BOOST_TEST(json("incidents show " + to_json(incident["id"]))["status"].text() == "recovered");
  BOOST_TEST(!muster("history cn1").contains("failure.began"));
}

BOOST_FIXTURE_TEST_CASE(failures_that_follow_a_dimm_make_it_the_suspect, fixture) {
  const auto serial = serial_at("x1000c0s0b0n0d3");
  for (int round = 1; round <= 3; ++round) {
    fall_sick("cn1");
    await_why("cn1", fmt::format("Request {} was done", round));
    await_ready();
  }
  sim("move x1000c0s0b0n0d3 x1000c0s4b0n0d12");
  wait_until("it has moved", [&] { return where(serial) == "x1000c0s4b0n0d12"; });
  fall_sick("cn17", "Memory");
  wait_until("it is a suspect", [&] { return json("parts --suspects").items().size() == 2; });
  const auto suspects = json("parts --suspects");
  BOOST_TEST(suspects.items()[0]["serial"].text() == serial);
  BOOST_TEST(suspects.items()[0]["failures"].integer() == 4);
  BOOST_TEST(suspects.items()[1]["repairs"].integer() == 3);
  BOOST_TEST(muster("parts --suspects").contains("cn1 -> cn17"));
}

BOOST_AUTO_TEST_SUITE_END()
