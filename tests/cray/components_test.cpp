// HSM's components, groups, locks and subscriptions.
#include <csignal>

#include <boost/test/unit_test.hpp>

#include "actors/cray/rules/locks.hpp"
#include "storage/journal.hpp"
#include "tests/cray/cray_room.hpp"

using namespace muster;
using namespace muster::test;

BOOST_AUTO_TEST_SUITE(components_test)

BOOST_FIXTURE_TEST_CASE(a_component_is_a_location_and_either_api_shows_the_other, cray_room) {
  start_with_nodes();
  BOOST_TEST(shown(get("/apis/smd/hsm/v2/State/Components/X1c0s00b0n0")) ==
             "{'ID':'x1c0s0b0n0','Type':'Node','State':'Off','Flag':'OK','Enabled':true,"
             "'Role':'Compute','NID':1,'Arch':'X86','Class':'River'}");
  BOOST_TEST(node("nid3")["state"].text() == "Ready");
  must("PATCH State/Components/x1c0s0b0n0/StateData", "{'State': 'On'}");
  BOOST_TEST(column(json("history nid1"), "type") == "location.added node.state node.state");

  muster("plan add " + dir.write("more.csv", "xname,name,nid,role\nx2c0s0b0n0,gpu1,9,visual\n"));
  BOOST_TEST(shown(get("State/Components/ByNID/9")) ==
             "{'ID':'x2c0s0b0n0','Type':'Node','State':'Empty','Flag':'OK','Enabled':true,'Role':'"
             "visual','NID':9}");
  // What is only planned is new to HSM, and what it has is changed only by force.
  must("POST State/Components",
       "{'Components': [{'ID': 'x2c0s0b0n0', 'State': 'Off'}, {'ID': 'x1c0s0b0n0', 'State': "
       "'Off'}]}");
  BOOST_TEST(ids("?state=off") == "x2c0s0b0n0");
  must("PUT State/Components/x1c0s0b0n0",
       "{'Component': {'State': 'Off', 'Role': 'visual'}, 'Force': true}");
  BOOST_TEST(ids("?state=off&role=Visual") == "x1c0s0b0n0 x2c0s0b0n0");
  must("PUT State/Components/x3000c0s9b0n0", "{'Component': {'State': 'Unknown'}}");
  BOOST_TEST(get("State/Components/ByNID/49168672")["State"].text() == "Unknown");

  const auto before = ask("GET State/Components").text;
  stop_hub(SIGKILL);
  start_hub();
  BOOST_TEST(ask("GET State/Components").text == before);
  BOOST_TEST(must("DELETE State/Components/x2c0s0b0n0")["message"].text() == "deleted 1 entry");
  BOOST_TEST(attempt("nodes gpu1").status != 0);
  BOOST_TEST(must("DELETE State/Components")["message"].text() == "deleted 4 entries");
  BOOST_TEST(status("DELETE State/Components") == 404U);
  BOOST_TEST(ask("GET /v1/hardware").text == "[]");
}

