// The real dnsmasq, with a real DHCP client at the other end of a cable.
#include <csignal>
#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "messages/placement.hpp"
#include "tests/boot/wire.hpp"

using namespace muster;
using namespace muster::test;

namespace {

namespace fs = std::filesystem;

const std::string usual_config = R"(
[boot]
listen = "0.0.0.0:7474"
[dhcp]
interfaces = ["hub0"]
pools = ["192.0.2.100-192.0.2.150"]
gateways = ["192.0.2.254"]
domain = "cluster.test"
)";
const std::string managed = usual_config + "mode = \"managed\"\n";
const std::string cn1 = "02:00:00:00:00:01";
const std::string newcomer = "02:00:00:00:00:77";
/// The user class "iPXE".
const std::string as_ipxe = "-x 0x4d:69505845 -x 0x5d:0000";

struct fixture : boot_room {
  void add_network() {
    muster("plan add " +
           dir.write("net.toml", "[[networks]]\nname = \"nodes\"\nranges = [\"192.0.2.0/24\"]\n"));
  }

  void start(const std::string& config) {
    start_with_plan(config);
    add_network();
    wait_until("the network is configured", [&] {
      return json("dhcp")["hosts"] == 3 && !muster("dhcp").contains("no network");
    });
  }

  value reaches(const std::string& state) {
    value status;
    wait_until("dnsmasq is " + state, [&] {
      return (status = parse_json(attempt("dhcp --json").output).value())["state"] == state;
    });
    return status;
  }

  void gets(const std::string& mac, const std::string& ip) {
    wait_until(mac + " gets " + ip, [&] { return cable.ask(mac)["ip"] == ip; });
  }

  void change_cn1(const std::string& column, const std::string& text) {
    muster("plan add " +
           dir.write("change.csv", "xname," + column + "\nx3000c0s1b0n0," + text + "\n"));
  }

  bool is_alive(const value& pid) const {
    return !content_of(fmt::format("/proc/{}/cmdline", pid.integer())).empty();
  }

  wire cable{*this};
};

boost::test_tools::assertion_result can_run(boost::unit_test::test_unit_id /*test*/) {
  return wire::is_possible();
}

}  // namespace

#define WIRED_TEST_CASE(name) \
  BOOST_FIXTURE_TEST_CASE(name, fixture, *boost::unit_test::precondition(can_run))

BOOST_AUTO_TEST_SUITE(dnsmasq_test)

BOOST_FIXTURE_TEST_CASE(dhcp_is_off_unless_asked_for_and_needs_an_interface, boot_room) {
  start_with_plan();
  BOOST_TEST(json("dhcp")["state"].text() == "off");
  BOOST_TEST(!fs::exists(dir / "hub/dhcp"));
  const auto refused = run({"musterd", "--data", dir / "other", "--listen", "127.0.0.1:0",
                            "--config", dir.write("bad.toml", "[dhcp]\nmode = \"managed\"\n")});
  BOOST_TEST(refused.status == 2);
  BOOST_TEST(refused.errors.contains("needs interfaces"));
}

WIRED_TEST_CASE(a_node_gets_its_address_its_name_and_the_way_to_its_script) {
  start(managed);
  reaches("running");
  auto offered = cable.ask(cn1, as_ipxe);
  BOOST_TEST(offered["ip"] == "192.0.2.11");
  BOOST_TEST(offered["hostname"] == "cn1");
  BOOST_TEST(offered["router"] == "192.0.2.254");
  BOOST_TEST(offered["siaddr"] == "192.0.2.1");
  BOOST_TEST(offered["boot_file"] == "http://${next-server}:7474/boot/script?mac=${netX/mac}");
  add_image("vmlinuz", "a kernel");
  muster("boot set --default --kernel vmlinuz");
  BOOST_TEST(cable.on_machine("wget -Y off -qO- http://192.0.2.1:7474/boot/script?mac=" + cn1)
                 .output.contains("kernel http://192.0.2.1:7474/images/"));
  for (const std::string name : {"cn4", "cn4.cluster.test", "x3000c0s4b0n0"})
    BOOST_TEST(
        cable.on_machine("nslookup -type=a " + name + ". 192.0.2.1").output.contains("192.0.2.14"),
        name);
  wait_until("the lease is seen",
             [&] { return muster("dhcp").contains("192.0.2.11  " + cn1 + "  cn1"); });
}

WIRED_TEST_CASE(plain_firmware_is_sent_to_ipxe_and_a_stranger_into_the_pool) {
  start(managed);
  reaches("running");
  for (const auto& [architecture, loader] :
       {std::pair<std::string, std::string>{"0000", "undionly.kpxe"}, {"0007", "snponly.efi"}}) {
    BOOST_TEST(cable.ask(newcomer, "-x 0x5d:" + architecture)["boot_file"] == loader);
    BOOST_TEST(
        cable.on_machine("tftp -g -r " + loader + " -l " + dir / loader + " 192.0.2.1").status ==
        0);
    BOOST_TEST((content_of(dir / loader) == content_of("/usr/lib/ipxe/" + loader)));
  }
  auto offered = cable.ask(newcomer, "-x hostname:intruder");
  BOOST_TEST((offered["ip"].size() == 11 && offered["ip"].starts_with("192.0.2.1")));
  BOOST_TEST(offered["router"] == "192.0.2.254");
  BOOST_TEST(offered["boot_file"] == "");
  BOOST_TEST(!cable.on_machine("nslookup -type=a intruder.cluster.test. 192.0.2.1")
                  .output.contains(offered["ip"]));
}

