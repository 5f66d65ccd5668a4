// Each member has a network namespace and a host name of its own, and the settings of the guide.
// etcd, the simulator and the clients are in another, whose bridge joins them all.
#pragma once

#include <sched.h>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "runtime/http/fetch.hpp"
#include "tests/cluster/cluster_room.hpp"

namespace muster::test {

/// It begins with the hub and the standby "spare".
struct networked_room : cluster_room {
  networked_room() {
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

  struct machine {
    std::string address;
    /// The process that keeps its namespaces.
    std::unique_ptr<child> holder;
    std::string pid;
  };

  std::map<std::string, machine> machines;
  std::unique_ptr<child> relay;
  std::unique_ptr<child> etcd;
};

}  // namespace muster::test