BOOST_FIXTURE_TEST_CASE(filters_and_queries_choose_components, cray_room) {
  start_with_nodes();
  must("POST State/Components",
       "{'Components': [{'ID': 'x1c0s0b0', 'State': 'Ready', 'Flag': 'warn'}]}");
  must("PATCH State/Components/BulkEnabled", "{'ComponentIDs': ['x1c0s0b0n1'], 'Enabled': false}");
  must("PATCH State/Components/x1c0s1b0n0/SoftwareStatus", "{'SoftwareStatus': 'DVS \\\\ up'}");
  BOOST_TEST(ids("?type=node&state=ready&state=On") == "x1c0s0b0n1 x1c0s1b0n0");
  BOOST_TEST(ids("?state=!Ready&role=!Service&colour=red") == "x1c0s0b0n0");
  BOOST_TEST(ids("?flag=Warning") == "x1c0s0b0");
  BOOST_TEST(ids("?enabled=false&subrole=worker") == "x1c0s0b0n1");
  BOOST_TEST(ids("?softwarestatus=DVS+%5C+up") == "x1c0s1b0n0");
  BOOST_TEST(ids("?arch=x86&class=river&id=x1c0s0b0n0&id=x1c0s0b0n1") == "x1c0s0b0n0");
  BOOST_TEST(ids("?nid_start=3&nid=1") == "x1c0s0b0n0 x1c0s1b0n0");
  BOOST_TEST(ids("/Query/x1c0s0b0") == "x1c0s0b0");
  BOOST_TEST(ids("/Query/x1c0s0?type=Node") == "x1c0s0b0n0 x1c0s0b0n1");
  BOOST_TEST(shown(must("POST State/Components/Query",
                        "{'ComponentIDs': ['s0'], 'state': ['Off'], 'stateonly': true}")) ==
             "{'Components':[{'ID':'x1c0s0b0n0','Type':'Node','State':'Off','Flag':'OK'}]}");
  BOOST_TEST(shown(must("POST State/Components/ByNID/Query",
                        "{'NIDRanges': ['3', '7-9'], 'partition': '', 'nidonly': true}")) ==
             "{'Components':[{'ID':'x1c0s1b0n0','Type':'Node','NID':3}]}");
  for (const auto* query : {"state=Sleepy", "type=Toaster", "role=Cook", "nid=x", "id=node1"})
    BOOST_TEST(status(fmt::format("GET State/Components?{}", query)) == 400U, query);
  BOOST_TEST(shown(get("service/values/class")) == "{'Class':['River','Mountain','Hill']}");
  must("DELETE State/Components/x1c0s0b0");
  BOOST_TEST(ids("") == "x1c0s0b0n0 x1c0s0b0n1 x1c0s1b0n0");
}

BOOST_FIXTURE_TEST_CASE(a_forbidden_change_of_state_is_answered_and_counted, cray_room) {
  start_with_nodes();
  const auto patch = [&](const std::string& body) {
    return status("PATCH State/Components/x1c0s1b0n0/StateData", body);
  };
  BOOST_TEST(patch("{'State': 'On'}") == 204U);
  BOOST_TEST(state_of("x1c0s1b0n0") == "Ready");
  BOOST_TEST(ask("GET /metrics").text.contains("muster_hsm_forbidden_changes_total 1\n"));
  BOOST_TEST(patch("{'State': 'Empty'}") == 400U);
  BOOST_TEST(patch("{'State': 'Standby', 'Flag': 'Alert'}") == 204U);
  BOOST_TEST(node("nid3")["flag"].text() == "Alert");
  must("PATCH State/Components/BulkFlagOnly",
       "{'ComponentIDs': ['x1c0s1b0n0', 'x9c0s0b0n0'], 'Flag': 'Locked'}");
  BOOST_TEST(patch("{'State': 'Off'}") == 204U);
  BOOST_TEST(ids("?state=Off&flag=Locked") == "x1c0s1b0n0");
  BOOST_TEST(patch("{'State': 'Empty', 'Flag': 'OK', 'force': true}") == 204U);
  BOOST_TEST(patch("{'State': 'On'}") == 204U);
  BOOST_TEST(node("nid3")["state"].text() == "Empty");
}

