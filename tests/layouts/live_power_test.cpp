// Readings from the simulator's meters, and the budgets that they count against.
#include <algorithm>

#include <boost/test/unit_test.hpp>

#include "actors/layouts/rules/keeper.hpp"
#include "actors/layouts/rules/loading.hpp"
#include "messages/hardware.hpp"
#include "storage/journal.hpp"
#include "tests/end_to_end/real_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

struct metered_room : real_room {
  void start(const std::string& min_interval) {
    discover(
        "[redfish]\npoll_interval = \"0.2s\"\n[power]\nstagger = \"0s\"\n"
        "[layouts]\ndead_band = 20\nmin_interval = \"" +
        min_interval + "\"\n");
  }

  std::int64_t total() {
    return json("layout get power entity=Cluster")
        .items()
        .at(0)["values"]["CurrentSumPower"]
        .integer();
  }
  void await_total(std::int64_t watts) {
    wait_until(fmt::format("the total is {} W", watts), [&] { return total() == watts; });
  }
  /// Every controller is asked at least once more.
  void await_polls() {
    const auto requests = [&] { return parse_json(sim("stats")).value()["requests"].integer(); };
    wait_until("polls have come", [&, before = requests()] { return requests() > before + 150; });
  }
  std::ptrdiff_t count(const std::string& type) {
    return std::ranges::count_if(events(), [&](const value& one) { return one["type"] == type; });
  }
};

/// The keeper without a hub, and one node that draws 300 W.
struct kept_layout {
  kept_layout() {
    commit([](storage::transaction& change) {
      change.put(node, location{node});
      change.put("plan", revision_record{1});
      change.put(node, node_record{state::on});
    });
    rules->submit({"ada", true,
                   [](layouts::workbench& bench) {
                     return to_json(load_layout(bench, {"power", {{}}, true}).value());
                   },
                   [](const auto&) {}});
    while (rules->has_requests())
      run_round();
    rules->take_samples({{node, 300, true}});
    run_round();
  }

  void commit(const layouts::step& write) {
    journal
        .update_and_wait<void>("ada",
                               [&](storage::transaction& change) {
                                 write(change);
                                 change.emit("test", node, {});
                                 return result<>{};
                               })
        .value();
  }

  void pull() {
    commit([](storage::transaction& change) { change.erase<node_record>(node); });
    rules->hear({{std::string{node_record::table}, node}});
  }

  void restart() {
    rules.emplace(config, [](const auto&) {}).start(store->latest());
  }

  void run_round(const result<>& stored = {}) {
    auto batch = rules->next_requests(now += std::chrono::minutes{1});
    BOOST_REQUIRE(!batch.empty());
    auto round = rules->decide(std::move(batch), store->latest());
    if (stored)
      commit([&](storage::transaction& change) {
        for (const auto& write : *round.writes)
          write(change);
      });
    rules->finish(std::move(round), stored, store->latest(), now);
  }

  long double watts() const {
    const auto power = storage::read_layout(store->latest(), "power").value();
    return layouts::as_number(
        power.state->get({*power.find(node), *power.state->keys().find("CurrentPower")}));
  }

