// Locks, through changes of the plan.
#include <boost/test/unit_test.hpp>

#include "storage/queries/power_views.hpp"
#include "tests/power/virtual_nodes.hpp"

using namespace muster;
using namespace muster::test;

BOOST_FIXTURE_TEST_SUITE(locks_test, virtual_nodes)

BOOST_AUTO_TEST_CASE(a_management_node_is_locked_from_its_first_moment_until_a_person_unlocks_it) {
  const location admin{.xname = xname(9), .name = "admin", .role = "management"};
  replan(admin);
  BOOST_TEST(locked() == "admin");
  settle();
  BOOST_TEST(events("node.locked").size() == 1U);
  unlock("admin").value();
  settle();
  BOOST_TEST(locked() == "");

  replan(std::nullopt, admin.xname);
  settle();
  replan(admin);
  BOOST_TEST(locked() == "admin");
  settle();
  replan(location{.xname = admin.xname, .name = "admin", .role = "Compute"});
  settle();
  BOOST_TEST(locked() == "admin");
}

BOOST_AUTO_TEST_CASE(unlocking_a_compute_node_waives_nothing_for_later) {
  lock("cn1").value();
  unlock("cn1").value();
  replan(location{.xname = xname(1), .name = "cn1", .role = "Management"});
  BOOST_TEST(locked() == "cn1");
}

BOOST_AUTO_TEST_CASE(the_own_host_is_known_by_name_address_or_mac) {
  host = {{"head"}, {"10.0.0.2"}, {"02:00:00:00:00:03", "02:00:00:00:00:04"}};
  replan(location{.xname = xname(1), .name = "cn1", .aliases = {"Head.site.example"}});
  replan(location{.xname = xname(2), .name = "cn2", .ip = "10.0.0.2"});
  replan(location{.xname = xname(3), .name = "cn3", .mac = "02:00:00:00:00:03"});
  commit([&](storage::transaction& change) {
    change.put(xname(4), inventory{.interfaces = {{.mac = "02:00:00:00:00:04"}}});
    change.put(xname(5),
               inventory{.interfaces = {{.mac = "02:00:00:00:00:04", .host_link = true}}});
    change.emit("node.interfaces", xname(4), {});
    return true;
  });
  BOOST_TEST(locked() == "cn[1-4]");
  unlock("cn2").value();
  settle();
  host = {};
  BOOST_TEST(locked() == "cn[1,3-4]");
}

BOOST_AUTO_TEST_CASE(a_lock_follows_a_move_and_outlasts_a_removal) {
  lock("cn[1-2]").value();
  replan(location{.xname = xname(11), .name = "cn1"}, xname(1));
  BOOST_TEST(locked() == "cn[1-2]");
  settle();
  BOOST_TEST(!store->latest().get<lock_record>(xname(1)));
  BOOST_TEST(locked() == "cn[1-2]");

  replan(std::nullopt, xname(2));
  settle();
  BOOST_TEST(storage::list_locks(store->latest(), {}).value().contains(R"("planned":false)"));
  replan(location{.xname = xname(2), .name = "other"});
  settle();
  BOOST_TEST(locked() == "cn1,other");

  replan(std::nullopt, xname(2));
  BOOST_TEST(!unlock(xname(12)));
  unlock(xname(2)).value();
  replan(location{.xname = xname(2), .name = "cn2"});
  BOOST_TEST(locked() == "cn1");
}

BOOST_AUTO_TEST_CASE(an_unknown_name_locks_nothing) {
  BOOST_TEST(!lock("cn[1-9]"));
  BOOST_TEST(locked() == "");
}

BOOST_AUTO_TEST_SUITE_END()
