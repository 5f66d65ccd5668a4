// muster power and muster lock, against the simulator.
#include <unistd.h>

#include <csignal>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "tests/end_to_end/real_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

struct powered_room : real_room {
  powered_room() { discover(config); }

  /// What the simulator's node has been sent.
  std::string resets(const std::string& name) {
    return to_json(parse_json(sim("stats")).value()["resets"][node(name)["xname"].text()]);
  }

  const std::string config = "[power]\nchunk = 4\nstagger = \"0.05s\"\n";
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(power_test, powered_room)

BOOST_AUTO_TEST_CASE(nodes_go_off_and_on_and_the_hub_knows_it_when_the_command_returns) {
  sim("ignore-shutdown cn2");
  sim("power-delay cn3 200");
  sim("reset-types cn5 cray");
  sim("power cn8 off");
  muster("lock cn7 --reason fragile");
  const auto off = attempt("power off cn[1-8] --grace 3s --yes");
  BOOST_TEST(off.status == 1);
  BOOST_TEST(off.output == R"(NODES      COUNT  OUTCOME    STATE  DETAIL
cn2        1      done       Off    forced off after the grace time
cn7        1      refused    -      locked: fragile
cn8        1      unchanged  Off    -
cn[1,3-6]  5      done       Off    -
)");
  BOOST_TEST(node("cn2")["state"].text() == "Off");
  BOOST_TEST(resets("cn2") == R"({"ForceOff":1,"GracefulShutdown":1})");
  BOOST_TEST(resets("cn5") == R"({"Off":1})");
  BOOST_TEST(resets("cn7") == "null");
  BOOST_TEST(json("power status cn7").items().at(0)["state"].text() == "On");

  BOOST_TEST(json("power on cn[1-4] --next-boot pxe")["counts"]["done"].integer() == 4);
  BOOST_TEST(node("cn3")["state"].text() == "On");
  BOOST_TEST(sim("stats").contains(R"("x1000c0s0b0n1": "Pxe")"));
  BOOST_TEST(attempt("power next-boot disk cn5").output.contains("has no boot override"));
  muster("power nmi cn1 --yes");
  BOOST_TEST(resets("cn1") == R"({"GracefulShutdown":1,"Nmi":1,"On":1})");
  BOOST_TEST(muster("history cn2").contains("power.intent"));
  BOOST_TEST(json("power operations").items().size() == 4U);
}

BOOST_AUTO_TEST_CASE(a_dry_run_bad_input_and_a_missing_yes_send_nothing) {
  muster("lock cn2");
  const auto before = events().size();
  const auto planned = attempt("power cycle cn[1-8] --chunk 3 --dry-run --json");
  BOOST_TEST(planned.status == 1);
  BOOST_TEST(to_json(parse_json(planned.output).value()["chunks"]) ==
             R"(["cn[1,3-4]","cn[5-7]","cn8"])");
  for (const auto* line : {"power off cn1", "power reset cn1", "power off cn1 --chunk 0 -y",
                           "power off cn1 --grace soon -y", "power next-boot tape cn1"})
    BOOST_TEST(attempt(line).status == 2, line);
  BOOST_TEST(attempt("power off cn[1-9] -y").errors.contains("cn9"));
  const auto viewer = json("token create v --role viewer")["token"].text();
  for (const auto* line : {"power off cn1 -y", "unlock cn2", "sol cn1"})
    BOOST_TEST(attempt(line, {"MUSTER_TOKEN=" + viewer}).errors.contains("operator role"), line);
  BOOST_TEST(events().size() == before + 1);
  BOOST_TEST(to_json(parse_json(sim("stats")).value()["resets"]) == "{}");
}

BOOST_AUTO_TEST_CASE(a_hub_that_is_killed_goes_on_and_resets_no_node_twice) {
  sim("lose-reply cn[1-8]");
  const auto command = spawn(
      {"muster", "power", "reset", "cn[1,3]", "--chunk", "1", "--stagger", "2s", "-y"}, "reset");
  wait_until("the first reset has arrived", [&] { return resets("cn1") != "null"; });
  stop_hub(SIGKILL);
  start_hub(config + "[redfish]\nrequest_timeout = \"3s\"\n");
  BOOST_TEST(command->wait(std::chrono::minutes{1}).value_or(-1) == 0,
             content_of(dir / "reset.err"));
  BOOST_TEST(resets("cn1") == R"({"ForceRestart":1})");
  BOOST_TEST(resets("cn3") == R"({"ForceRestart":1})");
}

BOOST_AUTO_TEST_CASE(an_operation_outlives_its_command_and_can_be_cancelled) {
  BOOST_TEST(json("power off cn[1-8] --stagger 1h --no-wait -y")["id"].integer() == 1);
  wait_until("the first chunk is off", [&] { return node("cn4")["state"] == "Off"; });
  BOOST_TEST(attempt("power on cn5").output.contains("busy with operation 1"));
  muster("power cancel 1");
  const auto ended = attempt("power wait 1 --json");
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(to_json(parse_json(ended.output).value()["counts"]) == R"({"cancelled":4,"done":4})");
  BOOST_TEST(resets("cn5") == "null");
}

BOOST_AUTO_TEST_CASE(an_action_does_not_wait_behind_those_who_ask_for_the_state) {
  sim("slow cn1 200");
  std::vector<std::unique_ptr<child>> askers;
  while (askers.size() < 30)
    askers.push_back(
        spawn({"muster", "power", "status", "cn[1-2]"}, fmt::format("asker{}", askers.size())));
  const auto unanswered = [&] {
    return std::ranges::count_if(askers, [](const auto& one) { return !one->wait({}); });
  };
  wait_until("one has its answer", [&] { return unanswered() < 30; });
  muster("power nmi cn1 -y");
  BOOST_TEST(unanswered() > 0);
}

BOOST_AUTO_TEST_CASE(management_nodes_and_the_own_host_enter_the_plan_locked) {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  const auto before = fmt::format("seq:{}", events().back()["seq"].integer());
  muster("plan import -y " + dir.write("more.toml", usual_plan + fmt::format(R"(
[[nodes]]
xname = "x3000c0s1b0n0"
name = "admin"
role = "Management"
[[nodes]]
xname = "x3000c0s2b0n0"
name = "{}.site.example"
)",
                                                                             host.data())));
  BOOST_TEST(attempt("power off x3000 -y").output.contains("locked: the hub runs on it"));
  wait_until("both locks are stored", [&] { return json("locks").items().size() == 2; });
  BOOST_TEST(json("locks --at " + before).items().empty());
  muster("unlock admin");
  muster("lock cn1");
  muster("plan move cn1 x1000c0s7b0n0 -y");
  stop_hub(SIGTERM);
  start_hub();
  const auto locks = json("locks");
  BOOST_TEST(locks.items().size() == 2U);
  BOOST_TEST(locks.items().at(0)["xname"].text() == "x1000c0s7b0n0");
}

BOOST_AUTO_TEST_SUITE_END()
