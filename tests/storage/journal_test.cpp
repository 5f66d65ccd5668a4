#include "storage/journal.hpp"

#include <latch>
#include <random>

#include <boost/test/unit_test.hpp>

#include "tests/support/scratch_dir.hpp"

using namespace muster;
using namespace muster::storage;
using namespace std::chrono_literals;

namespace {

struct counter {
  static constexpr std::string_view table = "counter";
  std::int64_t count = 0;
  static void fields(auto& self, auto&& field) { field("count", self.count); }
};

void set(transaction& change, const std::string& key, std::int64_t count) {
  count < 0 ? change.erase<counter>(key) : change.put(key, counter{count});
  change.emit("counter.set", key, value::object{{"count", count}});
}

std::int64_t count_in(const snapshot& view, std::string_view key = "a") {
  return view.get<counter>(key).value_or(counter{-1}).count;
}

const timestamp noon = std::chrono::sys_days{std::chrono::year{2026} / 3 / 1} + 12h;

/// A store that is written on the test's own thread, under a virtual clock.
struct fixture {
  fixture() { reopen(); }

  void reopen() {
    output.reset();
    data.reset();
    data = store::open(dir.path(), store::access::write).value();
    output = std::make_unique<writer>(*data);
  }

  void pass(std::chrono::microseconds time) { clock = {clock.wall + time, clock.elapsed + time}; }

  void commit(const std::string& key, std::int64_t count) {
    transaction change{data->latest(), "test"};
    set(change, key, count);
    output->begin(clock);
    output->add(change);
    BOOST_REQUIRE(output->finish());
  }

  std::int64_t count_at(timestamp time) const {
    return count_in(data->at(time, clock.wall).value());
  }

