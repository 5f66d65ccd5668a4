// Who gets which script, from the real hub.
#include <csignal>

#include <boost/test/unit_test.hpp>

#include "actors/support/boot_ticket.hpp"
#include "messages/inventory.hpp"
#include "storage/store.hpp"
#include "tests/boot/boot_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

struct fixture : boot_room {
  void boots(const std::string& whom, const std::string& kernel) {
    muster("boot set " + whom + " --kernel http://images.example/" + kernel);
  }

  std::string kernel_of(const std::string& query) const {
    const auto text = script(query);
    const auto start = text.find("example/");
    return start == std::string::npos ? "nothing"
                                      : text.substr(start + 8, text.find(' ', start) - start - 8);
  }
};

const std::string stranger = "02:00:00:00:00:99";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(scripts_test, fixture)

BOOST_AUTO_TEST_CASE(a_node_gets_its_images_and_its_identity_and_tries_again) {
  start_with_plan();
  BOOST_TEST(
      script("name=cn1") ==
      "#!ipxe\necho Muster: x3000c0s1b0n0 has nothing to boot. See muster boot set.\nexit 1\n");
  add_image("vmlinuz", "a kernel");
  add_image("initrd.img", "an initrd");
  BOOST_TEST(
      run({"muster", "boot", "set", "--default", "--kernel", "vmlinuz", "--initrd", "initrd.img",
           "--params", "quiet  ds=nocloud-net;s=http://seed.example/ -- single"})
          .status == 0);
  const auto images = json("image list").items();
  const auto before = events().size();
  BOOST_TEST(script("mac=02-00-00-00-00-01&retry=4") == fmt::format(R"(#!ipxe
kernel --name kernel {0}/images/{2} initrd=initrd quiet ds=nocloud-net;s=http://seed.example/ xname=x3000c0s1b0n0 nid=1 BOOTIF=01-02-00-00-00-00-01 -- single || goto boot_retry
initrd --name initrd {0}/images/{1} || goto boot_retry
boot || goto boot_retry
:boot_retry
imgfree
sleep 30
chain --replace --autofree {0}/boot/script?mac=02:00:00:00:00:01&retry=5 || goto boot_retry
)",
                                                                    client_info()["boot"].text(),
                                                                    images[0]["sha256"].text(),
                                                                    images[1]["sha256"].text()));
  BOOST_TEST(script("nid=1") == script("xname=X3000c0s01b0n0"));
  BOOST_TEST(muster("boot show cn1 --script") == script("mac=02:00:00:00:00:01"));
  BOOST_TEST(events().size() == before);

  muster("boot set --default --no-initrd --params nid=77");
  BOOST_TEST(script("nid=1").contains(images[1]["sha256"].text() +
                                      " nid=77 xname=x3000c0s1b0n0 || goto boot_retry\nboot "));
  const std::string quoted = R"(run="tool nid=0 -- now")";
  BOOST_TEST(run({"muster", "boot", "set", "--default", "--params", quoted}).status == 0);
  BOOST_TEST(script("nid=1").contains(quoted + " xname=x3000c0s1b0n0 nid=1 || "));
}

BOOST_AUTO_TEST_CASE(the_node_counts_before_its_groups_its_role_and_the_default) {
  start_with_plan();
  boots("--default", "default");
  boots("--role compute", "role");
  boots("--group red", "red");
  muster("group add blue cn[3-4]");
  boots("--group blue", "blue");
  const auto earlier = events().back()["seq"].integer();
  boots("cn4", "own");
  for (const auto& [name, kernel] : {std::pair{"cn1", "role"},
                                     {"cn2", "red"},
                                     {"cn3", "blue"},
                                     {"cn4", "own"},
                                     {"login1", "default"}})
    BOOST_TEST(kernel_of(std::string{"name="} + name) == kernel);
  BOOST_TEST(muster(fmt::format("boot show cn[3-4] --at seq:{}", earlier))
                 .contains("cn[3-4]  2      group blue"));

  muster("boot unset cn4 --dry-run");
  BOOST_TEST(kernel_of("name=cn4") == "own");
  muster("boot unset cn4");
  muster("group remove blue cn3");
  BOOST_TEST(kernel_of("name=cn4") == "blue");
  BOOST_TEST(kernel_of("name=cn3") == "red");
  BOOST_TEST(muster("history cn4").contains("boot.unset"));
  BOOST_TEST(stop_hub(SIGTERM) == 0);
  BOOST_TEST(json("boot show cn1 --store " + dir / "hub").items().at(0)["level"].text() == "role");
}

BOOST_AUTO_TEST_CASE(replacement_hardware_boots_what_its_location_booted) {
  start_with_plan();
  boots("cn4", "own");
  const auto install = [&](const inventory& found) {
    change_store([&](storage::transaction& change) { change.put("x3000c0s4b0n0", found); });
  };
  install({.interfaces = {{"02:00:00:00:04:01"}, {.mac = "02:00:00:00:04:02", .host_link = true}}});
  BOOST_TEST(kernel_of("mac=02:00:00:00:04:01") == "own");
  BOOST_TEST(kernel_of("mac=02:00:00:00:04:02") == "nothing");
  install({.parts = {{.kind = part_kind::nic,
                      .details = value::object{{"macs", words{"02:00:00:00:04:03"}}}}}});
  BOOST_TEST(kernel_of("mac=02:00:00:00:04:03") == "own");
  BOOST_TEST(kernel_of("mac=02:00:00:00:04:01") == "nothing");
}

