#include <random>

#include <boost/test/unit_test.hpp>

#include "actors/hardware/rules/operator_changes.hpp"
#include "actors/hardware/rules/plan_changes.hpp"
#include "storage/selection.hpp"
#include "tests/actors/virtual_room.hpp"

using namespace muster;
using namespace muster::test;
using namespace std::chrono_literals;

namespace {

result<value> approve_set(storage::transaction& change, const api_call& call) {
  return hardware::approve_changes(change, call).value().reply;
}

constexpr auto two_node_blades = R"([[nodes]]
                                    xname = "x1c0s[4-5]b0n[0-1]"
                                    controller = "bmc[4-5]")";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(inventory_test, virtual_room)

BOOST_AUTO_TEST_CASE(unchanged_hardware_writes_nothing_in_a_day_of_polls_walks_and_restarts) {
  BOOST_TEST(node("n1")["state"].text() == "On");
  const auto before = mark();
  pass(3h);
  BOOST_TEST((at("bmc1").walks >= 3 && at("bmc1").walks <= 4));
  BOOST_TEST((at("bmc1").polls > 150 && at("bmc1").polls < 210));
  restart();
  rescan("@all");
  BOOST_TEST(mark() == before);
}

BOOST_AUTO_TEST_CASE(a_dimm_is_moved_whichever_side_is_walked_first) {
  const auto before = mark();
  at("bmc2").parts().push_back(dimm(3, at("bmc1").take("DIMM1").serial));
  rescan("n1");
  BOOST_TEST(where("A-01") == "");
  rescan("n2");
  BOOST_TEST(history("A-01") ==
             "part.added x1c0s1b0n0d1; part.removed x1c0s1b0n0d1; part.moved x1c0s2b0n0d3");

  at("bmc2").parts().push_back(dimm(4, at("bmc3").take("DIMM1").serial));
  rescan("n2");
  BOOST_TEST(where("C-01") == "x1c0s2b0n0d4");
  BOOST_TEST(history("c-01") ==
             "part.added x1c0s3b0n0d1; part.added x1c0s2b0n0d4; part.moved x1c0s2b0n0d4");
  BOOST_TEST(history("x1c0s3b0n0d1") == "part.added x1c0s3b0n0d1; part.moved x1c0s2b0n0d4");
  BOOST_TEST(where("C-01", before) == "x1c0s3b0n0d1");
  BOOST_TEST(
      to_json(query("/diff", {{"from", before}, {"set", "n3"}})) ==
      R"([{"location":"x1c0s2b0n0d4","name":"n2","what":"part","change":"moved","kind":"dimm",)"
      R"("serial":"C-01","from":"x1c0s3b0n0d1","to":"x1c0s2b0n0d4"}])");
}

BOOST_AUTO_TEST_CASE(a_part_from_a_silent_node_is_moved_and_the_node_stays) {
  at("bmc1").silent = true;
  at("bmc2").parts().push_back(dimm(3, "A-01"));
  rescan("n2");
  BOOST_TEST(where("A-01") == "x1c0s2b0n0d3");
  BOOST_TEST(where("A-02") == "x1c0s1b0n0d2");
  BOOST_TEST(node("n1")["state"].text() == "On");
}

BOOST_AUTO_TEST_CASE(a_part_from_a_node_that_is_off_is_moved_once_that_stops_listing_it) {
  at("bmc1").truth.nodes[0].contents.incomplete = {part_kind::dimm};
  at("bmc2").parts().push_back(dimm(3, at("bmc1").take("DIMM1").serial));
  at("bmc2").parts().push_back(dimm(4, "A-02"));
  rescan("n2");
  BOOST_TEST(where("A-01") == "x1c0s2b0n0d3");
  BOOST_TEST(where("A-02") == "x1c0s1b0n0d2 x1c0s2b0n0d4");
  at("bmc1").truth.nodes[0].contents.incomplete.clear();
  at("bmc1").take("DIMM2");
  rescan("n1");
  BOOST_TEST(history("A-02") ==
             "part.added x1c0s1b0n0d2; part.added x1c0s2b0n0d4; part.moved x1c0s2b0n0d4");
}

BOOST_AUTO_TEST_CASE(a_serial_in_two_places_is_shared_and_never_a_move) {
  at("bmc2").parts().push_back(dimm(3, "A-01"));
  rescan("n2");
  const auto settled = mark();
  rescan("@all");
  BOOST_TEST(mark() == settled);
  BOOST_TEST(where("A-01") == "x1c0s1b0n0d1 x1c0s2b0n0d3");
  at("bmc1").take("DIMM1");
  rescan("n1");
  BOOST_TEST(history("A-01") ==
             "part.added x1c0s1b0n0d1; part.added x1c0s2b0n0d3; part.shared x1c0s1b0n0d1; "
             "part.removed x1c0s1b0n0d1");
}