WIRED_TEST_CASE(a_new_address_needs_no_restart_and_a_replacement_need_not_wait_for_the_old_lease) {
  start(managed);
  const auto pid = reaches("running")["pid"];
  gets(cn1, "192.0.2.11");
  const auto written = fs::last_write_time(dir / "hub/dhcp/dnsmasq.conf");
  change_cn1("ip", "192.0.2.21");
  gets(cn1, "192.0.2.21");
  BOOST_TEST((json("dhcp")["pid"] == pid));
  BOOST_TEST((fs::last_write_time(dir / "hub/dhcp/dnsmasq.conf") == written));
  change_cn1("mac", newcomer);
  gets(newcomer, "192.0.2.21");

  muster("plan add " + dir.write("bmc.csv", "xname,ip\nx3000c0s1b0,192.0.2.120\n"));
  change_store([](storage::transaction& change) {
    change.put("x3000c0s1b0", placement_record{.mac = "02:00:00:00:01:01"});
  });
  gets("02:00:00:00:01:01", "192.0.2.120");
  BOOST_TEST(json("dhcp")["failures"].integer() == 0);
}

WIRED_TEST_CASE(a_dnsmasq_that_fails_says_why_and_is_started_again) {
  dir.write("site.conf", "no-such-option\n");
  start_with_plan(managed + "include = \"site.conf\"\n");
  BOOST_TEST(reaches("failed")["problem"].text().contains("bad option at line 1"));
  BOOST_TEST(attempt("dhcp").status == 1);
  dir.write("site.conf", "dhcp-option=option:ntp-server,192.0.2.9\n");
  add_network();
  gets(cn1, "192.0.2.11");
  ::kill(static_cast<int>(reaches("running")["pid"].integer()), SIGKILL);
  BOOST_TEST(reaches("failed")["problem"].text().contains("signal 9"));
  const auto pid = reaches("running")["pid"];
  BOOST_TEST(cable.ask(cn1)["ntpsrv"] == "192.0.2.9");
  BOOST_TEST(stop_hub(SIGTERM) == 0);
  BOOST_TEST(!is_alive(pid));
}

WIRED_TEST_CASE(one_that_runs_as_another_user_and_outlives_a_killed_hub_is_replaced) {
  fs::permissions(dir.path(), fs::perms::others_exec, fs::perm_options::add);
  const auto config = managed + "user = \"nobody\"\ndirectory = \"dhcp\"\n";
  start(config);
  const auto pid = reaches("running")["pid"];
  stop_hub(SIGKILL);
  start_hub(config);
  BOOST_TEST((reaches("running")["pid"] != pid));
  BOOST_TEST(!is_alive(pid));
  change_cn1("ip", "192.0.2.21");
  gets(cn1, "192.0.2.21");
  BOOST_TEST(stop_hub(SIGTERM) == 0);
}

WIRED_TEST_CASE(the_site_s_own_dnsmasq_is_signalled_and_never_restarted) {
  start_with_plan(usual_config +
                  "mode = \"external\"\npid_file = \"site.pid\"\nlease_file = \"site.leases\"\n");
  BOOST_TEST(reaches("failed")["problem"].text().contains("names no running dnsmasq"));
  add_network();
  wait_until("the network is configured",
             [&] { return content_of(dir / "hub/dhcp/dnsmasq.conf").contains("static"); });
  const auto site = spawn(
      {"/usr/sbin/dnsmasq", "-k", "--user=root", "--group=root", "--log-facility=-", "--no-resolv",
       "--no-ping", "--interface=hub0", "--pid-file=" + dir / "site.pid",
       "--dhcp-leasefile=" + dir / "site.leases", "--conf-file=" + dir / "hub/dhcp/dnsmasq.conf"},
      "site");
  BOOST_TEST(reaches("running")["pid"].integer() == site->pid());
  change_cn1("ip", "192.0.2.21");
  gets(cn1, "192.0.2.21");
  wait_until("the lease is seen", [&] { return muster("dhcp").contains("192.0.2.21"); });
  muster("plan add " +
         dir.write("more.toml", "[[networks]]\nname = \"more\"\nranges = [\"198.51.100.0/24\"]\n"));
  BOOST_TEST(reaches("outdated")["problem"].text().contains("restart dnsmasq"));
  BOOST_TEST(stop_hub(SIGTERM) == 0);
  BOOST_TEST(!site->wait({}));
}

BOOST_AUTO_TEST_SUITE_END()
