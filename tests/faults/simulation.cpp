#include "tests/faults/simulation.hpp"

#include "storage/verify.hpp"
#include "tests/faults/people.hpp"

namespace muster::faults {
namespace {

constexpr auto storm_time = 10min;
constexpr auto longest_calm = 45min;
constexpr auto tick_interval = 500ms;

class simulation {
 public:
  simulation(std::uint64_t seed, bool is_traced) : world_{seed} {
    world_.is_traced = is_traced;
    set_up(journal_);
    for (const auto make : {cabling_scene, discovery_scene, fabric_scene, layouts_scene, boot_scene,
                            workers_scene, standby_scene})
      scenes_.push_back(make(world_, room_, journal_));
    journal_.witness = [this](const changes& news) { promises_.after_commit(news); };
    journal_.listener = [this](const changes& news) {
      for (const auto& one : hub_->parts)
        one->follow(news);
    };
    room_.is_drained = [this](int node) {
      return !journal_.latest()
                  .get<health_record>(xname_of(node))
                  .value_or(health_record{})
                  .holds.empty();
    };
    world_.after({}, [this] { start_hub(); });
    world_.after({}, [this] { each_second(); });
  }

  /// The hub's tasks hold snapshots, which must go before the store does.
  ~simulation() { world_.forget_hub(); }

  run_report run() {
    std::string broken;
    try {
      while (!is_at_rest_)
        step();
      journal_.check_past();
      const auto faults = storage::verify(journal_.store()).faults;
      require(faults.empty(), "the store is not whole: {}", join(faults, "; "));
    } catch (const std::exception& cause) {
      broken = cause.what();
    }
    world_.tally["events"] = journal_.latest().seq();
    world_.tally["seconds"] = seconds_;
    return {broken, journal_.digest(), world_.tally};
  }

 private:
  void step() {
    try {
      world_.run_next();
    } catch (const crash&) {
      world_.note("THE HUB CRASHES");
      ++world_.tally["crashes"];
      room_.cut_links();
      world_.forget_hub();
      people_.reset();
      hub_.reset();
      journal_.recover();
      world_.after(world_.between(100ms, world_.chance(0.2) ? 2min : 3s), [this] { start_hub(); });
    }
  }

  void start_hub() {
    world_.note("the hub starts");
    hub_.emplace(world_, room_, journal_, rules_,
                 std::bind_front(&promises::before_signal, &promises_),
                 std::bind_front(&promises::before_command, &promises_));
    people_.emplace(*hub_, promises_);
    for (const auto make : {hardware_part, health_part, power_part, repair_part, incident_part})
      hub_->parts.push_back(make(*hub_));
    for (const auto& one : scenes_)
      hub_->parts.push_back(one->start(*hub_));
    tick();
  }

  void tick() {
    world_.post_later(tick_interval, [this] { tick(); });
    for (const auto& one : hub_->parts)
      one->tick();
  }

  void each_second() {
    world_.after(1s, [this] { each_second(); });
    const std::chrono::seconds age{++seconds_};
    world_.is_stormy = age < storm_time;
    room_.live();
    for (const auto& one : scenes_)
      one->live();
    if (age % 1min == 0s)
      journal_.remember();
    world_.is_stormy ? storm() : calm(age - storm_time);
  }

  void storm() {
    if (world_.strikes(fault::clock, 0.003)) {
      const auto by =
          world_.between(3s, world_.chance(0.3) ? 48h : 5min) * (world_.chance(0.5) ? 1 : -1);
      world_.note(fmt::format("the clock steps by {} s", by / 1s));
      ++world_.tally["clock steps"];
      world_.step_clock(by);
    }
    if (journal_.is_full ? world_.chance(0.05) : world_.strikes(fault::disk, 0.002)) {
      journal_.is_full = !journal_.is_full;
      world_.note(journal_.is_full ? "the disk is full" : "the disk has room");
    }
    if (people_ && world_.strikes(fault::people, 0.06))
      people_->interfere();
  }

  void calm(std::chrono::seconds age) {
    journal_.is_full = false;
    if (age % 5s != 0s || !people_)
      return;
    // Seldom, so that the hub has the time to finish what it has begun.
    if (age % 5min == 0s)
      room_.mend();
    auto unrest = room_.has_jobs() ? "a job runs" : promises_.unrest();
    for (const auto& one : hub_->parts)
      unrest = unrest.empty() ? one->unrest() : unrest;
    is_at_rest_ = unrest.empty();
    require(age < longest_calm, "{} minutes after the last fault, {}", age / 1min, unrest);
    people_->tidy();
  }

  world world_;
  paper_journal journal_{world_};
  paper_room room_{world_};
  promises promises_{room_, journal_};
  remediation::repair_rules rules_ = usual_rules();
  std::vector<std::unique_ptr<scene>> scenes_;
  std::optional<paper_hub> hub_;
  std::optional<people> people_;
  std::uint64_t seconds_ = 0;
  bool is_at_rest_ = false;
};

}  // namespace

run_report simulate(std::uint64_t seed, bool is_traced) {
  return simulation{seed, is_traced}.run();
}

}  // namespace muster::faults
