// Whose a MAC is, what goes into dnsmasq's files, and how its leases are read.
#include <ctime>

#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "actors/boot/lease_watch.hpp"
#include "actors/boot/rules/dnsmasq_config.hpp"
#include "actors/boot/rules/host_files.hpp"
#include "messages/hardware.hpp"
#include "storage/journal.hpp"
#include "tests/end_to_end/real_room.hpp"

using namespace muster;
using namespace muster::boot;
using namespace std::chrono_literals;

namespace {

const std::string mac_a = "02:00:00:00:00:0a";
const std::string mac_b = "02:00:00:00:00:0b";

struct fixture {
  /// Past the plan's own checks, on which the files must not rely.
  void plan_of(const std::vector<location>& places) {
    BOOST_REQUIRE(
        storage::journal{*store}.update_and_wait<bool>("test", [&](storage::transaction& change) {
          for (const auto& place : places)
            change.put(place.xname, place);
          change.put("plan", revision_record{1});
          change.emit("plan.changed", "s0", {});
          return true;
        }));
    macs.use(std::make_shared<planned_macs>(store->latest().plan()));
  }

  host_files files() const {
    return host_files_of(macs, subnets_of(macs.plan().content()),
                         {parse_pool("192.0.2.100-192.0.2.150").value()});
  }

