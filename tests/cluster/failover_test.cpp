#include <sched.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include <boost/test/unit_test.hpp>

#include "runtime/http/fetch.hpp"
#include "tests/cluster/networked_room.hpp"

using namespace muster;
using namespace muster::test;
using namespace std::chrono_literals;

namespace {

bool can_run(boost::unit_test::test_unit_id /*id*/) {
  bool possible = false;
  std::thread{[&] { possible = ::unshare(CLONE_NEWNET) == 0; }}.join();
  possible =
      possible && ::access("/usr/bin/etcd", X_OK) == 0 && ::access("/usr/sbin/nft", X_OK) == 0;
  if (!possible)
    fmt::print(
        stderr,
        "SKIPPED: this test needs root, and the packages of `tools/install-packages test`\n");
  return possible;
}

/// It writes to every hub all the time, with no regard to which is the one.
class steady_writer {
 public:
  struct acknowledgement {
    std::string group;
    std::size_t hub = 0;
    /// How many others had come when this one was asked for.
    std::size_t follows = 0;
  };

  explicit steady_writer(const value& client) {
    for (std::size_t hub = 0; hub < client["hubs"].items().size(); ++hub)
      threads_.emplace_back([=, this](const std::stop_token& stop) {
        for (int number = 0; !stop.stop_requested(); ++number) {
          const auto group = fmt::format("g{}-{}", hub, number);
          const auto follows = got().size();
          const auto reply =
              http::fetch({.method = "POST",
                           .url = fmt::format("{}/api/v1/groups/add?set=cn1&name={}",
                                              client["hubs"].items()[hub]["url"].text(), group),
                           .headers = {"Authorization: Bearer " + client["token"].text()},
                           .pin = client["pin"].text()});
          if (const std::scoped_lock lock{mutex_}; reply && reply->status == 200)
            got_.push_back({group, hub, follows});
          std::this_thread::sleep_for(10ms);
        }
      });
  }

  std::vector<acknowledgement> got() const {
    const std::scoped_lock lock{mutex_};
    return got_;
  }
  void stop() { threads_.clear(); }

 private:
  mutable std::mutex mutex_;
  std::vector<acknowledgement> got_;
  std::vector<std::jthread> threads_;
};

struct fixture : networked_room {
  /// `harm` comes in the middle of a reboot of the next six nodes and of a discovery, and `mend`
  /// after the hub is `successor`.
  void survive(const std::string& successor, const std::function<void()>& harm,
               const std::function<void()>& mend) {
    const auto set = fmt::format("cn[{}-{}]", rebooted + 1, rebooted + 6);
    const auto last = node(fmt::format("cn{}", rebooted + 6))["xname"].text();
    const auto before = resets().size();
    rebooted += 6;
    const auto asking = spawn(
        {"muster", "power", "reset", set, "--yes", "--chunk", "1", "--stagger", "400ms"}, "reset");
    wait_until("the reboot is under way", [&] { return resets().size() >= before + 2; });
    const auto serial = serial_at("x1000c0s7b0n0d1");
    sim("swap x1000c0s7b0n0d1");
    harm();
    await_member(successor, "role", "hub");
    mend();
    wait_until("the reboot has gone on to its end", [&] { return resets().contains(last); });
    // A signal that may have been on its way is not sent again.
    BOOST_TEST(resets().size() >= before + 5);
    muster("rescan x1000c0s7b0");
    BOOST_TEST(serial_at("x1000c0s7b0n0d1") != serial);
    await_member(successor == "hub" ? "spare" : "hub", "in_step", true);
  }