  static constexpr const char* node = "x1c0s1b0n0";
  scratch_dir dir;
  std::unique_ptr<storage::store> store =
      storage::store::open(dir.path(), storage::store::access::write).value();
  storage::journal journal{*store};
  settings config;
  std::optional<layouts::keeper> rules{std::in_place, config, [](const auto&) {}};
  instant now;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(live_power_test, metered_room)

BOOST_AUTO_TEST_CASE(readings_beyond_the_dead_band_reach_the_totals) {
  start("0.05s");
  await_polls();
  sim("stats --urls " + dir / "urls");
  BOOST_TEST(!content_of(dir / "urls").contains("EnvironmentMetrics"));
  muster("layout load power --from-plan");
  await_total(2800);

  const auto quiet = events().size();
  sim("watts cn[1-8] 369");
  await_polls();
  BOOST_TEST(events().size() == quiet);

  muster("layout update power entity=x1000 BudgetWatts=3000");
  sim("watts cn2 600");
  await_total(3050);
  BOOST_TEST(count("layout.limit_exceeded") == 1);
  sim("pull x1000c0s0");
  await_total(2100);
  BOOST_TEST(count("layout.limit_cleared") == 1);
}

BOOST_AUTO_TEST_CASE(readings_are_committed_no_more_often_than_the_minimum_interval) {
  start("1h");
  muster("layout load power --from-plan");
  wait_until("a reading is stored", [&] { return total() > 0; });
  sim("watts cn[1-8] 900");
  await_polls();
  BOOST_TEST(count("layout.measured") == 1);
}

BOOST_AUTO_TEST_CASE(power_on_holds_back_what_would_pass_the_budget) {
  start("0.05s");
  muster("power off cn[3-8] --yes");
  muster("layout load power --from-plan");
  await_total(760);
  muster("layout update power entity=@all MaxWatts=510");
  muster("layout update power entity=x1000 BudgetWatts=2300");

  sim("power-delay cn[3-4] 600000");
  muster("power on cn[3-4] --no-wait");
  const auto held = attempt("power on cn[1,5-8]");
  BOOST_TEST(held.status == 1);
  BOOST_TEST(held.output.contains("cn[6-8]  3      refused"), held.output);
  BOOST_TEST(held.output.contains("x1000 to 2760 W, over its budget of 2300 W"));
  BOOST_TEST(node("cn5")["state"].text() == "On");
  BOOST_TEST(attempt("power cycle cn6 --yes").output.contains("over its budget"));

  muster("layout update power entity=x1000 BudgetWatts+=500");
  BOOST_TEST(json("power on cn6")["counts"]["done"].integer() == 1);
}

BOOST_AUTO_TEST_CASE(a_node_that_is_pulled_on_standby_draws_nothing) {
  start("0.05s");
  muster("power off cn[1-2] --yes");
  muster("layout load power --from-plan");
  await_total(2120);
  sim("pull x1000c0s0");
  await_total(2100);
}

BOOST_FIXTURE_TEST_CASE(a_node_that_is_pulled_while_the_disk_is_full_draws_nothing, kept_layout) {
  pull();
  run_round(fail(error_kind::unavailable, "the disk is full"));
  BOOST_TEST(watts() == 300);
  run_round();
  BOOST_TEST(watts() == 0);
  BOOST_TEST(!rules->has_samples());
}

BOOST_FIXTURE_TEST_CASE(a_node_that_is_pulled_just_before_a_crash_draws_nothing, kept_layout) {
  pull();
  restart();
  run_round();
  BOOST_TEST(watts() == 0);
}

BOOST_AUTO_TEST_CASE(a_budget_holds_while_the_automatic_update_is_off) {
  start("0.05s");
  muster("power off cn[3-8] --yes");
  muster("layout load power --from-plan");
  await_total(760);
  muster("layout update power entity=x1000 BudgetWatts=1500");
  muster("layout autoupdate power off");
  sim("watts cn1 900");
  wait_until("the reading is stored",
             [&] { return muster("layout show power entity=cn1").contains("CurrentPower=900"); });
  BOOST_TEST(total() == 760);
  BOOST_TEST(attempt("power on cn3").output.contains("x1000 to 2200 W"));
}

BOOST_AUTO_TEST_CASE(a_rack_that_is_all_off_is_judged_by_the_nodes_that_run_elsewhere) {
  start("0.05s");
  muster("power off cn[1-4] --yes");
  muster("layout load power " + dir.write("power.conf", R"(Root=Cluster
Entity=Cluster Type=Center Enclosed=cold,warm
Entity=cold,warm Type=Rack BudgetWatts=1000,2000 Enclosed=cn[1-8])"));
  await_total(1440);
  const auto held = attempt("power on cn[1-4]");
  BOOST_TEST(held.output.contains("cn[3-4]  2      refused"), held.output);
  BOOST_TEST(held.output.contains("cold to 1060 W"));
}

BOOST_AUTO_TEST_SUITE_END()
