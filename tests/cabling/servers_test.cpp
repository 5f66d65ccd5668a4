// The real programs take simulated servers from the power button to their own image.
#include <netinet/in.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "tests/end_to_end/real_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

int free_port() {
  const int probe = ::socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  BOOST_REQUIRE(::bind(probe, reinterpret_cast<sockaddr*>(&address), size) == 0);
  ::getsockname(probe, reinterpret_cast<sockaddr*>(&address), &size);
  ::close(probe);
  return ntohs(address.sin_port);
}

/// rs1 and rs2 have planned addresses on leaf1; rs3 and rs4 get leases on leaf2. Switches are read
/// only when something calls for it.
struct server_room : real_room {
  void start(const std::string& key = "") {
    const auto plan = dir.write("rack.toml", fmt::format(R"(
[[networks]]
name = "management"
ranges = ["127.77.0.0/16"]
management = true
[[switches]]
xname = "x3000c0w[41-42]"
name = "leaf[1-2]"
address = "127.79.0.[1-2]:{0}"
[[nodes]]
xname = "x3000c0s[1-2]b0n0"
name = "rs[1-2]"
controller = "127.77.9.[1-2]:{0}"
switch = "leaf1"
port = "1/1/[1-2]"
[[nodes]]
xname = "x3000c0s[3-4]b0n0"
name = "rs[3-4]"
switch = "leaf2"
port = "1/1/[1-2]"
)",
                                                         port));
    start_hub(fmt::format(
        "[redfish]\nport = {}\n[switches]\npoll_interval = \"1h\"\ntimeout = \"1s\"\n"
        "[discovery]\nremoval_after = \"10ms\"\n[boot]\ndiscovery_networks = [\"127.78.0.0/16\"]\n"
        "[dhcp]\nlease_file = \"leases\"\n",
        port));
    muster("plan import " + plan);
    muster("boot set --discovery --kernel http://127.0.0.1/discovery");
    muster("boot set --default --kernel http://127.0.0.1/work");
    simulator =
        spawn({"muster-sim", "serve", "--plan", plan, "--boot", client_info()["boot"].text(),
               "--traps", client_info()["traps"].text(), "--leases", dir / "leases", "--hub-key",
               key.empty() ? json("discovery key")["pin"].text() : key},
              "sim");
    wait_until("the simulator is ready",
               [&] { return std::filesystem::exists(dir / "sim/sim.json"); });
  }

  void admit_to_switches(const std::string& password = "simulated") {
    BOOST_REQUIRE(
        attempt("credentials snmp --user muster", {"MUSTER_PASSWORD=" + password}).status == 0);
  }

  void discover_all() {
    start();
    admit_to_switches();
    wait_until("all are off", [&] { return json("discovery")["nodes"]["Off"] == 4; });
  }

  void shows(const std::string& name, const std::string& text) {
    wait_until(name + " shows " + text, [&] { return sim("console " + name).contains(text); });
  }

  void lists(const std::string& command, const std::string& text) {
    wait_until(command + " lists " + text, [&] { return attempt(command).output.contains(text); });
  }

  int port = free_port();
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(servers_test, server_room)

BOOST_AUTO_TEST_CASE(servers_are_discovered_and_a_replacement_boots_what_its_location_booted) {
  discover_all();
  shows("rs3", "rs3 (x3000c0s3b0n0): done");
  BOOST_TEST(json("parts rs1").items().size() >= 20U);
  BOOST_TEST(json("controllers rs2").items().at(0)["address"].text() ==
             fmt::format("https://127.77.9.2:{}", port));
  BOOST_TEST(muster("plan verify") == "the hardware is where the plan says\n");
  const auto password = json("credentials show rs1").items().at(0)["password"].text();
  BOOST_TEST(json("controllers rs1").items().at(0)["login"].text() == "own");
  BOOST_TEST(!(muster("events --json") + content_of(dir / "hub.err") + sim("console rs1"))
                  .contains(password));

  muster("boot set rs1 --kernel http://127.0.0.1/special");
  const auto old_serial = node("rs1")["serial"];
  sim("swap x3000c0s1");
  wait_until("the new one is off",
             [&] { return node("rs1")["serial"] != old_serial && node("rs1")["state"] == "Off"; });
  BOOST_TEST(muster("history rs1").contains("node.replaced"));
  muster("power on rs[1,3] --yes");
  shows("rs1", "http://127.0.0.1/special");
  shows("rs3", "http://127.0.0.1/work");
  // The one that is pulled still has its lease.
  sim("swap x3000c0s3");
  shows("rs3", "rs3 (x3000c0s3b0n0): done");
}