BOOST_FIXTURE_TEST_CASE(a_bulk_request_has_no_small_limit_and_fails_as_a_whole, cray_room) {
  start_with_nodes();
  const auto before = last_event();
  const auto clash = ask("POST State/Components",
                         "{'Components': [{'ID': 'x2c0s0b0n0'}, {'ID': 'x2c0s0b0n1', 'NID': 2}]}");
  BOOST_TEST(clash.headers.at("content-type") == "application/problem+json");
  BOOST_TEST(shown(clash.body) ==
             "{'type':'about:blank','title':'Conflict','detail':'duplicate nid 2: both x1c0s0b0n1 "
             "and x2c0s0b0n1 have it','status':409}");
  for (const auto* body :
       {"{'Components': [", "[]", "", "{'Components': [{'ID': 'x2c0s0b0n0'}, {'ID': 'cn1'}]}",
        "{'Components': [{'ID': 'x2c0s0b0n0', 'NID': 1.5}]}", "{'Components': [7]}"})
    BOOST_TEST(status("POST State/Components", body) == 400U, body);
  BOOST_TEST(status("PATCH State/Components/BulkStateData",
                    "{'State': 'On', 'ComponentIDs': ['x1c0s0b0n0', 'cn1']}") == 400U);
  BOOST_TEST(status("PATCH State/Components/x1c0s0b0n0/NID", "{'NID': 2}") == 409U);
  BOOST_TEST(last_event() == before);
  must("PATCH State/Components/BulkNID",
       "{'Components': [{'ID': 'x1c0s0b0n0', 'NID': 2}, {'ID': 'x1c0s0b0n1', 'NID': 1}]}");
  BOOST_TEST(node("nid1")["xname"].text() == "x1c0s0b0n1");

  words xnames;
  value components;
  for (int slot = 0; slot < 5000; ++slot)
    components.push(value::object{{"ID", xnames.emplace_back(fmt::format("x5c0s{}b0n0", slot))},
                                  {"State", "Off"}});
  must("POST State/Components", to_json(value::object{{"Components", components}}));
  must("PATCH State/Components/BulkStateData",
       to_json(value::object{{"ComponentIDs", xnames}, {"State", "On"}}));
  BOOST_TEST(get("State/Components/Query/x5?type=Node&state=On")["Components"].items().size() ==
             5000U);
}

BOOST_FIXTURE_TEST_CASE(groups_and_partitions_are_groups_of_muster, cray_room) {
  start_with_nodes();
  const auto made = ask("POST groups",
                        "{'label': 'Blue', 'tags': ['T1'], 'exclusiveGroup': 'colour', 'members': "
                        "{'ids': ['x1c0s0b0n0']}}");
  BOOST_TEST(made.headers.at("location") == "/hsm/v2/groups/blue");
  BOOST_TEST(status("POST groups", "{'label': 'blue'}") == 409U);
  BOOST_TEST(
      status("POST groups",
             "{'label': 'red', 'exclusiveGroup': 'colour', 'members': {'ids': ['x1c0s0b0n0']}}") ==
      409U);
  must("POST groups", "{'label': 'red', 'exclusiveGroup': 'colour'}");
  BOOST_TEST(json("nodes @red").items().empty());
  BOOST_TEST(attempt("group add red nid1").errors.contains("is in blue already"));
  BOOST_TEST(status("POST groups/red/members", "{'id': 'x9c0s0b0n0'}") == 400U);
  muster("group add blue nid2");
  must("PATCH groups/blue", "{'description': 'cold'}");
  BOOST_TEST(shown(get("groups?tag=t1")) ==
             "[{'label':'blue','description':'cold','exclusiveGroup':'colour','tags':['t1'],'"
             "members':{'ids':['x1c0s0b0n0','x1c0s0b0n1']}}]");

  BOOST_TEST(status("POST partitions", "{'name': 'prod'}") == 400U);
  must("POST partitions", "{'name': 'p1', 'members': {'ids': ['x1c0s0b0n1', 'x1c0s1b0n0']}}");
  BOOST_TEST(status("POST partitions", "{'name': 'p1.2', 'members': {'ids': ['x1c0s1b0n0']}}") ==
             409U);
  BOOST_TEST(column(json("nodes @p1&@blue"), "xname") == "x1c0s0b0n1");
  BOOST_TEST(ids("?group=blue&partition=NULL") == "x1c0s0b0n0");
  BOOST_TEST(shown(get("groups/blue/members?partition=p1")) == "{'ids':['x1c0s0b0n1']}");
  BOOST_TEST(shown(get("memberships/x1c0s0b0n1")) ==
             "{'id':'x1c0s0b0n1','groupLabels':['blue'],'partitionName':'p1'}");
  must("PUT groups/blue/members", "{'group': 'blue', 'ids': ['x1c0s1b0n0', 'x1c0s0b0n0']}");
  must("DELETE groups/blue/members/x1c0s0b0n0");
  BOOST_TEST(column(json("nodes @blue"), "xname") == "x1c0s1b0n0");
  BOOST_TEST(status("DELETE groups/p1") == 404U);
  must("DELETE groups/blue");
  BOOST_TEST(shown(get("groups/labels")) + shown(get("partitions/names")) == "['red']['p1']");
}