BOOST_AUTO_TEST_CASE(two_nodes_on_one_board_share_its_serial_and_move_together) {
  at("bmc4") = blade("D", 2);
  at("bmc5") = blade("E", 2);
  at("bmc4").parts(1)[1].serial = "D-00";
  import(two_node_blades);
  BOOST_TEST(history("D-00") == "part.added x1c0s4b0n0d0; part.added x1c0s4b0n1d0");
  BOOST_TEST(at("bmc4").walks == 1);
  BOOST_TEST(history("D") == "part.added x1c0s4b0n0; part.added x1c0s4b0n1");
  std::swap(at("bmc4"), at("bmc5"));
  rescan("x1c0s5");
  BOOST_TEST(where("D") == "x1c0s5b0n0 x1c0s5b0n1");
  BOOST_TEST(where("E-12") == "x1c0s4b0n1d2");
  BOOST_TEST(history("D").ends_with("part.moved x1c0s5b0n0; part.moved x1c0s5b0n1"));
}

BOOST_AUTO_TEST_CASE(a_node_keeps_its_number_when_the_controller_stops_listing_its_neighbour) {
  at("bmc4") = blade("D", 2);
  import(two_node_blades);
  auto& listed = at("bmc4").truth.nodes;
  listed.erase(listed.begin());
  listed[0].ordinal = 0;
  restart();
  BOOST_TEST(node("x1c0s4b0n0")["state"].text() == "Empty");
  BOOST_TEST(history("D-10") == "part.added x1c0s4b0n1d0");
}

BOOST_AUTO_TEST_CASE(a_new_node_is_a_replacement_also_with_no_serial_to_compare) {
  at("bmc1").truth = blade("Z").truth;
  at("bmc1").parts()[0].serial.clear();
  at("bmc2").silent = true;
  at("bmc3").truth = blade("B").truth;
  rescan("n[1,3]");
  BOOST_TEST(node("n1")["serial"].is_null());
  BOOST_TEST(history("n1").contains("node.replaced"));
  BOOST_TEST(where("B") == "x1c0s3b0n0");
  at("bmc2").silent = false;
  at("bmc2").truth = blade("Y").truth;
  rescan("n2");
  BOOST_TEST(history("n2").contains("node.replaced"));
}

BOOST_AUTO_TEST_CASE(slots_keep_their_xnames_when_the_controller_lists_only_full_ones) {
  const auto taken = at("bmc1").take("DIMM0");
  at("bmc1").parts()[1].location = "d0";
  at("bmc1").parts()[2].location = "d1";
  rescan("n1");
  BOOST_TEST(history("A-02") == "part.added x1c0s1b0n0d2");
  auto unknown_slot = dimm(9, "X");
  unknown_slot.location = "d0";
  at("bmc1").parts().push_back(unknown_slot);
  at("bmc1").parts().push_back(taken);
  rescan("n1");
  BOOST_TEST(where("A-00") == "x1c0s1b0n0d0");
  BOOST_TEST(where("X") == "x1c0s1b0n0d3");
}

BOOST_AUTO_TEST_CASE(a_partial_walk_removes_nothing) {
  auto& contents = at("bmc1").truth.nodes[0].contents;
  at("bmc1").take("DIMM1");
  at("bmc1").parts()[0].serial.clear();
  contents = {.found = {.parts = contents.found.parts},
              .incomplete = {part_kind::dimm},
              .firmware_incomplete = true};
  const auto before = mark();
  rescan("n1");
  BOOST_TEST(mark() == before);
  at("bmc1").truth.nodes.clear();
  rescan("n1");
  BOOST_TEST(mark() == before);
}

BOOST_AUTO_TEST_CASE(a_poll_notices_a_replacement_which_takes_over_the_names) {
  const auto before = mark();
  at("bmc1").truth = blade("Z").truth;
  pass(75s);
  BOOST_TEST(
      to_json(query("/nodes", {{"set", "@blue&@compute&nid000001"}})) ==
      R"([{"xname":"x1c0s1b0n0","name":"n1","nid":1,"state":"On","flag":"OK",)"
      R"("health":"up","role":"Compute",)"
      R"("serial":"Z","model":"R1","controller":"x1c0s1b0","controller_status":"reachable"}])");
  BOOST_TEST(history("n1").contains("node.replaced x1c0s1b0n0"));
  BOOST_TEST(history("A-00") == "part.added x1c0s1b0n0d0; part.removed x1c0s1b0n0d0");
  BOOST_TEST(where("A-00", before) == "x1c0s1b0n0d0");
}

