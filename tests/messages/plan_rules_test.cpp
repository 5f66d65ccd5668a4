// Checking, comparing and changing a plan.
#include "messages/plan_rules.hpp"

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"

using namespace muster;

namespace {

template <class T>
std::string keys(const std::vector<T>& records) {
  std::vector<std::string> found;
  found.reserve(records.size());
  for (const auto& record : records)
    found.push_back(key_of(record));
  return join(found, " ");
}

struct small_room {
  plan room =
      merge({}, {.locations = {{.xname = "x1c0s10b0n0", .name = "solo", .nid = 3},
                               {.xname = "x1c0s10b0", .address = "192.0.2.10"},
                               {.xname = "x1c0s1b0n0", .name = "left", .nid = 1, .role = "Compute"},
                               {.xname = "x1c0s1b0n1", .name = "right", .nid = 2}},
                 .cables = {{"x1c0w9", "1", "x1c0s1b0"}, {"x1c0w9", "2", "x1c0s10b0", "x1c0w9j2"}}})
          .value();

  std::string refusal(location place) const {
    const auto merged = merge(room, {.locations = {std::move(place)}});
    return merged ? "accepted" : merged.error().message;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(plan_rules_test, small_room)

BOOST_AUTO_TEST_CASE(controllers_and_switches_get_entries_in_natural_order) {
  BOOST_TEST(keys(room.locations) == "x1c0s1b0 x1c0s1b0n0 x1c0s1b0n1 x1c0s10b0 x1c0s10b0n0 x1c0w9");
}

BOOST_AUTO_TEST_CASE(no_word_may_stand_for_two_places) {
  const std::string xname = "x2c0s0b0n0";
  BOOST_TEST(refusal({.xname = xname, .name = "LEFT"}) ==
             "duplicate name left: both x1c0s1b0n0 and x2c0s0b0n0 have it");
  BOOST_TEST(refusal({.xname = xname, .nid = 2}).starts_with("duplicate nid 2"));
  for (const auto* name : {"nid000002", "nid2", "2"})
    BOOST_TEST(refusal({.xname = xname, .aliases = {name}}).ends_with("is the nid of x1c0s1b0n1"));
  BOOST_TEST(refusal({.xname = xname, .name = "X01c0w9"}).ends_with("is the xname of x1c0w9"));
  BOOST_TEST(refusal({.xname = xname, .name = "nid000004", .nid = 4}) == "accepted");
  BOOST_TEST(refusal({.xname = "x2c0s0b0", .ip = "192.0.2.10"})
                 .starts_with("duplicate controller address"));
}

BOOST_AUTO_TEST_CASE(a_name_cannot_carry_anything_into_another_file) {
  for (const auto* name : {"a b", "a,b", "a\nb", "$(id)", "-rf", "a[1]", "../a"})
    BOOST_TEST(refusal({.xname = "x2c0s0b0n0", .name = name}).contains("may hold only"), name);
  BOOST_TEST(refusal({.xname = "x2", .name = "Rack 4"}) == "accepted");
  BOOST_TEST(refusal({.xname = "x2", .name = "Rack\x1b"}).contains("no rack name"));
}

BOOST_AUTO_TEST_CASE(adding_updates_only_the_fields_that_are_given) {
  const auto after = merge(room, {.locations = {{.xname = "x1c0s1b0n0", .role = "Service"},
                                                {.xname = "x1c0s10b0"},
                                                {.xname = "x1c0s10b0n1"}}})
                         .value();
  const auto difference = compare(room, after);
  BOOST_TEST(keys(difference.locations.added) == "x1c0s10b0n1");
  BOOST_REQUIRE(difference.locations.changed.size() == 1);
  BOOST_CHECK(difference.locations.changed[0].second ==
              (location{.xname = "x1c0s1b0n0", .name = "left", .nid = 1, .role = "Service"}));
  BOOST_TEST(keys(compare(after, room).locations.removed) == "x1c0s10b0n1");
  BOOST_TEST(compare(room, merge(room, room).value()).empty());
}

BOOST_AUTO_TEST_CASE(a_new_cable_replaces_the_old_one_but_takes_no_port_in_use) {
  BOOST_TEST(keys(merge(room, {.cables = {{"x1c0w9", "7", "x1c0s1b0"}}})->cables) ==
             "x1c0w9:2 x1c0w9:7");
  BOOST_TEST(merge(room, {.cables = {{"x1c0w9", "2", "x1c0s1b0"}}}).error().message ==
             "two devices on port 2 of x1c0w9: x1c0s10b0 and x1c0s1b0");
}

BOOST_AUTO_TEST_CASE(a_controller_and_its_cable_go_with_its_last_node) {
  const auto removed = [&](const std::vector<std::string>& xnames) {
    const auto difference = compare(room, remove_locations(room, xnames).value());
    return keys(difference.locations.removed) + '|' + keys(difference.cables.removed);
  };
  BOOST_TEST(removed({"x1c0s1b0n0"}) == "x1c0s1b0n0|");
  BOOST_TEST(removed({"x1c0s10b0n0"}) == "x1c0s10b0 x1c0s10b0n0|x1c0w9:2");
  BOOST_TEST(removed({"x1c0s1"}) == "x1c0s1b0 x1c0s1b0n0 x1c0s1b0n1|x1c0w9:1");
  BOOST_TEST(removed({"x1c0w9"}) == "x1c0w9|x1c0w9:1 x1c0w9:2");
  BOOST_CHECK(remove_locations(room, {"x7"}).error().kind == error_kind::not_found);
}

BOOST_AUTO_TEST_CASE(a_node_that_moves_takes_along_a_controller_that_it_has_to_itself) {
  const auto moved = move_location(room, "x1c0s10b0n0", "x2c0s5b0n0").value();
  BOOST_TEST(find_location(moved, "x2c0s5b0n0")->name == "solo");
  BOOST_TEST(find_location(moved, "x2c0s5b0")->address == "192.0.2.10");
  BOOST_TEST(moved.cables[1].device == "x2c0s5b0");
  BOOST_TEST(keys(move_location(room, "x1c0s1b0n1", "x2c0s5b0n0")->locations) ==
             "x1c0s1b0 x1c0s1b0n0 x1c0s10b0 x1c0s10b0n0 x1c0w9 x2c0s5b0 x2c0s5b0n0");
  BOOST_TEST(keys(move_location(room, "x1c0s10b0n0", "x1c0s1b0n2")->cables) == "x1c0w9:1");
}

BOOST_AUTO_TEST_CASE(a_move_needs_a_free_place_of_the_same_type) {
  BOOST_CHECK(move_location(room, "x1", "x20")->cables[1] ==
              (cable{"x20c0w9", "2", "x20c0s10b0", "x20c0w9j2"}));
  BOOST_CHECK(move_location(room, "x1c0s1", "x1c0s10").error().kind == error_kind::conflict);
  BOOST_TEST(move_location(room, "x1c0s1", "x2").error().message ==
             "cannot move the ComputeModule x1c0s1 to the Cabinet x2");
}

BOOST_AUTO_TEST_SUITE_END()
