#include <sched.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "runtime/http/fetch.hpp"
#include "tests/cluster/cluster_room.hpp"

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

/// Each member has a network namespace and a host name of its own, and the settings of the guide.
/// etcd, the simulator and the clients are in another, whose bridge joins them all.
struct fixture : cluster_room {
  fixture() {
    BOOST_REQUIRE(::unshare(CLONE_NEWNET) == 0);
    shell("ip link add room type bridge;" + network_on("room", "127.76.0.1") +
          "ip address add 127.77.0.1/16 dev lo");
    for (const auto* name : {"hub", "spare", "w1"})
      add_machine(name);
    musterd_of = [this](const std::string& name) {
      return words{"/usr/bin/nsenter",
                   "--target",
                   machines.at(name).pid,
                   "--net",
                   "--uts",
                   fmt::format("{}/musterd", std::getenv("MUSTER_BIN")),
                   "--listen",
                   machines.at(name).address + ":7470"};
    };
    shell(fmt::format(
        "cd {}; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=api "
        "-addext subjectAltName=IP:{},IP:{} -keyout api.key -out api.crt",
        dir.path(), machines.at("hub").address, machines.at("spare").address));
    agent_settings = "listen = '0.0.0.0:7476'\n";
    enroll_options = "--hub " + machines.at("hub").address;
    sim_options = {"--announce", machines.at("hub").address + ":1900", "--port", "8443"};
    relay =
        spawn({"/usr/bin/python3", source_path("tests/cluster/relay.py"), "room", "8443"}, "relay");
    start_etcd();
    start_cluster(R"(listen = '0.0.0.0:7477'
                     etcd = ['http://127.76.0.1:2379']
                     [api]
                     certificate = 'api.crt'
                     key = 'api.key'
                     [events]
                     listen = '0.0.0.0:7471'
                     replay_listen = '0.0.0.0:7472'
                     [discovery]
                     listen = '0.0.0.0:1900'
                     [boot]
                     listen = '0.0.0.0:7474')");
    join("spare", "standby");
    wait_until("clients know both", [&] { return client_info()["hubs"].items().size() == 2; });
  }

  /// The simulator talks only to addresses in 127.0.0.0/8, so that range is routed.
  static std::string network_on(const std::string& device, const std::string& address) {
    return fmt::format(
        "ip link set lo up; ip address del 127.0.0.1/8 dev lo; ip address add 127.0.0.1/16 dev lo;"
        "ip link set {0} up; echo 1 >/proc/sys/net/ipv4/conf/{0}/route_localnet;"
        "ip address add {1}/24 dev {0} scope global;",
        device, address);
  }

  void add_machine(const std::string& name) {
    auto& one = machines[name];
    one.address = fmt::format("127.76.0.{}", 10 + machines.size());
    one.holder = spawn({"/usr/bin/unshare", "--net", "--uts", "/bin/sh", "-c",
                        "hostname " + one.address + "; echo $$; exec sleep 1h"},
                       name + "-machine");
    wait_until(name + " has its namespaces", [&] {
      one.pid = trim(content_of(dir / (name + "-machine.out")));
      return !one.pid.empty();
    });
    shell(fmt::format("ip link add name to-{} up master room type veth peer name eth0 netns {}",
                      name, one.pid));
    shell_on(name, network_on("eth0", one.address) + "ip route add 127.77.0.0/16 via 127.76.0.1");
  }

  void shell(const std::string& line, words before = {}) {
    before.insert(before.end(), {"/bin/sh", "-ec", "PATH=/usr/sbin:$PATH; " + line});
    const auto ran = run(before);
    BOOST_REQUIRE_MESSAGE(ran.status == 0, line << ": " << ran.errors);
  }

  void shell_on(const std::string& name, const std::string& line) {
    shell(line, {"/usr/bin/nsenter", "--target", machines.at(name).pid, "--net"});
  }

  void start_etcd() {
    etcd = spawn({"/usr/bin/etcd", "--data-dir", dir / "etcd", "--listen-client-urls",
                  "http://127.76.0.1:2379", "--advertise-client-urls", "http://127.76.0.1:2379"},
                 "etcd");
    wait_until("etcd is up", [] {
      return http::fetch({.url = "http://127.76.0.1:2379/health"})
          .value_or(http_reply{})
          .body.contains("true");
    });
  }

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

  struct machine {
    std::string address;
    /// The process that keeps its namespaces.
    std::unique_ptr<child> holder;
    std::string pid;
  };

  std::map<std::string, machine> machines;
  std::unique_ptr<child> relay;
  int rebooted = 0;
  std::unique_ptr<child> etcd;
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
