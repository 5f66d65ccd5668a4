// The four APIs on a store that is pruned, full, or taken over.
#include <csignal>
#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "actors/cray/rules/subscriptions.hpp"
#include "storage/journal.hpp"
#include "storage/retention.hpp"
#include "tests/cray/cray_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

struct caring_room : cray_room {
  /// Stops the hub, prunes all that there is, and gives the store.
  std::unique_ptr<storage::store> prune() {
    must("POST groups", "{'label': 'last'}");
    BOOST_REQUIRE(stop_hub(SIGTERM) == 0);
    auto store = storage::store::open(dir / "hub", storage::store::access::write).value();
    storage::journal journal{*store};
    BOOST_REQUIRE(storage::prune(*store, journal, store->latest().seq(), {}));
    return store;
  }

  void restart_with_a_full_disk() {
    BOOST_REQUIRE(stop_hub(SIGTERM) == 0);
    start_hub("[store]\nreserve = '100PiB'\n");
  }

  void post_fru(std::string_view xname, std::string_view type, std::string_view serial) {
    must("POST Inventory/Hardware",
         fmt::format("{{'Hardware': [{{'ID': '{}', 'PopulatedFRU': {{'{}FRUInfo': "
                     "{{'Manufacturer': 'A', 'SerialNumber': '{}'}}}}}}]}}",
                     xname, type, serial));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(store_care_test, caring_room)

BOOST_AUTO_TEST_CASE(retention_leaves_the_history_of_hardware_as_it_was) {
  start_with_nodes();
  const auto began = get("/v1/version")["last_updated"].text();
  must("POST Inventory/EthernetInterfaces", "{'MACAddress': '02:00:00:00:00:0a'}");
  for (const auto* serial : {"S1", "S2"}) {
    post_fru("x1c0s0b0n0d0", "Memory", serial);
    post_fru("x1c0s7b0n0", "Node", serial);
    post_fru("x1m0p0", "PDU", serial);
  }
  must("DELETE State/Components/x1c0s0b0n0");
  const auto history = get("Inventory/Hardware/History");
  BOOST_TEST(column(history["Components"]) == "x1c0s0b0n0d0 x1c0s7b0n0 x1m0p0");
  const auto frus = column(get("Inventory/HardwareByFRU"), "FRUID");
  const auto components = ask("GET State/Components").text;
  const auto entry = ask("GET /v1/hardware/x1c0s0b0n1").text;

  prune();
  start_hub();
  BOOST_TEST(!muster("events --json").contains("interface.set"));
  BOOST_TEST(shown(get("Inventory/Hardware/History")) == shown(history));
  BOOST_TEST(column(get("Inventory/HardwareByFRU"), "FRUID") == frus);
  BOOST_TEST(ask("GET State/Components").text == components);
  BOOST_TEST(ask("GET /v1/hardware/x1c0s0b0n1").text == entry);
  BOOST_TEST(column(get("Inventory/EthernetInterfaces?NewerThan=" + began)) == "02000000000a");
}

BOOST_AUTO_TEST_CASE(what_retention_leaves_is_notified_in_its_order) {
  start_with_nodes();
  for (const std::string role : {"Storage", "Service", "Storage"})
    must("PATCH State/Components/x1c0s0b0n0/Role", "{'Role': '" + role + "'}");
  words roles;
  const auto store = prune();
  for (const auto& body :
       cray::notices_after(store->latest(), 0, {.roles = {"Storage", "Service"}}).bodies)
    roles.push_back(parse_json(body).value()["Role"].text());
  BOOST_TEST(join(roles, " ") == "Storage Service Storage");
}

BOOST_AUTO_TEST_CASE(a_full_disk_takes_reservations_and_states_and_no_new_components) {
  start_with_nodes();
  must("POST locks/service/reservations", "{'NID': [1], 'ReservationDuration': 5}");
  restart_with_a_full_disk();
  const auto before = last_event();
  const auto refused =
      ask("POST State/Components", "{'Components': [{'ID': 'x1c0s5b0n0', 'State': 'On'}]}");
  BOOST_TEST(refused.status == 503U);
  BOOST_TEST(refused.body["detail"].text().contains("disk is full"));
  BOOST_TEST(status("DELETE State/Components") == 503U);
  BOOST_TEST(last_event() == before);

  must("POST locks/reservations/remove", "{'NID': [1]}");
  must("POST locks/service/reservations", "{'NID': [2], 'ReservationDuration': 5}");
  BOOST_TEST(column(get("locks/status?reserved=true")["Components"]) == "x1c0s0b0n1");
  must("PATCH State/Components/x1c0s0b0n1/StateData", "{'State': 'Off'}");
  BOOST_TEST(ids("?state=Off") == "x1c0s0b0n0 x1c0s0b0n1");
}

BOOST_AUTO_TEST_CASE(a_hub_that_has_only_the_journal_knows_what_was_delivered) {
  start_with_nodes();
  listener subscriber;
  must("POST Subscriptions/SCN",
       "{'Subscriber': 'me', 'States': ['On', 'Off'], 'Url': '" + subscriber.url() + "'}");
  must("PATCH State/Components/x1c0s0b0n0/StateData", "{'State': 'On'}");
  wait_until("the delivery is on record",
             [&] { return muster("events --json").contains("subscription.delivered"); });
  stop_hub(SIGKILL);
  std::filesystem::remove_all(dir / "hub/subscriptions");
  start_hub();
  must("PATCH State/Components/x1c0s0b0n0/StateData", "{'State': 'Off'}");
  wait_until("it hears again", [&] { return subscriber.bodies().size() >= 2; });
  BOOST_TEST(subscriber.bodies().at(1) ==
             "{'Components':['x1c0s0b0n0'],'Flag':'OK','State':'Off'}");
}

BOOST_AUTO_TEST_SUITE_END()