  int rebooted = 0;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(failover_test, *boost::unit_test::precondition(can_run))

BOOST_FIXTURE_TEST_CASE(nothing_is_lost_or_done_twice_whichever_machine_fails_and_however,
                        fixture) {
  join("w1", "worker");
  await_member("w1", "actors", json("controllers").items().size());
  await_member("w1", "agents", 32);
  const auto client = client_info();
  const auto subscriber = spawn({"/usr/bin/python3", source_path("tools/subscriber.py")},
                                "subscriber", {"MUSTER_CA_FILE=" + dir / "api.crt"});
  const auto follower =
      spawn({"muster", "events", "--follow", "--since", "0", "--json"}, "follower");
  steady_writer writer{client};

  survive("hub", [&] { process_of("w1").signal(SIGKILL); }, [&] { start_member("w1"); });
  survive("spare", [&] { hub->signal(SIGKILL); }, [&] { start_member("hub"); });
  const auto cut_off = [&](const std::string& name) {
    shell_on(name,
             "nft 'add table inet cut; add chain inet cut out { type filter hook output priority "
             "0; }; add rule inet cut out tcp sport != 7470 drop'");
  };
  survive(
      "spare", [&] { cut_off("w1"); },
      [&] {
        await_member("w1", "up", false);
        shell_on("w1", "nft delete table inet cut");
      });
  survive(
      "hub", [&] { cut_off("spare"); },
      [&] {
        const auto& spare = client["hubs"].items().at(1);
        BOOST_TEST(http::fetch({.url = spare["url"].text() + "/readyz", .pin = spare["pin"].text()})
                       .value()
                       .status == 503U);
        shell_on("spare", "nft delete table inet cut");
      });
  survive("spare", [&] { hub->signal(SIGSTOP); }, [&] { hub->signal(SIGCONT); });

  for (const auto& [xname, count] : resets())
    BOOST_TEST(count == 1, xname << " was reset twice");
  writer.stop();
  const auto all = events();
  std::map<std::string, std::int64_t> epochs;
  for (const auto& one : all)
    if (one["type"] == "group.changed")
      epochs[one["subject"].text()] = one["epoch"].integer();
  const auto acknowledged = writer.got();
  std::set<std::int64_t> seen;
  for (const auto& [group, hub_index, follows] : acknowledged) {
    BOOST_REQUIRE_MESSAGE(epochs.contains(group), group << " was acknowledged and is lost");
    seen.insert(epochs[group]);
    if (follows > 0)
      BOOST_TEST(epochs[acknowledged[follows - 1].group] <= epochs[group], "an old hub went on");
  }
  BOOST_TEST(seen.size() == 4U);
  for (const auto* name : {"subscriber", "follower"}) {
    std::vector<value> got;
    wait_until(fmt::format("the {} has all", name), [&] {
      got = json_lines(content_of(dir / fmt::format("{}.out", name)));
      return got.size() >= all.size() || subscriber->wait({}) || follower->wait({});
    });
    got.resize(all.size());
    BOOST_TEST((got == all), name << ": " << content_of(dir / fmt::format("{}.err", name)));
  }
}

BOOST_FIXTURE_TEST_CASE(without_etcd_reads_go_on_and_a_standby_out_of_step_never_takes_over,
                        fixture) {
  const auto boot = fmt::format("http://{}:7474", machines.at("hub").address);
  etcd.reset();
  wait_until("the lease has run out",
             [&] { return member("hub")["fault"].text().contains("no lease"); });
  const auto read = attempt("nodes cn1");
  BOOST_TEST((read.status == 0 && read.errors.contains("WARNING")), read.errors);
  BOOST_TEST(attempt("cluster status").status == 1);
  BOOST_TEST(http::fetch({.url = boot + "/boot/script?name=cn1"}).value().status == 200U);
  BOOST_TEST(content_of(dir / "spare.err").contains("etcd is out of reach"));
  start_etcd();
  muster("health down cn1 --reason back");
  const std::string leader = member("hub")["role"] == "hub" ? "hub" : "spare";
  const std::string other = leader == "hub" ? "spare" : "hub";
  await_member(other, "in_step", true);

  process_of(other).signal(SIGSTOP);
  muster("health down cn2 --reason alone");
  BOOST_TEST(member(other)["in_step"].boolean(true) == false);
  process_of(leader).signal(SIGKILL);
  process_of(other).signal(SIGCONT);
  wait_until("it has seen the vacancy", [&] {
    return content_of(dir / (other + ".err"))
        .contains("there is no hub, and this standby is not in step");
  });
  BOOST_TEST(attempt("cluster promote --yes", {"MUSTER_DATA=" + dir / other})
                 .errors.contains("not known to be in step"));
  start_member(leader);
  await_member(other, "in_step", true);
  BOOST_TEST(node("cn2")["health"].text() == "admindown");

  // A hub that is stopped gives up its lease.
  process_of(leader).signal(SIGTERM);
  BOOST_TEST(process_of(leader).wait(1min).value_or(-1) == 0);
  await_member(other, "role", "hub");
}

BOOST_AUTO_TEST_SUITE_END()
