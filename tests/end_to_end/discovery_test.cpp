#include <algorithm>
#include <csignal>
#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "messages/time.hpp"
#include "storage/store.hpp"
#include "tests/end_to_end/real_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

const std::string python = "/usr/bin/python3";

boost::test_tools::assertion_result has_python_zmq(boost::unit_test::test_unit_id /*test*/) {
  const bool found = child::start({{python, "-c", "import zmq, msgpack"}})
                         .value()
                         ->wait(std::chrono::minutes{1}) == 0;
  if (!found)
    fmt::print(stderr, "SKIPPED: this test needs python3-zmq and python3-msgpack\n");
  return found;
}

std::string at_this_time() {
  return "--at " + to_string(storage::wall_clock());
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(discovery_test, real_room)

BOOST_AUTO_TEST_CASE(past_and_present_survive_a_crash_and_subscribers_see_each_event_once,
                     *boost::unit_test::precondition(has_python_zmq)) {
  discover();
  const auto subscriber =
      spawn({python, source_path("tools/subscriber.py"), "--since", "0"}, "subscriber");
  const auto follower =
      spawn({"muster", "events", "--json", "--since", "0", "--follow"}, "follower");
  BOOST_TEST(muster("nodes") ==
             "NODES    COUNT  STATE  FLAG  ROLE     CONTROLLER  HEALTH\n"
             "cn[1-8]  8      On     OK    Compute  reachable   up\n");
  BOOST_TEST(json("parts cn1").items().size() == 20U);
  const auto dimm = serial_at("x1000c0s0b0n0d3");
  const auto old_board = node("cn5")["serial"].text();
  const auto at_first = at_this_time();

  // Neither change needs a command: the controllers send an event and an announcement.
  sim("move x1000c0s0b0n0d3 x1000c0s1b0n0d12");
  wait_until("the DIMM has moved", [&] { return where(dimm) == "x1000c0s1b0n0d12"; });
  const auto after_move = at_this_time();
  wait_until("the subscriber is there",
             [&] { return !content_of(dir / "subscriber.out").empty(); });
  subscriber->signal(SIGSTOP);
  sim("swap x1000c0s2");
  wait_until("the blade is replaced", [&] { return where(old_board).empty(); });

  const auto before_crash = events();
  stop_hub(SIGKILL);
  subscriber->signal(SIGCONT);
  sim("power cn8 off");
  start_hub();
  wait_until("the hub has caught up", [&] { return node("cn8")["state"] == "Off"; });
  muster("rescan");

  BOOST_TEST(where(dimm, at_first) == "x1000c0s0b0n0d3");
  BOOST_TEST(where(dimm, after_move) == "x1000c0s1b0n0d12");
  BOOST_TEST(json("history " + dimm).items().back()["data"]["from"].text() == "x1000c0s0b0n0d3");
  BOOST_TEST(node("cn5 " + after_move)["serial"].text() == old_board);
  BOOST_TEST(node("@blue&nid000005")["serial"].text() != old_board);
  BOOST_TEST(node("cn8 " + after_move)["state"].text() == "On");
  BOOST_TEST(muster("diff " + at_first.substr(5) + " " + after_move.substr(5)) ==
             "LOCATION          NAME  WHAT  CHANGE  DETAILS\n"
             "x1000c0s1b0n0d12  cn3   part  moved   dimm " +
                 dimm + " from x1000c0s0b0n0d3\n");
  BOOST_TEST(json("parts --outliers cn1").items().at(0)["value"].text() == "11");

  const auto journal = events();
  BOOST_CHECK(std::equal(before_crash.begin(), before_crash.end(), journal.begin()));
  for (const std::string name : {"subscriber", "follower"}) {
    const auto seen = [&] { return json_lines(content_of(dir / (name + ".out"))); };
    wait_until("the " + name + " has them all", [&] { return seen().size() >= journal.size(); });
    BOOST_CHECK_MESSAGE(seen() == journal, name << " saw each event once");
  }

  const words queries{"nodes",      "show cn5", "parts " + at_first, "history " + dimm,
                      "diff seq:5", "events",   "plan export"};
  words answers;
  for (const auto& query : queries)
    answers.push_back(muster(query));
  BOOST_TEST(stop_hub(SIGTERM) == 0);
  std::filesystem::copy(dir / "hub/store", dir / "copy");
  for (std::size_t index = 0; index < queries.size(); ++index)
    BOOST_TEST(muster(queries[index] + " --store " + dir / "copy") == answers[index]);
}

BOOST_AUTO_TEST_CASE(a_search_at_start_finds_hardware_that_was_there_first) {
  start_sim();
  const auto responder = parse_json(content_of(dir / "sim/sim.json")).value()["ssdp"].text();
  start_hub("[discovery]\nsearch = ['" + responder + "']");
  wait_until("all are unexpected",
             [&] { return json("discovery")["unexpected"].items().size() == 5; });
  muster("plan import " + dir / "plan.toml");
  wait_until("it lacks a login", [&] { return node("cn1")["controller_status"] == "refused"; });
  BOOST_TEST(muster("show cn1").contains("no credentials apply"));
  BOOST_TEST(
      run({"muster", "credentials", "set", "x1000", "--user", "root"}, {}, "Factory-Secret\n")
          .status == 0);
  wait_until("all are on", [&] { return json("nodes @on").items().size() == 8; });
  wait_until("none is unexpected", [&] { return json("discovery")["unexpected"].items().empty(); });
}

BOOST_AUTO_TEST_CASE(a_silent_blade_stays_and_a_pulled_one_goes) {
  discover("[redfish]\nconnect_timeout = '1s'\nrequest_timeout = '1s'");
  sim("silence x1000c0s0");
  sim("pull x1000c0s1");
  wait_until("the slot is empty", [&] { return json("nodes @empty").items().size() == 2; });
  const auto rescanned = attempt("rescan");
  BOOST_TEST(rescanned.status == 1);
  BOOST_TEST(muster("nodes") ==
             "NODES    COUNT  STATE  FLAG     ROLE     CONTROLLER   HEALTH\n"
             "cn[1-2]  2      On     Warning  Compute  unreachable  up\n"
             "cn[3-4]  2      Empty  OK       Compute  absent       up\n"
             "cn[5-8]  4      On     OK       Compute  reachable    up\n");
  BOOST_TEST(attempt("empty cn[1-2]").status == 2);
  BOOST_TEST(json("parts cn1").items().size() == 20U);
  muster("empty cn[1-2] --yes");
  BOOST_TEST(json("parts x1000c0s0").items().empty());
  sim("insert x1000c0s1");
  wait_until("the blade is back", [&] { return node("cn3")["state"] == "On"; });
}

BOOST_AUTO_TEST_CASE(in_approval_mode_nothing_arrives_unapproved) {
  discover("[discovery]\napproval = true");
  BOOST_TEST(json("parts").items().empty());
  BOOST_TEST(json("approve cn1 --dry-run").items().size() == 2U);
  muster("approve cn[1-4]");
  BOOST_TEST(muster("nodeset fold @on") == "cn[1-4]\n");
  muster("approve --all");
  BOOST_TEST(json("discovery")["pending"].items().empty());
}

BOOST_AUTO_TEST_CASE(rotated_passwords_work_follow_trust_and_appear_nowhere) {
  discover();
  BOOST_TEST(attempt("credentials rotate cn1").status == 2);
  muster("credentials rotate cn1 --yes");
  const auto own = json("credentials show cn1").items().at(0);
  const auto password = own["password"].text();
  BOOST_TEST(own["in_use"].boolean());
  const auto url = json("controllers cn1").items().at(0)["address"].text();
  const auto probe = "probe redfish " + url + " --user root --json";
  BOOST_TEST(attempt(probe + " --insecure", {"MUSTER_PASSWORD=Factory-Secret"}).status == 1);
  BOOST_TEST(attempt(probe, {"MUSTER_PASSWORD=" + password}).errors.contains("--insecure"));
  const auto probed =
      parse_json(attempt(probe + " --insecure", {"MUSTER_PASSWORD=" + password}).output).value();
  BOOST_TEST(probed["nodes"].items().at(1)["dimms"].items().size() == 12U);

  sim("recertify x1000c0s0");
  BOOST_TEST(attempt("rescan cn1").output.contains("untrusted"));
  muster("credentials trust cn[1-8]");
  BOOST_TEST(node("cn1")["controller_status"].text() == "reachable");

  auto everything =
      muster("events --json") + muster("show cn1 --json") + content_of(dir / "hub.err");
  const auto token = client_info()["token"].text();
  stop_hub(SIGKILL);
  for (const auto& file : std::filesystem::directory_iterator{dir / "hub/store"})
    everything += content_of(file.path());
  BOOST_TEST(everything.contains("credentials.shown"));
  for (const auto& secret : words{password, "Factory-Secret", token})
    BOOST_TEST(!everything.contains(secret));
}

BOOST_AUTO_TEST_SUITE_END()