BOOST_AUTO_TEST_CASE(a_running_hub_follows_a_swap_of_blades) {
  discover();
  boots("cn1", "own");
  const auto mac = [&] { return json("show cn1")["interfaces"].items().at(0)["mac"].text(); };
  const auto old_mac = mac();
  BOOST_TEST(kernel_of("mac=" + old_mac) == "own");
  sim("swap x1000c0s0");
  wait_until("the old MAC is forgotten", [&] { return kernel_of("mac=" + old_mac) == "nothing"; });
  muster("rescan cn1");
  BOOST_TEST(kernel_of("mac=" + mac()) == "own");
}

BOOST_AUTO_TEST_CASE(an_entry_moves_with_its_node_and_leaves_with_it) {
  start_with_plan();
  boots("cn[1-2]", "own");
  muster("plan move cn1 x3000c0s9b0n0 --yes");
  BOOST_TEST(kernel_of("xname=x3000c0s9b0n0") == "own");
  muster("plan remove cn2 --yes");
  BOOST_TEST(kernel_of("mac=02:00:00:00:00:02") == "nothing");
  const auto left = json("boot show --entries").items();
  BOOST_REQUIRE(left.size() == 1U);
  BOOST_TEST(left[0]["target"].text() == "x3000c0s9b0n0");
}

BOOST_AUTO_TEST_CASE(a_stranger_gets_the_discovery_image_only_where_that_is_on) {
  start_with_plan(
      "[boot]\ndiscovery_networks = [\"127.9.0.0/16\", \"lab\"]\n[dhcp]\nlease_file = "
      "\"leases\"\n");
  BOOST_TEST(script("mac=" + stranger, "127.9.0.1").contains("no discovery image is set"));
  boots("--default", "default");
  boots("--discovery", "discovery");
  BOOST_TEST(script("mac=" + stranger, "127.8.0.1")
                 .ends_with("discovery is off on this network.\nexit 1\n"));
  BOOST_TEST(script("mac=02:00:00:00:00:01", "127.9.0.1").contains("example/default "));
  BOOST_TEST(muster("dhcp").contains("names lab, which the plan lacks"));
  muster("plan add " +
         dir.write("lab.toml", "[[networks]]\nname = \"lab\"\nranges = [\"127.8.0.0/16\"]\n"));

  const auto text = script("mac=" + stranger, "127.8.0.1");
  BOOST_TEST(text.contains("example/discovery muster.hub=127.0.0.1:"));
  BOOST_REQUIRE(text.contains(" muster.mac=" + stranger + " muster.ticket="));
  const auto start = text.find("ticket=") + 7;
  const auto ticket = text.substr(start, text.find(' ', start) - start);
  BOOST_TEST(is_valid_ticket(crypto::keyring::open(dir / "hub/secret.key").value(), ticket,
                             stranger, "127.8.0.1", storage::wall_clock()));

  dir.write("leases", "0 02:00:00:00:00:98 127.8.0.1 * *\n0 " + stranger + " 127.8.0.2 * *\n");
  wait_until("the leases are seen", [&] { return json("dhcp")["leases"].items().size() == 2; });
  BOOST_TEST(!script("mac=" + stranger, "127.8.0.1").contains("ticket"));
  BOOST_TEST(script("mac=" + stranger, "127.8.0.2").contains("ticket"));
}

BOOST_AUTO_TEST_CASE(bad_input_is_refused_and_changes_nothing) {
  start_with_plan();
  boots("cn1", "own");
  const auto before = events().size();
  for (const auto* params : {"quiet\nshell", "a\rb", "a || shell", "a && shell", "a ; shell", "# a",
                             "a\\", "${password}", "a=\"b", "\xc3\xa9"})
    BOOST_TEST(refusal({"boot", "set", "cn1", "--params", params}, 2).contains("the parameters"));
  refusal({"boot", "set", "cn1", "--params", std::string(5000, 'a')}, 2);
  for (const auto* kernel :
       {"http://a.example/k\nshell", "http://a.example/k x", "tftp://a.example/k",
        "http://u:p@a.example/k", "http://", "../k", "sha256:12"})
    refusal({"boot", "set", "cn1", "--kernel", kernel}, 2);
  BOOST_TEST(refusal({"boot", "set", "cn1", "--kernel", "absent"}, 1).contains("no image absent"));
  BOOST_TEST(refusal({"boot", "set", "cn[1-3]", "--params", "quiet"}, 2)
                 .contains("cn[2-3] would have no kernel"));
  refusal({"boot", "set", "--group", "rde", "--params", "quiet"}, 1);
  refusal({"boot", "set", "cn1", "--default", "--params", "quiet"}, 2);
  refusal({"boot", "set", "cn1"}, 2);
  refusal({"boot", "unset"}, 2);
  BOOST_TEST(events().size() == before);

  for (const auto* query :
       {"", "mac=zz", "mac=02:00:00:00:00:01%0ashell", "nid=cn1", "nid=1&name=cn1"})
    BOOST_TEST(get(std::string{"/boot/script?"} + query).status == 400U);
  for (const auto* target : {"/boot/script?nid=9", "/boot/script?xname=x3000c0s1b0",
                             "/api/v1/nodes", "/images/", "/images/..%2f..%2fclient.json"})
    BOOST_TEST(get(target).status == 404U);
  BOOST_TEST(script("nid=1&retry=1%0ashell") == script("nid=1"));
}

BOOST_AUTO_TEST_SUITE_END()