BOOST_FIXTURE_TEST_CASE(locks_and_reservations_exclude_each_other, cray_room) {
  start_with_nodes();
  muster("lock nid1");
  BOOST_TEST(get("State/Components/x1c0s0b0n0")["Locked"].boolean());
  BOOST_TEST(status("POST locks/lock", "{'ComponentIDs': ['x1c0s0b0n1', 'x1c0s0b0n0']}") == 400U);
  BOOST_TEST(column(get("locks/status?locked=true")["Components"]) == "x1c0s0b0n0");
  BOOST_TEST(status("POST locks/lock", "{}") == 400U);
  BOOST_TEST(status("POST locks/service/reservations",
                    "{'Role': ['Compute'], 'ReservationDuration': 16}") == 400U);
  const auto reserved =
      must("POST locks/service/reservations",
           "{'Role': ['Compute'], 'ProcessingModel': 'flexible', 'ReservationDuration': 1}");
  BOOST_TEST(shown(reserved["Failure"]) == "[{'ID':'x1c0s0b0n0','Reason':'Locked'}]");
  const auto with = [&](const char* list, const char* key) {
    return fmt::format("{{'{}': [{{'ID': 'x1c0s1b0n0', 'Key': '{}'}}], 'ReservationDuration': 9}}",
                       list, reserved["Success"].items().at(0)[key].text());
  };
  BOOST_TEST(status("POST locks/lock", "{'NID': ['3']}") == 400U);
  BOOST_TEST(status("POST locks/service/reservations/release",
                    with("ReservationKeys", "DeputyKey")) == 400U);
  must("POST locks/service/reservations/renew", with("ReservationKeys", "ReservationKey"));
  BOOST_TEST(column(must("POST locks/service/reservations/check",
                         with("DeputyKeys", "DeputyKey"))["Success"],
                    "ExpirationTime") > column(reserved["Success"], "ExpirationTime"));
  BOOST_TEST(!muster("events --json").contains(":rk:"));
  must("POST locks/service/reservations/release", with("ReservationKeys", "ReservationKey"));

  BOOST_TEST(status("POST locks/reservations", "{'NID': [3]}") == 400U);
  must("POST locks/reservations", "{'NID': [1]}");
  BOOST_TEST(status("POST locks/unlock", "{'NID': [1]}") == 400U);
  must("POST locks/reservations/remove", "{'NID': [1]}");
  must("POST locks/unlock", "{'NID': [1]}");
  must("POST locks/disable", "{'NID': [1]}");
  BOOST_TEST(
      shown(must("POST locks/lock", "{'NID': [1], 'ProcessingModel': 'flexible'}")["Failure"]) ==
      "[{'ID':'x1c0s0b0n0','Reason':'Disabled'}]");
  must("POST locks/repair", "{'NID': [1]}");
  BOOST_TEST(shown(must("POST locks/status", "{'ComponentIDs': ['x1c0s0b0n0', 'x9']}")) ==
             "{'Components':[{'ID':'x1c0s0b0n0','Locked':false,'Reserved':false,'"
             "ReservationDisabled':false}],'NotFound':['x9']}");
}

