// No simulator: in a network namespace of the test's own, QEMU boots by PXE from the hub's dnsmasq,
// runs the discovery image, sets up ipmi_sim, is located through snmpd, and powers itself off.
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include <boost/test/unit_test.hpp>

#include "tests/end_to_end/real_room.hpp"
#include "tests/ipmi/bmc/real_bmc.hpp"

using namespace muster;
using namespace muster::test;
using namespace std::chrono_literals;

namespace {

namespace fs = std::filesystem;

constexpr std::string_view hub_config = R"(
[boot]
listen = "192.0.2.1:7474"
discovery_networks = ["management"]
[dhcp]
mode = "managed"
interfaces = ["tap0"]
pools = ["192.0.2.100-192.0.2.150"]
[switches]
poll_interval = "1h"
trap_listen = "192.0.2.1:162"
)";

constexpr std::string_view rack = R"(
[[networks]]
name = "management"
ranges = ["192.0.2.0/24"]
management = true
[[switches]]
xname = "x3000c0w41"
name = "leaf1"
address = "192.0.2.2"
[[nodes]]
xname = "x3000c0s7b0n0"
name = "cn07"
controller = "ipmi://192.0.2.17"
switch = "leaf1"
port = "1/1/7"
)";

/// The controller's MAC is on port 7.
constexpr std::string_view switch_config = R"(
createUser lab SHA-256 switch-secret AES switch-secret
rouser lab priv
override .1.3.6.1.2.1.31.1.1.1.1.107 octet_str ethernet1/1/7
override .1.3.6.1.2.1.2.2.1.8.107 integer 1
override .1.3.6.1.2.1.17.1.4.1.2.7 integer 107
override .1.3.6.1.2.1.17.4.3.1.2.2.0.0.0.11.1 integer 7
override -rw .1.3.6.1.2.1.2.2.1.4.107 integer 1500
rwcommunity lab
)";

boost::test_tools::assertion_result can_run(boost::unit_test::test_unit_id /*suite*/) {
  bool possible = false;
  std::thread{[&] { possible = ::unshare(CLONE_NEWNET) == 0; }}.join();
  for (const auto* file :
       {"/dev/net/tun", "/usr/sbin/dnsmasq", "/usr/sbin/snmpd", "/usr/bin/snmptrap",
        "/usr/bin/ipmi_sim", "/usr/bin/qemu-system-x86_64", "/usr/lib/ipxe/qemu"})
    possible = possible && fs::exists(file);
  if (!possible)
    fmt::print(stderr,
               "SKIPPED: this test needs root, /dev/net/tun, and the packages of "
               "`tools/install-packages test`\n");
  return possible;
}

struct lab : real_room {
  lab() {
    start_hub();
    // Debian's kernel is fetched once, and while there is still a network.
    key = json("discovery key")["pin"].text();
    stop_hub(SIGTERM);
  }

  ~lab() {
    // QEMU is ipmi_sim's child, and does not end with it.
    if (const auto pid = parse_unsigned(trim(content_of(dir / "qemu.pid")));
        pid && content_of(fmt::format("/proc/{}/cmdline", *pid)).contains(dir.path()))
      ::kill(static_cast<int>(*pid), SIGKILL);
    ::setns(home, CLONE_NEWNET);
    ::close(home);
  }

  lab(const lab&) = delete;

  void must(const std::string& line, const words& environment = {}) {
    words all;
    for (const auto word : split(line, ' '))
      all.emplace_back(word);
    const auto ran = run(all, environment);
    BOOST_REQUIRE_MESSAGE(ran.status == 0, line << ": " << ran.output << ran.errors);
  }

  void build_network() {
    BOOST_REQUIRE(::unshare(CLONE_NEWNET) == 0);
    for (const std::string line :
         {"link set lo up", "tuntap add tap0 mode tap", "address add 192.0.2.1/24 dev tap0",
          "link set tap0 up", "address add 192.0.2.2/32 dev lo",
          "address add 192.0.2.17/32 dev lo"})
      must("/bin/ip " + line);
    snmpd =
        spawn({"/usr/sbin/snmpd", "-f", "-r", "-C", "-c", dir.write("switch.conf", switch_config),
               "-Le", "-I", "override,vacm_conf,usmConf", "udp:192.0.2.2:161"},
              "snmpd", snmp_environment);
    wait_until("snmpd listens",
               [&] { return content_of(dir / "snmpd.err").contains("NET-SNMP version"); });
    start_hub(std::string{hub_config});
    muster("plan import " + dir.write("rack.toml", rack));
    must("muster credentials snmp --user lab --auth SHA-256", {"MUSTER_PASSWORD=switch-secret"});
    muster("switches poll");
  }