BOOST_AUTO_TEST_CASE(traps_show_crossed_cables_and_a_pulled_server) {
  discover_all();
  sim("cross rs1 rs4");
  sim("mtu leaf2 1/1/1 9000");
  const auto verified = attempt("plan verify");
  BOOST_TEST(verified.status == 1);
  BOOST_TEST(
      verified.output.contains("it is on leaf2 port 1/1/2, which is for rs4's controller; it "
                               "belongs on leaf1 port 1/1/1; the two cables are likely swapped"));
  BOOST_TEST(verified.output.contains("the uplink leaf2 port uplink has the MTU 1500"));
  sim("pull x3000c0s2");
  lists("history rs2", "port.down");
  wait_until("rs2 is gone", [&] {
    muster("switches poll");
    return node("rs2")["state"] == "Empty";
  });
  BOOST_TEST(attempt("plan verify").output.contains("leaf1 port 1/1/2 is down"));
}

BOOST_AUTO_TEST_CASE(a_worker_hosts_the_actors_of_switches_until_it_is_lost) {
  start();
  muster("cluster invite w1 --role worker --out " + dir / "w1.json");
  const auto worker =
      spawn({"musterd", "--data", dir / "w1", "--listen", "127.0.0.1:0", "--join", dir / "w1.json"},
            "w1");
  wait_until("it has those of two switches and four controllers",
             [&] { return json("cluster status").items().at(1)["actors"] == 6; });
  admit_to_switches();
  wait_until("all are off", [&] { return json("discovery")["nodes"]["Off"] == 4; });
  BOOST_TEST(json("controllers rs1").items().at(0)["login"].text() == "own");
  sim("pull x3000c0s2");
  lists("history rs2", "port.down");
  admit_to_switches("wrong-password");
  attempt("switches poll");
  BOOST_TEST(json("switches").items().at(0)["status"].text() == "refused");

  worker->signal(SIGKILL);
  admit_to_switches();
  muster("switches poll");
  BOOST_TEST(json("switches").items().at(0)["status"].text() == "reachable");
  BOOST_TEST(!content_of(dir / "hub.err").contains("has failed"));
}

BOOST_AUTO_TEST_CASE(a_stuck_server_stays_on_and_both_ends_say_why) {
  start();
  sim("refuse-setup rs1");
  lists("discovery", "leaf[1-2] cannot be read");
  BOOST_TEST(muster("switches").contains("no SNMP credentials apply to it"));
  admit_to_switches("not-the-password");
  lists("switches", "the authentication password or protocol is wrong");
  sim("silence-switch leaf2");
  admit_to_switches();
  shows("rs1", "configuring: the controller refuses to set a password");
  lists("discovery", "the controller refuses to set a password");
  lists("nodes rs2", "Off");
  BOOST_TEST(attempt("switches poll").status == 1);
  BOOST_TEST(!muster("events --json").contains("simulated"));
  sim("refuse-setup rs1 --undo");
  lists("nodes rs1", "Off");
}

BOOST_AUTO_TEST_CASE(an_image_with_another_key_tells_the_hub_nothing_and_a_lease_still_works) {
  start(std::string(64, 'a'));
  admit_to_switches();
  shows("rs1", "the hub does not answer");
  BOOST_TEST(json("discovery")["arrivals"].items().empty());
  BOOST_REQUIRE(
      attempt("credentials set --factory --user root", {"MUSTER_PASSWORD=factory"}).status == 0);
  sim("dhcp rs[2-3]");
  wait_until("both have their own passwords", [&] {
    const auto found = json("controllers rs[2-3]");
    return found.items().at(0)["login"] == "own" && found.items().at(1)["login"] == "own";
  });
  BOOST_TEST(node("rs3")["state"].text() == "On");
  BOOST_TEST(node("rs1")["state"].text() == "Empty");
}

BOOST_AUTO_TEST_CASE(a_locked_location_stays_on_and_a_nameless_lock_follows_a_move) {
  start();
  muster("lock rs1");
  admit_to_switches();
  shows("rs1", "done: it is locked, and so stays on");
  lists("nodes rs2", "Off");
  BOOST_TEST(node("rs1")["state"].text() == "On");
  muster("plan add x9c0s1b0n0");
  muster("lock x9c0s1b0n0");
  muster("plan move x9c0s1 x9c0s2 --yes");
  stop_hub(SIGTERM);
  BOOST_TEST(json("locks x9 --store " + dir / "hub").items().at(0)["xname"].text() == "x9c0s2b0n0");
}

BOOST_AUTO_TEST_SUITE_END()
