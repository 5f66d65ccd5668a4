// SLS, BSS and PCS.
#include <boost/test/unit_test.hpp>

#include "runtime/http/fetch.hpp"
#include "tests/cray/cray_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

struct power_room : cray_room {
  /// Returns the transition once it has ended.
  value transition(const std::string& operation, const std::string& locations) {
    const auto path =
        "/apis/power-control/v1/transitions/" +
        must("POST /transitions", fmt::format("{{'operation': '{}', 'location': [{}]}}", operation,
                                              locations))["transitionID"]
            .text();
    wait_until("it has ended", [&] { return get(path)["transitionStatus"] == "completed"; });
    return get(path);
  }
  std::string power_of(const std::string& xname) {
    return column(get("/v1/power-status?xname=" + xname)["status"], "powerState");
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(services_test)

BOOST_FIXTURE_TEST_CASE(sls_is_the_plan, cray_room) {
  start_with_nodes();
  muster("plan add " + dir.write("more.csv", "xname,groups\nx1c0s0b0n0,blue\n"));
  const auto load = [&](const std::string& file) {
    return ask_as(client_info()["token"].text(), "POST /apis/sls/v1/loadstate",
                  "--cut\r\nContent-Disposition: form-data; name='sls_dump'; filename='a'\r\n\r\n" +
                      file + "\r\n--cut--\r\n",
                  {"Content-Type: multipart/form-data; boundary=cut"});
  };
  BOOST_TEST(load("{'Hardware': {\n'cn1': {}}}").body["detail"].text().starts_with("sls_dump:2: "));
  BOOST_TEST(load(R"({'Hardware': {
    'x1c0s0b0n0': {'Class': 'River', 'ExtraProperties': {'NID': 7, 'Role': 'Compute', 'Aliases': ['cn7'], 'Colour': 'red'}},
    'x1c0w1': {'Class': 'River', 'ExtraProperties': {'SNMPAuthPassword': 'Hush'}},
    'x1c0w1j5': {'Class': 'River', 'ExtraProperties': {'NodeNics': ['x1c0s0b0'], 'VendorName': '1/1/5'}}},
    'Networks': {'NMN': {'Name': 'NMN', 'FullName': 'Nodes', 'IPRanges': ['127.9.0.0/24']}}})")
                 .status == 204U);
  BOOST_TEST(column(json("nodes @blue"), "name") == "cn7");
  BOOST_TEST(ids("?nid=7&state=Off") + ids("?nid=2") == "x1c0s0b0n0");
  const auto dump = ask("GET /v1/dumpstate");
  BOOST_TEST(shown(dump.body["Hardware"]["x1c0s0b0n0"]["ExtraProperties"]) ==
             "{'Colour':'red','NID':7,'Role':'Compute','Aliases':['cn7']}");
  BOOST_TEST(shown(dump.body["Hardware"]["x1c0w1"]["Children"]) == "['x1c0w1j5']");
  BOOST_TEST(!dump.text.contains("Hush"));
  const auto counter = get("/v1/version")["counter"].integer();
  BOOST_TEST(load(dump.text).status == 204U);
  BOOST_TEST(get("/v1/version")["counter"].integer() == counter);

  const auto search = [&](const std::string& query) {
    return column(get("/v1/search/hardware?" + query), "Xname");
  };
  BOOST_TEST(search("type=comptype_node&extra_properties.Role=Compute") == "x1c0s0b0n0");
  BOOST_TEST(search("node_nics=x1c0s0b0&parent=x1c0w1") == "x1c0w1j5");
  BOOST_TEST(status("GET /v1/search/hardware") == 400U);
  const auto entry = "{'Xname': 'x1c0s4b0n0', 'Class': 'River', 'ExtraProperties': {'NID': 8}}";
  BOOST_TEST(status("POST /v1/hardware", entry) == 201U);
  BOOST_TEST(status("POST /v1/hardware", entry) == 409U);
  BOOST_TEST(status("PUT /v1/hardware/x1c0s5b0n0", "{'ExtraProperties': {'NID': 8}}") == 409U);
  BOOST_TEST(status("PUT /v1/hardware/x1c0w1j5",
                    "{'ExtraProperties': {'NodeNics': ['x1c0s4b0'], 'VendorName': '1/1/6'}}") ==
             200U);
  BOOST_TEST(
      shown(must(
          "PUT /v1/hardware/x1c0w1",
          "{'ExtraProperties': {'SNMPPrivPassword': 'Hush', 'Model': 'M'}}")["ExtraProperties"]) ==
      "{'Model':'M'}");
  BOOST_TEST(search("node_nics=x1c0s0b0") + search("extra_properties.VendorName=1/1/6") ==
             "x1c0w1j5");
  must("DELETE /v1/hardware/x1c0w1");
  must("DELETE /v1/hardware/x1c0s4b0n0");
  BOOST_TEST(search("class=River") == "x1c0s0b0n0");