  std::string key;
  int home = ::open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
  words snmp_environment{"MIBS=", "MIBDIRS=" + dir / "none", "SNMPCONFPATH=" + dir / "none",
                         "SNMP_PERSISTENT_DIR=" + dir / "snmp"};
  std::unique_ptr<child> snmpd;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(real_parts_test, lab, *boost::unit_test::precondition(can_run))

BOOST_AUTO_TEST_CASE(a_machine_is_discovered_from_its_power_button) {
  const auto built =
      spawn({source_path("tools/discovery-image"), "--key", key, dir / "image"}, "image")
          ->wait(4min);
  BOOST_REQUIRE_MESSAGE(built == 0, content_of(dir / "image.err"));
  build_network();
  muster("image add " + dir / "image/vmlinuz");
  muster("image add " + dir / "image/initrd");
  muster("boot set --discovery --kernel vmlinuz --initrd initrd --params console=ttyS0");
  wait_until("dnsmasq runs", [&] { return attempt("dhcp").output.contains("running"); });

  const auto qemu = dir.write(
      "qemu",
      fmt::format(
          "#!/bin/sh\nexec qemu-system-x86_64 -accel tcg -m 512 -nodefaults -display none -boot n "
          "-serial file:{} -pidfile {} "
          "-netdev tap,id=n,ifname=tap0,script=no,downscript=no -device "
          "e1000,netdev=n,mac=02:00:00:00:0a:01 "
          "-smbios type=1,serial=SN0007 -chardev socket,id=i,host=127.0.0.1,port=9002,reconnect=1 "
          "-device ipmi-bmc-extern,id=b,chardev=i -device isa-ipmi-kcs,bmc=b\n",
          dir / "console", dir / "qemu.pid"));
  fs::permissions(qemu, fs::perms::owner_all);
  const real_bmc controller{
      {.address = {"192.0.2.17", 623},
       .serial = "SN0007",
       .scripted_node = false,
       .more_config =
           fmt::format("serial 15 127.0.0.1 9002 codec VM\nstartcmd \"{}\"\nstartnow true", qemu)}};
  const auto began = std::chrono::steady_clock::now();
  while (node("cn07")["state"] != "Off") {
    BOOST_REQUIRE_MESSAGE(std::chrono::steady_clock::now() < began + 5min,
                          muster("discovery") << content_of(dir / "console"));
    BOOST_REQUIRE(!hub->wait(1s));
  }
  BOOST_TEST_MESSAGE("from power-on to Off: " << (std::chrono::steady_clock::now() - began) / 1s
                                              << " s");

  BOOST_TEST(content_of(dir / "console").contains("muster: cn07 (x3000c0s7b0n0): done"));
  BOOST_TEST(controller.lan_parameter("ip_addr") == "192.0.2.17");
  BOOST_TEST(controller.lan_parameter("subnet_mask") == "255.255.255.0");
  BOOST_TEST(node("cn07")["serial"].text() == "SN0007");
  BOOST_TEST(json("parts cn07 --kind dimm").items().at(0)["capacity_mib"].integer() == 512);
  BOOST_TEST(muster("show cn07").contains("02:00:00:00:0a:01"));
  BOOST_TEST(muster("history x3000c0s7b0").contains("credentials.rotated"));
  BOOST_TEST(muster("plan verify") == "the hardware is where the plan says\n");
  const words status{"/usr/bin/ipmitool", "-I", "lanplus", "-C", "3",     "-H",
                     "192.0.2.17",        "-U", "admin",   "-E", "power", "status"};
  BOOST_TEST(run(status, {"IPMI_PASSWORD=" + controller.account().password}).status != 0);
  BOOST_TEST(run(status, {"IPMI_PASSWORD=" +
                          json("credentials show cn07").items().at(0)["password"].text()})
                 .output == "Chassis Power is off\n");
}

BOOST_AUTO_TEST_CASE(a_link_trap_of_any_version_has_its_switch_read) {
  build_network();
  const std::string link_down = " 192.0.2.1 0 .1.3.6.1.6.3.1.1.5.3";
  int mtu = 2000;
  for (const auto& trap :
       words{"snmptrap -v1 -c public 192.0.2.1 .1.3.6.1.4.1.32473 192.0.2.2 2 0 0",
             "snmptrap -v2c -c public" + link_down, "snmptrap -Ci -v2c -c public" + link_down,
             "snmptrap -v3 -e 8000000001020304 -u lab -l authPriv -a SHA -A switch-secret -x AES "
             "-X switch-secret" +
                 link_down}) {
    must(fmt::format("/usr/bin/snmpset -v2c -c lab 192.0.2.2 .1.3.6.1.2.1.2.2.1.4.107 i {}", ++mtu),
         snmp_environment);
    must("/usr/bin/snmptrap --clientaddr=192.0.2.2" + trap.substr(trap.find(' ')),
         snmp_environment);
    wait_until("the hub has heard " + trap,
               [&] { return json("switches ports").items().at(0)["mtu"] == mtu; });
  }
}

BOOST_AUTO_TEST_SUITE_END()