  test::scratch_dir dir;
  clock_reading clock{noon, 0s};
  std::unique_ptr<store> data;
  std::unique_ptr<writer> output;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(journal_test)

BOOST_FIXTURE_TEST_CASE(every_past_moment_reads_as_it_was_also_after_a_restart, fixture) {
  std::mt19937 random{7};
  const std::vector<std::string> keys{"n1", "n10", "n1x", "n2", ""};
  std::vector<std::map<std::string, std::int64_t>> past{{}};
  for (int step = 0; step < 200; ++step) {
    auto now = past.back();
    const auto& key = keys[random() % keys.size()];
    const auto count = static_cast<std::int64_t>(random() % 4) - 1;
    count < 0 ? void(now.erase(key)) : void(now[key] = count);
    pass(1s);
    commit(key, count);
    past.push_back(now);
    if (step == 100)
      reopen();
  }
  for (std::size_t step = 0; step < past.size(); ++step) {
    const auto view = data->at(noon + step * 1s + 500ms, clock.wall).value();
    BOOST_TEST(view.seq() == step);
    std::map<std::string, std::int64_t> listed;
    view.each<counter>(
        [&](std::string_view key, counter found) { listed.emplace(key, found.count); });
    BOOST_CHECK(listed == past[step]);
    for (const auto& key : keys)
      BOOST_TEST(count_in(view, key) == (past[step].contains(key) ? past[step][key] : -1));
  }
  BOOST_TEST(data->at("seq:201").error().message ==
             "there is no event 201 yet: the journal ends at seq:200");
}

BOOST_FIXTURE_TEST_CASE(a_clock_that_was_wrong_for_a_while_spoils_no_other_time, fixture) {
  for (const auto error : {24h * 365 * 70, -24h * 365 * 50}) {
    const auto start = clock.wall;
    commit("a", 1);
    pass(10min);
    clock.wall += error;
    commit("a", 2);
    pass(10min);
    clock.wall -= error;
    commit("a", 3);
    BOOST_TEST(data->latest().event(data->latest().seq() - 1)["type"].text() == "clock.stepped");
    pass(10min);
    commit("a", 4);
    reopen();
    BOOST_TEST(count_at(start + 5min) == 1);
    BOOST_TEST(count_at(start + error + 15min) == 2);
    BOOST_TEST(count_at(start + 25min) == 3);
    BOOST_TEST(count_at(start + 30min) == 4);
    pass(1h);
  }
  BOOST_TEST(data->latest().events_about("hub").size() == 4U);
}

BOOST_FIXTURE_TEST_CASE(a_step_back_while_stopped_is_recorded, fixture) {
  commit("a", 1);
  pass(1h);
  commit("a", 2);
  reopen();
  clock.wall -= 10min;
  commit("a", 3);
  BOOST_TEST(data->latest().event(3)["type"].text() == "clock.stepped");
  BOOST_TEST(count_at(noon + 30min) == 1);
  BOOST_TEST(count_at(clock.wall) == 3);
}

BOOST_FIXTURE_TEST_CASE(a_commit_is_seen_whole_and_its_events_name_their_cause, fixture) {
  commit("a", 1);
  transaction change{data->latest(), "ann"};
  change.follow({1});
  set(change, "a", 2);
  change.lead();
  set(change, "b", 2);
  output->begin(clock);
  output->add(change);
  BOOST_TEST(data->latest().seq() == 1U);
  BOOST_REQUIRE(output->finish());
  BOOST_TEST(count_in(data->at("seq:2").value(), "b") == 2);
  BOOST_TEST(to_json(data->latest().event(3)) ==
             R"({"epoch":1,"seq":3,"time":"2026-03-01T12:00:00.000000Z","type":"counter.set",)"
             R"("subject":"b","cause":2,"by":"ann","commit":2,"data":{"count":2}})");
  BOOST_TEST(data->latest().event(2)["cause"].integer() == 1);
}

BOOST_FIXTURE_TEST_CASE(a_decision_conflicts_only_with_what_it_read, fixture) {
  transaction reads_a{data->latest(), "test"};
  transaction reads_b{data->latest(), "test"};
  transaction reads_all{data->latest(), "test"};
  BOOST_TEST(!reads_a.has<counter>("a"));
  BOOST_TEST(!reads_b.has<counter>("b"));
  reads_all.whole<counter>();
  commit("a", 1);
  BOOST_TEST(output->conflicts(reads_a));
  BOOST_TEST(!output->conflicts(reads_b));
  BOOST_TEST(output->conflicts(reads_all));
}

BOOST_FIXTURE_TEST_CASE(concurrent_updates_lose_nothing_and_leave_no_gap, fixture) {
  constexpr int updates = 300;
  journal log{*data};
  std::latch finished{updates};
  std::atomic<int> failures = 0;
  for (int index = 0; index < updates; ++index)
    log.update<void>(
        "test",
        [](transaction& change) {
          set(change, "a", change.get<counter>("a").value_or(counter{}).count + 1);
          return result<>{};
        },
        [&](const result<>& done, sequence first) {
          failures += !done || data->latest().seq() < first;
          finished.count_down();
        });
  finished.wait();
  BOOST_TEST(failures == 0);
  BOOST_TEST(count_in(data->latest()) == updates);
  std::int64_t seen = 0;
  data->latest().events_after(0, [&](std::string_view event) {
    return decode<value>(event).value()["data"]["count"] == ++seen;
  });
  BOOST_TEST(seen == updates);
}

BOOST_FIXTURE_TEST_CASE(a_decision_that_fails_commits_nothing, fixture) {
  journal log{*data};
  const auto done = log.update_and_wait<void>("test", [](transaction& change) -> result<> {
    set(change, "a", 1);
    return fail("second thoughts");
  });
  BOOST_TEST(done.error().message == "second thoughts");
  BOOST_TEST(data->latest().seq() == 0U);
}

BOOST_FIXTURE_TEST_CASE(a_store_in_use_or_of_a_newer_format_is_refused, fixture) {
  commit("a", 1);
  BOOST_TEST(store::open(dir.path(), store::access::write).error().message.contains("in use"));
  BOOST_TEST(store::open(dir.path(), store::access::read).error().message.contains("in use"));
  data.reset();
  BOOST_TEST(count_in(store::open(dir / "store", store::access::read).value()->latest()) == 1);
  dir.write("store/FORMAT", "2\n");
  BOOST_TEST(
      store::open(dir.path(), store::access::write).error().message.contains("has format 2"));
}

BOOST_AUTO_TEST_CASE(moments_are_read_as_people_write_them) {
  const auto read = [](std::string_view text) {
    return to_string(std::get<timestamp>(parse_moment(text, noon).value()));
  };
  ::setenv("TZ", "CET-1", 1);
  BOOST_TEST(read("2026-02-03T04:05:06.25Z") == "2026-02-03T04:05:06.250000Z");
  BOOST_TEST(read("2026-02-03t04:05:06,123456789-01:30") == "2026-02-03T05:35:06.123456Z");
  BOOST_TEST(read("2026-02-03 04:05") == "2026-02-03T03:05:00.000000Z");
  BOOST_TEST(read("2026-02-03") == "2026-02-02T23:00:00.000000Z");
  BOOST_TEST(read("2h ago") == "2026-03-01T10:00:00.000000Z");
  BOOST_TEST(read("1 day 30 minutes ago") == "2026-02-28T11:30:00.000000Z");
  BOOST_TEST(std::get<sequence>(parse_moment("seq:12", noon).value()) == 12U);
  for (const auto* bad :
       {"", "2h", "ago", "-2h ago", "2026-02-30", "2026-02-03T25:00Z", "seq:-1", "nan s ago"})
    BOOST_TEST(!parse_moment(bad, noon), bad);
}

BOOST_AUTO_TEST_SUITE_END()
