#include <boost/test/unit_test.hpp>

#include "actors/discovery/rules/announcers.hpp"
#include "tests/actors/virtual_room.hpp"

using namespace muster;
using namespace muster::discovery;
using namespace std::chrono_literals;

namespace {

constexpr auto cabinet_plan = R"([[nodes]]
                                 xname = "x7c5s3b[0-1]n0"
                                 [[nodes]]
                                 xname = "x8c0s1b0n0"
                                 controller = "198.51.100.7:8443"
                                 [[cabinets]]
                                 xname = "x7"
                                 controller_base = "192.0.2.1/24"
                                 [[networks]]
                                 name = "management"
                                 ranges = ["203.0.113.0/24"]
                                 management = true)";

announcement alive(const std::string& host, const std::string& source = "203.0.113.9") {
  return {
      .source = source, .host = host, .port = 443, .uuid = "uuid-" + host, .max_age_seconds = 60};
}

struct fixture : test::virtual_room {
  fixture() { use(cabinet_plan); }

  void use(const std::string& toml) {
    import(toml);
    known.use(std::make_shared<locator>(store->latest().plan()), now);
  }

  std::string hints() {
    std::vector<std::string> lines;
    for (const auto& hint : known.take_hints())
      lines.push_back(hint.xname + " " +
                      (hint.what == controller_hint::kind::left ? "left" : hint.origin));
    return join(lines, "; ");
  }

  std::string hear(const announcement& heard) {
    known.hear(heard, now += 1ms);
    return hints();
  }

  value unexpected() {
    decide([&](auto& change,
               auto&) { return store_unexpected(change, known.take_changes(now)), value{}; },
           {})
        .value();
    return query("/discovery")["unexpected"];
  }

  announcers known;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(announcements_test, fixture)

BOOST_AUTO_TEST_CASE(a_location_comes_from_the_name_the_address_or_the_mac) {
  BOOST_TEST(hear(alive("X7C5S3B0.mgmt.example")) == "x7c5s3b0 https://203.0.113.9");
  BOOST_TEST(hear(alive("192.0.2.134")) == "x7c5s3b1 https://192.0.2.134");
  auto on_the_link = alive("fe80::7ff:fe05:3310");
  on_the_link.zone = "eth1";
  BOOST_TEST(hear(on_the_link) == "x7c5s3b1 https://[fe80::7ff:fe05:3310%25eth1]:443");
  auto by_uuid = alive("203.0.113.20");
  by_uuid.uuid = "11111111-2222-1333-8444-020007053310";
  BOOST_TEST(hear(by_uuid) == "x7c5s3b1 https://203.0.113.20");
  BOOST_TEST(unexpected().items().empty());
}

BOOST_AUTO_TEST_CASE(a_planned_address_stands_whatever_is_announced) {
  BOOST_TEST(hear(alive("x8c0s1b0", "10.9.9.9")) == "x8c0s1b0 ");
}

BOOST_AUTO_TEST_CASE(strangers_and_claims_from_outside_are_listed_and_not_adopted) {
  auto plain = alive("x7c5s3b1", "203.0.113.11");
  plain.https = false;
  BOOST_TEST(hear(alive("x9c0s0b0")) + hear(alive("x7c5s3b0", "10.9.9.9")) + hear(plain) == "");
  const auto listed = unexpected();
  BOOST_REQUIRE(listed.items().size() == 3U);
  BOOST_TEST(listed.items()[0]["reason"].text().contains("10.9.9.9 is outside"));
  const auto before = mark();
  now += 30s;
  hear(alive("x9c0s0b0"));
  unexpected();
  BOOST_TEST(mark() == before);

  use(std::string{cabinet_plan} + "\n[[nodes]]\nxname = 'x9c0s0b0n0'");
  BOOST_TEST(hints() == "x9c0s0b0 https://203.0.113.9");
  known.expire(now + 45s);
  BOOST_TEST(unexpected().items().empty());
}

BOOST_AUTO_TEST_CASE(changes_that_the_journal_refuses_are_stored_later) {
  hear(alive("gone", "203.0.113.1"));
  BOOST_TEST(unexpected().items().size() == 1U);
  known.expire(now += 60s);
  hear(alive("staying", "203.0.113.2"));
  hear(alive("passing", "203.0.113.3"));
  BOOST_TEST(known.take_changes(now).size() == 3U);
  hear({.alive = false, .source = "203.0.113.3", .uuid = "uuid-passing"});
  known.take_back();
  hear(alive("staying", "203.0.113.2"));
  const auto listed = unexpected();
  BOOST_TEST(listed.items().size() == 1U);
  BOOST_TEST(to_json(listed).contains("203.0.113.2"));
}

BOOST_AUTO_TEST_CASE(show_says_why_a_controllers_announcement_was_not_taken) {
  const auto reason = [&] {
    unexpected();
    return query("/location", {{"name", "x7c5s3b1n0"}})["management"]["reason"].text();
  };
  BOOST_TEST(hear({.source = "192.0.2.134", .fault = "no URL"}) == "");
  BOOST_TEST(reason() ==
             "192.0.2.134 was not adopted: it seems to be x7c5s3b1, but its announcement is "
             "malformed: no URL");
  BOOST_TEST(hear(alive("192.0.2.134", "192.0.2.134")) != "");
  BOOST_TEST(!reason().contains("malformed"));
}

BOOST_AUTO_TEST_CASE(repeats_are_dropped_and_byebye_or_max_age_brings_a_look) {
  BOOST_TEST(hear(alive("x7c5s3b0")) != "");
  BOOST_TEST(hear(alive("x7c5s3b0")) == "");
  BOOST_TEST(hear({.alive = false, .source = "203.0.113.9", .uuid = "uuid-x7c5s3b0"}) ==
             "x7c5s3b0 left");
  BOOST_TEST(hear(alive("x7c5s3b0")) != "");
  known.expire(now + 59s);
  BOOST_TEST(hints() == "");
  known.expire(now + 60s);
  BOOST_TEST(hints() == "x7c5s3b0 left");
}

BOOST_AUTO_TEST_CASE(an_address_belongs_to_one_controller_at_a_time) {
  hear(alive("x7c5s3b0"));
  BOOST_TEST(hear(alive("x7c5s3b1")) == "x7c5s3b0 left; x7c5s3b1 https://203.0.113.9");
}

BOOST_AUTO_TEST_CASE(a_flood_of_strangers_is_bounded_and_keeps_out_no_planned_controller) {
  for (std::size_t index = 0; index < announcers::max_unexpected + 50; ++index)
    known.hear(alive("stranger", fmt::format("10.0.{}.{}", index / 256, index % 256)), now);
  BOOST_TEST(known.take_changes(now).size() == announcers::max_unexpected);
  BOOST_TEST(hear(alive("x7c5s3b0")) != "");
  known.expire(now += 60s);
  BOOST_TEST(known.take_changes(now).size() <= 601U);
}

BOOST_AUTO_TEST_SUITE_END()