  test::scratch_dir dir;
  std::unique_ptr<storage::store> store =
      storage::store::open(dir / "store", storage::store::access::write).value();
  mac_index macs;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(addresses_test, fixture)

BOOST_AUTO_TEST_CASE(a_mac_is_the_planned_node_s_or_else_that_of_the_newest_inventory) {
  plan_of(
      {{.xname = "x1c0s1b0n0", .mac = mac_a}, {.xname = "x1c0s2b0n0"}, {.xname = "x1c0s3b0n0"}});
  macs.set_listed("x1c0s3b0n0", {{mac_b}}, 7);
  macs.set_listed("x1c0s2b0n0", {{mac_a}, {mac_b}}, 5);
  macs.set_listed("x1c0s1b0n0", {{mac_b, true}}, 9);
  BOOST_TEST(macs.node_of(mac_a)->xname == "x1c0s1b0n0");
  BOOST_TEST(macs.node_of(mac_b)->xname == "x1c0s3b0n0");
  BOOST_TEST(files().dhcp_hosts == mac_a + ",x1c0s1b0n0\n" + mac_b + ",x1c0s3b0n0\n");
  macs.set_listed("x1c0s3b0n0", {}, 10);
  BOOST_TEST(macs.node_of(mac_b)->xname == "x1c0s2b0n0");
}

BOOST_AUTO_TEST_CASE(a_controller_s_address_goes_to_the_mac_that_the_switch_has_shown) {
  plan_of({{.xname = "x1c0s1b0", .address = "https://192.0.2.101:8443"}});
  BOOST_TEST(files().dhcp_hosts == "id:muster-keeps-x1c0s1b0,192.0.2.101\n");
  macs.set_listed("x1c0s1b0", {{mac_a}}, 1);
  const lease_table leases{{"192.0.2.101", {mac_a}}, {"192.0.2.102", {mac_b}}};
  BOOST_TEST(leases_in_the_way(files(), leases).empty());
  macs.set_placed("x1c0s1b0", mac_b);
  BOOST_TEST(files().dhcp_hosts == mac_b + ",192.0.2.101,x1c0s1b0\n");
  BOOST_TEST((leases_in_the_way(files(), leases) == std::vector<lease>{{mac_a, "192.0.2.101"}}));
  BOOST_TEST(macs.node_of(mac_b) == nullptr);
}

BOOST_AUTO_TEST_CASE(a_cabinet_computes_its_controllers_and_their_subnet) {
  plan_of({{.xname = "x1000", .controller_base = "198.51.100.1/24"}, {.xname = "x1000c0s0b0"}});
  BOOST_TEST(files().dhcp_hosts ==
             fmt::format("{},{},x1000c0s0b0\n", computed_mac("x1000c0s0b0", "").value(),
                         computed_ip("x1000c0s0b0", "198.51.100.1/24").value()));
  BOOST_TEST(files().doubts.empty());
  BOOST_TEST(config_text({}, subnets_of(macs.plan().content()))
                 .contains(",198.51.100.0,static,255.255.255.0,3600\n"));
}

BOOST_AUTO_TEST_CASE(no_name_or_path_becomes_a_line_or_a_keyword) {
  plan_of({{.xname = "x1c0s1b0n0",
            .name = "a\ndhcp-script=b",
            .aliases = {"c d", "e#", "f,g", "fine"},
            .ip = "192.0.2.1",
            .mac = mac_a},
           {.xname = "x1c0s2b0n0", .name = "ignore", .ip = "2001:db8::2", .mac = mac_b},
           {.xname = "x1c0s3b0n0", .name = "12h", .ip = "192.0.2.1", .mac = "02:00:00:00:00:0c"}});
  BOOST_TEST(
      files().hosts ==
      "192.0.2.1 x1c0s1b0n0 fine\n2001:db8::2 ignore x1c0s2b0n0\n192.0.2.1 12h x1c0s3b0n0\n");
  BOOST_TEST(files().dhcp_hosts == mac_a + ",192.0.2.1,x1c0s1b0n0\n" + mac_b +
                                       ",x1c0s2b0n0\n02:00:00:00:00:0c,x1c0s3b0n0\n");
  BOOST_TEST(macs_in({.interfaces = {{mac_a + "\nx"}, {"00:00:00:00:00:00"}}}).empty());
  BOOST_TEST(check_setup({.dhcp = {.directory = "/a b"}, .boot = {"::"}}).has_value());
  for (const auto* path : {"/a\nb", "/a,b", "/a #b", "/a\"b"})
    BOOST_TEST(!check_setup({.dhcp = {.directory = path}, .boot = {"::"}}));
  for (const auto* line :
       {R"(domain = "a\nb")", R"(interfaces = ["a,b"])", R"(pools = ["192.0.2.9-192.0.2.1"])",
        R"(user = "a b")", R"(mode = "on")", R"(lease_time = "1s")", R"(forwarders = ["a"])"})
    BOOST_TEST(!read_settings(std::string{"[dhcp]\n"} + line, "muster.toml"), line);
}

BOOST_AUTO_TEST_CASE(only_whole_lines_of_leases_in_force_count) {
  const auto text = "0 " + mac_a + " 192.0.2.1 cn1 *\n99 " + mac_b +
                    " 192.0.2.2 * *\nduid 00:01:00:01\n0 1234 2001:db8::1 * *\n\n" +
                    "18446744073709551615 " + mac_b + " 192.0.2.3 * *\n0 " + mac_b + " 192.0.2.4";
  auto leases = parse_leases(text, timestamp{100s});
  BOOST_TEST((list_of(leases) == std::vector<lease>{{mac_a, "192.0.2.1"}, {mac_b, "192.0.2.3"}}));
  auto half_written = parse_leases("0 " + mac_a + " 192.0.2.9 * *\n", {});
  keep_unmentioned(half_written, leases);
  BOOST_TEST(
      (list_of(half_written) == std::vector<lease>{{mac_a, "192.0.2.9"}, {mac_b, "192.0.2.3"}}));
}

BOOST_AUTO_TEST_CASE(the_watch_tells_of_leases_that_come_expire_and_go) {
  std::mutex mutex;
  std::vector<lease> told;
  const auto hears = [&](const std::vector<lease>& wanted) {
    test::wait_until("the leases are told", [&] {
      const std::scoped_lock lock{mutex};
      return told == wanted;
    });
  };
  lease_watch watch;
  watch.start(dir / "leases", [&](std::vector<lease> all) {
    const std::scoped_lock lock{mutex};
    told = std::move(all);
  });
  dir.write("leases", fmt::format("0 {} 192.0.2.1 * *\n{} {} 192.0.2.2 * *\n", mac_a,
                                  std::time(nullptr) + 3, mac_b));
  hears({{mac_a, "192.0.2.1"}, {mac_b, "192.0.2.2"}});
  hears({{mac_a, "192.0.2.1"}});
  std::filesystem::resize_file(dir / "leases", (128 << 20) + 1);
  test::wait_until("the file is refused", [&] { return watch.problem().contains("more than"); });
  BOOST_TEST(watch.leases()->size() == 1U);
  dir.write("leases", "");
  hears({});
  BOOST_TEST(watch.leases()->empty());
}

BOOST_AUTO_TEST_SUITE_END()