  BOOST_TEST(status("POST /v1/networks", "{'Name': 'NMN'}") == 409U);
  BOOST_TEST(status("PUT /v1/networks/CAN", "{'IPRanges': ['127.8.0.0/24']}") == 201U);
  BOOST_TEST(column(get("/v1/search/networks?ip_address=127.9.0.3"), "FullName") == "Nodes");
  must("DELETE /v1/networks/NMN");
  BOOST_TEST(column(get("/v1/networks"), "Name") == "CAN");
}

BOOST_FIXTURE_TEST_CASE(boot_parameters_are_boot_entries, cray_room) {
  start_with_nodes();
  const std::string all = "/apis/bss/boot/v1/bootparameters";
  const auto script = [&](const std::string& query) {
    return ask("GET /boot/v1/bootscript?" + query);
  };
  BOOST_TEST(script("nid=1").status == 404U);
  BOOST_TEST(script("arch=x86_64").status == 400U);
  must("POST Inventory/EthernetInterfaces",
       "{'MACAddress': '02:00:00:00:00:0a', 'ComponentID': 'x1c0s1b0n0'}");
  BOOST_TEST(status("POST " + all, "{'hosts': ['Default'], 'kernel': 'http://127.0.0.1/usual'}") ==
             201U);
  BOOST_TEST(status("POST " + all, "{'hosts': ['Default'], 'kernel': 'http://127.0.0.1/usual'}") ==
             400U);
  must("PUT " + all, "{'hosts': ['Service'], 'kernel': 'http://127.0.0.1/service'}");
  must("PUT " + all,
       "{'macs': ['02:00:00:00:00:0A'], 'kernel': 'http://127.0.0.1/own', 'cloud-init': "
       "{'meta-data': {'a': 1}}}");
  must("PATCH " + all, "{'nids': [3], 'params': 'quiet', 'cloud-init': {'meta-data': {'b': 2}}}");
  BOOST_TEST(shown(get(all + "?name=x1c0s1b0n0")) ==
             "[{'macs':['02:00:00:00:00:0a'],'params':'quiet','kernel':'http://127.0.0.1/"
             "own','cloud-init':{'meta-data':{'a':1,'b':2}}}]");
  BOOST_TEST(script("name=x1c0s0b0n0").text.contains("/usual xname=x1c0s0b0n0 nid=1 "));
  BOOST_TEST(muster("boot show nid2 --script").contains("/service "));
  // Firmware has no token, and asks the boot service.
  const auto own = http::fetch({.url = client_info()["boot"].text() +
                                       "/boot/v1/bootscript?mac=02:00:00:00:00:0a"})
                       .value()
                       .body;
  BOOST_TEST((own.contains("/own quiet xname=x1c0s1b0n0") &&
              own.contains("/boot/v1/bootscript?mac=02:00:00:00:00:0a&retry=1")));
  BOOST_TEST(script("mac=02:00:00:00:00:0a").text == own);
  BOOST_TEST(column(get("/boot/v1/endpoint-history"), "name") == "x1c0s0b0n0 x1c0s1b0n0");
  BOOST_TEST(shown(get("/boot/v1/hosts?nid=3").items().at(0)["MAC"]) == "['02:00:00:00:00:0a']");

  const auto before = last_event();
  for (const auto* body : {"{'nids': [1], 'kernel': 'http://127.0.0.1/k', 'params': 'a && shell'}",
                           "{'nids': [1, 99], 'kernel': 'http://127.0.0.1/k'}",
                           "{'nids': [1], 'params': 'quiet'}", "{'kernel': 'http://127.0.0.1/k'}"})
    BOOST_TEST(status("PUT " + all, body) == 400U, body);
  BOOST_TEST(status("DELETE " + all, "{'nids': [3, 1]}") == 404U);
  BOOST_TEST(last_event() == before);
  must("DELETE " + all, "{'nids': [3]}");
  muster("boot set --default --params loud");
  BOOST_TEST(shown(get("/boot/v1/dumpstate")["Params"]) ==
             "[{'hosts':['Default'],'params':'loud','kernel':'http://127.0.0.1/"
             "usual'},{'hosts':['Service'],'kernel':'http://127.0.0.1/service'}]");
}