BOOST_AUTO_TEST_CASE(a_reservation_ends_when_its_time_is_up) {
  const scratch_dir dir;
  const auto store = storage::store::open(dir / "data", storage::store::access::write).value();
  storage::journal journal{*store};
  const timestamp noon{std::chrono::hours{12}};
  const auto expire_at = [&](timestamp now) {
    return journal
        .update_and_wait<std::optional<timestamp>>(
            "test", [=](auto& made) { return cray::expire_reservations(made, now); })
        .value();
  };
  journal
      .update_and_wait<void>("test",
                             [&](storage::transaction& made) {
                               made.put("x1", reservation_record{.key = "k", .expires = noon});
                               made.put("x2", reservation_record{.key = "k"});
                               made.emit("reservation.made", "x1", {});
                               return result<>{};
                             })
      .value();
  BOOST_TEST((expire_at(noon - std::chrono::seconds{1}) == noon));
  BOOST_TEST(store->latest().get<reservation_record>("x1").has_value());
  BOOST_TEST(!expire_at(noon).has_value());
  BOOST_TEST(!store->latest().get<reservation_record>("x1").has_value());
  BOOST_TEST(store->latest().get<reservation_record>("x2").has_value());
}

BOOST_FIXTURE_TEST_CASE(notifications_are_repeated_until_delivered_even_across_a_crash, cray_room) {
  start_with_nodes();
  listener subscriber;
  const auto wish = [](const std::string& url) {
    return "{'Subscriber': 'me', 'States': ['off', 'Ready'], 'Enabled': true, 'Url': '" + url +
           "'}";
  };
  BOOST_TEST(status("POST Subscriptions/SCN", wish("ftp://127.0.0.1/")) == 400U);
  BOOST_TEST(must("POST Subscriptions/SCN", wish(subscriber.url()))["ID"].integer() == 1);
  BOOST_TEST(status("POST Subscriptions/SCN", wish(subscriber.url())) == 400U);
  must("PATCH Subscriptions/SCN/1",
       "{'Op': 'Add', 'Roles': ['Storage'], 'SoftwareStatus': ['up']}");
  subscriber.answer_with(500);
  must("PATCH State/Components/BulkStateData",
       "{'State': 'Ready', 'ComponentIDs': ['x1c0s0b0n0', 'x1c0s0b0n1', 'x1c0s1b0n0']}");
  must("PATCH State/Components/x1c0s0b0n0/FlagOnly", "{'Flag': 'Alert'}");
  must("PATCH State/Components/x1c0s0b0n0/StateData", "{'State': 'Halt'}");
  must("PATCH State/Components/x1c0s0b0n0/Enabled", "{'Enabled': false}");
  must("PATCH State/Components/x1c0s0b0n0/SoftwareStatus", "{'SoftwareStatus': 'up'}");
  muster("plan add " + dir.write("role.csv", "xname,role\nx1c0s0b0n1,Storage\n"));
  wait_until("it has been tried again", [&] { return subscriber.refused() >= 2; });
  stop_hub(SIGKILL);
  subscriber.answer_with(200);
  start_hub();
  const words expected{"{'Components':['x1c0s0b0n0','x1c0s0b0n1'],'Flag':'OK','State':'Ready'}",
                       "{'Components':['x1c0s0b0n0'],'Enabled':false}",
                       "{'Components':['x1c0s0b0n0'],'SoftwareStatus':'up'}",
                       "{'Components':['x1c0s0b0n1'],'Role':'Storage','SubRole':'Worker'}"};
  wait_until("all have arrived", [&] { return subscriber.bodies().size() >= expected.size(); });
  BOOST_TEST(subscriber.bodies() == expected, boost::test_tools::per_element());
  must("PUT Subscriptions/SCN/1", wish(subscriber.url()));
  BOOST_TEST(get("Subscriptions/SCN/1")["Roles"].is_null());
  must("DELETE Subscriptions/SCN/1");
  BOOST_TEST(shown(get("Subscriptions/SCN")) == "{'SubscriptionList':[]}");
  BOOST_TEST(stop_hub(SIGTERM) == 0);
}

BOOST_AUTO_TEST_SUITE_END()