BOOST_AUTO_TEST_CASE(a_poll_stores_power_and_health_and_power_on_brings_a_walk) {
  at("bmc1").truth.nodes[0].power = state::off;
  at("bmc1").truth.nodes[0].health = flag::alert;
  pass(75s);
  BOOST_TEST(node("@off")["flag"].text() == "Alert");
  BOOST_TEST(at("bmc1").walks == 1);
  at("bmc1").truth.nodes[0].power = state::on;
  pass(75s);
  BOOST_TEST(at("bmc1").walks == 2);
}

BOOST_AUTO_TEST_CASE(a_late_goodbye_does_not_hide_who_switched_a_node_off) {
  const auto is_explained_after = [&](const char* later) {
    at("bmc1").truth.nodes[0].power = state::on;
    rescan("n1");
    for (const value& data :
         {value{value::object{{"action", "off"}, {"outcome", "done"}, {"state", "Off"}}},
          value{value::object{{"state", later}}}})
      decide(
          [&](auto& change, auto&) {
            change.emit(data["outcome"].is_null() ? "node.state" : "power.outcome", "x1c0s1b0n0",
                        data);
            return value{};
          },
          {})
          .value();
    at("bmc1").truth.nodes[0].power = state::off;
    rescan("n1");
    return to_json(query("/why", {{"name", "n1"}})).contains("power.outcome");
  };
  BOOST_TEST(is_explained_after("Halt"));
  BOOST_TEST(!is_explained_after("Ready"));
}

BOOST_AUTO_TEST_CASE(in_approval_mode_hardware_changes_wait_and_power_does_not) {
  needs_approval = true;
  at("bmc1").truth = blade("Z").truth;
  at("bmc2").take("DIMM0");
  at("bmc2").truth.nodes[0].power = state::off;
  const auto taken = at("bmc3").take("DIMM0");
  rescan("@all");
  const auto waiting = mark();
  pass(5min);
  restart();
  BOOST_TEST(mark() == waiting);
  BOOST_TEST(node("n1")["serial"].text() == "A");
  BOOST_TEST(node("n2")["state"].text() == "Off");
  at("bmc3").parts().push_back(taken);
  rescan("n3");
  BOOST_TEST(history("n3").ends_with("approval.withdrawn x1c0s3b0n0"));

  const auto preview = decide(approve_set, {{"set", "@all"}, {"dry_run", "true"}}).value();
  BOOST_TEST(preview.items().size() == 2U);
  BOOST_TEST(preview.items()[0]["change"].text() == "replacement");
  BOOST_TEST(preview.items()[1]["summary"].text() == "removes 1 dimm");
  decide(approve_set, {{"set", "n1"}}).value();
  BOOST_TEST(node("n1")["serial"].text() == "Z");
  BOOST_TEST(where("B-00") == "x1c0s2b0n0d0");
}

BOOST_AUTO_TEST_CASE(a_node_that_the_plan_lacks_is_unexpected_until_it_is_planned) {
  at("bmc1") = blade("A", 2);
  rescan("n1");
  BOOST_TEST(query("/discovery")["unexpected"].items().at(0)["host"].text() == "x1c0s1b0n1");
  BOOST_TEST(where("A-10") == "");
  import("[[nodes]]\nxname = 'x1c0s1b0n[0-1]'\ncontroller = 'bmc1'");
  BOOST_TEST(where("A-10") == "x1c0s1b0n1d0");
  BOOST_TEST(query("/discovery")["unexpected"].items().empty());
}

BOOST_AUTO_TEST_CASE(shrinking_the_plan_disturbs_no_other_node_and_keeps_history) {
  const auto before = mark();
  const auto story = history("n1");
  decide(hardware::remove_from_plan, {{"set", "x1!n[1,3]"}}).value();
  BOOST_TEST(history("n1") == story);
  BOOST_TEST(at("bmc1").walks == 1);
  BOOST_TEST(query("/nodes", {{"set", "n2"}}).text() == "not in the plan: n2");
  BOOST_TEST(history("n2").ends_with("location.removed x1c0s2b0n0"));
  BOOST_TEST(history("nid2") == history("n2"));
  BOOST_TEST(history("x1c0s2").contains("node.removed x1c0s2b0n0"));
  BOOST_TEST(where("B-00") == "");
  BOOST_TEST(where("B-00", before) == "x1c0s2b0n0d0");
  pass(5min);
  BOOST_TEST(at("bmc2").polls == 0);
}