BOOST_FIXTURE_TEST_CASE(a_transition_is_a_power_operation_that_locks_and_reservations_hold_back,
                        power_room) {
  discover("[power]\nstagger = \"0s\"\n");
  BOOST_TEST(column(get("Inventory/RedfishEndpoints?type=ChassisBMC&laststatus=DiscoverOK")
                        ["RedfishEndpoints"]) == "x1000c0b0");
  must("POST locks/lock", "{'NID': [2]}");
  const auto reserved = must("POST locks/service/reservations",
                             "{'NID': [3, 4], 'ReservationDuration': 5}")["Success"];
  const auto done = transition(
      "soft-off", fmt::format(R"({{'xname': 'x1000c0s0b0n0'}}, {{'xname': 'x1000c0s0b0n1'}},
    {{'xname': 'x1000c0s1b0n0', 'deputyKey': '{}'}}, {{'xname': 'x1000c0s1b0n1', 'deputyKey': 'guess'}},
    {{'xname': 'x1000c0b0'}}, {{'xname': 'x9c0s0b0n0'}})",
                              reserved.items().at(0)["DeputyKey"].text()));
  BOOST_TEST(done["operation"].text() == "Soft-Off");
  BOOST_TEST(shown(done["taskCounts"]) ==
             "{'total':6,'new':0,'in-progress':0,'failed':3,'succeeded':2,'un-supported':1}");
  wait_until("both are seen to be off",
             [&] { return ids("?state=Off") == "x1000c0s0b0n0 x1000c0s1b0n0"; });
  BOOST_TEST(
      column(get("/power-status?powerStateFilter=off&managementStateFilter=available")["status"],
             "xname") == ids("?state=Off"));
  const auto native = attempt("power off cn4 --yes");
  BOOST_TEST((native.output + native.errors).contains("reserved by local"));
  BOOST_TEST(power_of("x1000c0s1b0n1") == "on");

  BOOST_TEST(muster("why cn4").contains("reserved by local"));
  muster("request reboot cn4 --yes");
  BOOST_TEST(muster("queue").contains("its lock"));
  must("POST locks/reservations/remove", "{'NID': [4]}");
  wait_until("the request goes ahead",
             [&] { return muster("history cn4").contains("power.outcome"); });

  BOOST_TEST(column(transition("init", "{'xname': 'x1000c0s0b0n0'}")["tasks"], "taskStatus") ==
             "succeeded");
  wait_until("it is seen to be on", [&] { return power_of("x1000c0s0b0n0") == "on"; });
  BOOST_TEST(column(transition("on", "{'xname': 'x1000c0'}")["tasks"], "taskStatus") == "failed");
  BOOST_TEST(status("POST /transitions", "{'operation': 'dim', 'location': [{'xname': 'x1'}]}") ==
             400U);
  BOOST_TEST(status("DELETE /transitions/" + done["transitionID"].text()) == 400U);
}

BOOST_FIXTURE_TEST_CASE(only_the_soft_operations_leave_a_stubborn_node_running, power_room) {
  discover("[power]\ngrace = \"300ms\"\n");
  sim("ignore-shutdown cn1");
  BOOST_TEST(column(transition("soft-off", "{'xname': 'x1000c0s0b0n0'}")["tasks"], "error") ==
             "the shutdown had no effect");
  BOOST_TEST(column(transition("off", "{'xname': 'x1000c0s0b0n0'}")["tasks"],
                    "taskStatusDescription") == "forced off after the grace time");
}

BOOST_FIXTURE_TEST_CASE(a_transition_can_be_aborted, power_room) {
  discover("[power]\nchunk = 1\nstagger = \"1h\"\n");
  const auto id = must("POST /transitions",
                       "{'operation': 'force-off', 'location': [{'xname': 'x1000c0s0b0n0'}, "
                       "{'xname': 'x1000c0s0b0n1'}]}")["transitionID"]
                      .text();
  wait_until("the first is off",
             [&] { return get("/transitions/" + id)["taskCounts"]["succeeded"] == 1; });
  BOOST_TEST(status("DELETE /transitions/" + id) == 202U);
  wait_until("it has ended",
             [&] { return get("/transitions/" + id)["transitionStatus"] == "aborted"; });
  BOOST_TEST(power_of("x1000c0s0b0n1") == "on");
  muster("power on cn1 --yes");
  BOOST_TEST(column(get("/transitions")["transitions"], "operation") == "Force-Off On");
}

BOOST_AUTO_TEST_SUITE_END()
