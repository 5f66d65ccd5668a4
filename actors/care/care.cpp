#include "actors/care/care.hpp"

#include "actors/care/backup_stage.hpp"
#include "actors/care/rules/findings.hpp"
#include "actors/support/pause.hpp"
#include "storage/retention.hpp"

namespace muster::care {
namespace {

using namespace std::chrono_literals;

class care_subsystem final : public subsystem {
 public:
  explicit care_subsystem(hub_context& hub) : hub_{hub} {}

  result<> start() override {
    stage_.start();
    hub_.routes.push_back(
        {"GET", "/doctor", role::admin, {}, [this](const api_call&, const api_responder& respond) {
           respond(storage::guarded([this] { return result<std::string>{examine()}; }));
         }});
    watch_ = std::jthread{std::bind_front(&care_subsystem::watch, this)};
    if (hub_.config.store.retention.count() != 0)
      pruning_ = std::jthread{std::bind_front(&care_subsystem::prune, this)};
    return {};
  }

  void stop() override {
    pruning_ = {};
    watch_ = {};
  }

 private:
  std::string examine() const {
    auto found = examine_set_up(hub_.config);
    if (const auto ready = hub_.journal.readiness(); !ready)
      found.push_back({severity::fault, "journal", ready.error().message,
                       "make room on the disk, or see the hub's log and `muster cluster status`"});
    std::ranges::move(
        examine_store(hub_.store.latest(), hub_.keys.secrets(), storage::wall_clock()),
        std::back_inserter(found));
    return to_json(rows_of(std::move(found)));
  }

  void watch(const std::stop_token& stop) {
    for (std::string told; pause(stop, 1s);) {
      stage_.expire();
      const auto ready = hub_.journal.readiness();
      if (const auto trouble = ready ? "" : ready.error().message; trouble != told) {
        ready ? log::info("the journal takes changes again") : log::warn("{}", trouble);
        told = trouble;
      }
    }
  }

  /// Pruning cannot be undone, so it waits until a clock that was wrong at the start has been set.
  void prune(const std::stop_token& stop) {
    using std::chrono::milliseconds;
    const auto age = hub_.config.store.retention;
    const auto interval = std::clamp<milliseconds>(duration_cast<milliseconds>(age / 8), 1s, 24h);
    for (auto wait = std::min<milliseconds>(interval, 1h); pause(stop, wait); wait = interval) {
      const auto pruned = storage::guarded([&] {
        return storage::prune(
            hub_.store, hub_.journal,
            storage::last_event_older_than(hub_.store, age, storage::wall_clock()), stop);
      });
      if (!pruned)
        log::warn("cannot prune the store: {}", pruned.error().message);
    }
  }

  hub_context& hub_;
  backup_stage stage_{hub_};
  std::jthread watch_;
  std::jthread pruning_;
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& hub) {
  return std::make_unique<care_subsystem>(hub);
}

}  // namespace muster::care