BOOST_AUTO_TEST_CASE(a_move_in_the_plan_carries_names_and_groups) {
  decide([](auto& change, auto& call) { return hardware::change_group(change, call, true); },
         {{"name", "Red"}, {"set", "n[1-2]"}})
      .value();
  decide(hardware::move_in_plan, {{"from", "n2"}, {"to", "x2c0s9b0n0"}}).value();
  BOOST_TEST(node("@red!1")["xname"].text() == "x2c0s9b0n0");
  BOOST_TEST(node("@cabinet:x2")["name"].text() == "n2");
  BOOST_TEST(history("B").ends_with("part.moved x2c0s9b0n0"));
  BOOST_TEST(history("n2").contains("node.discovered x1c0s2b0n0"));
  BOOST_TEST(decide(hardware::remove_from_plan, {{"set", "n1"}, {"revision", "1"}})
                 .error()
                 .message.contains("meanwhile"));
}

BOOST_AUTO_TEST_CASE(outliers_are_those_that_differ_from_most_of_their_siblings) {
  at("bmc1").take("DIMM0");
  at("bmc2").truth.nodes[0].contents.found.firmware["BIOS"] = "0.9";
  at("bmc3").parts()[1].details.set("capacity_mib", 15625);
  rescan("@all");
  const auto outliers = query("/parts/outliers");
  std::string found;
  for (const auto& one : outliers.items())
    found += fmt::format("{} {} {}/{}; ", one["name"].text(), one["trait"].text(),
                         one["value"].text(), one["usual"].text());
  BOOST_TEST(found ==
             "n1 dimm count 2/3; n1 memory in MiB 32768/49152; n2 firmware BIOS 0.9/1.0; ");
}

BOOST_AUTO_TEST_CASE(after_any_shuffle_of_dimms_each_is_on_record_where_it_is_and_the_past_stands) {
  std::mt19937 random{20260301};
  const auto any = [&]() -> device& { return at(fmt::format("bmc{}", 1 + random() % 3)); };
  std::map<std::string, value> past;
  for (int round = 0; round < 40; ++round) {
    for (int step = 0; step < 3; ++step) {
      std::swap(any().parts()[1 + random() % 3].serial, any().parts()[1 + random() % 3].serial);
      any().silent = random() % 4 == 0;
      if (random() % 2 == 0)
        rescan(fmt::format("n{}", 1 + random() % 3));
      if (random() % 8 == 0)
        restart();
    }
    for (auto& [origin, peer] : devices)
      peer.silent = false;
    rescan("@all");
    for (int index = 1; index <= 3; ++index)
      for (const auto& held : at(fmt::format("bmc{}", index)).parts())
        BOOST_TEST(where(held.serial) == fmt::format("x1c0s{}b0n0{}", index, held.location));
    past[mark()] = query("/parts");
  }
  for (const auto& [moment, parts] : past)
    BOOST_CHECK(query("/parts", {{"at", moment}}) == parts);
}

BOOST_AUTO_TEST_CASE(whatever_controllers_report_the_record_settles_and_is_consistent) {
  std::mt19937 random{5};
  const auto chance = [&](unsigned one_in) { return random() % one_in == 0; };
  const auto any_serial = [&] { return chance(5) ? "" : fmt::format("S{}", random() % 12); };
  const auto scramble = [&](device& peer) {
    peer.truth = blade("D", 1 + random() % 2).truth;
    for (auto& listed : peer.truth.nodes) {
      auto& parts = listed.contents.found.parts;
      for (auto& held : parts)
        held.serial = any_serial();
      listed.serial = parts[0].serial;
      listed.power = chance(6) ? state::empty : chance(3) ? state::off : state::on;
      std::erase_if(parts,
                    [&](const part& held) { return held.kind == part_kind::dimm && chance(4); });
      if (chance(3))
        listed.contents.incomplete = {part_kind::dimm};
    }
    peer.silent = chance(5);
  };
  at("bmc4") = blade("D", 2);
  at("bmc5") = blade("E", 2);
  import(two_node_blades);
  for (int round = 0; round < 150; ++round) {
    BOOST_TEST_CONTEXT("round " << round) {
      needs_approval = chance(4);
      scramble(at(chance(2) ? "bmc4" : "bmc5"));
      rescan("@all");
      if (chance(2))
        decide(approve_set, {{"set", "@all"}}).value();
      rescan("@all");
      const auto settled = mark();
      rescan("@all");
      BOOST_REQUIRE(mark() == settled);
      const auto parts = query("/parts");
      std::map<std::string, std::vector<std::string>> places;
      for (const auto& held : parts.items())
        if (!held["serial"].is_null())
          places[held["serial"].text()].push_back(held["location"].text());
      for (const auto& [serial, locations] : places)
        BOOST_REQUIRE(where(serial) == join(locations, " "));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
