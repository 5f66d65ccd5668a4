#include "actors/incidents/incidents.hpp"

#include "actors/incidents/rules/casebook.hpp"
#include "actors/support/pause.hpp"
#include "messages/event.hpp"
#include "storage/queries/incident_views.hpp"

namespace muster::incidents {
namespace {

/// Failures that come together are reviewed together.
constexpr std::chrono::milliseconds gathering_time{250};
constexpr std::chrono::seconds pause_after_failed_commit{2};

class incident_subsystem final : public subsystem {
 public:
  explicit incident_subsystem(hub_context& hub) : hub_{hub} {}

  result<> start() override {
    hub_.journal.listen([this](const auto& changes) {
      const std::scoped_lock lock{mutex_};
      due_.note(changes);
      if (!due_.empty())
        wake_.notify_one();
    });
    add_route("/incidents/acknowledge", incident_status::acknowledged);
    add_route("/incidents/close", incident_status::closed);
    keeper_ = std::jthread{[this](const std::stop_token& stop) { keep(stop); }};
    return {};
  }

  void stop() override { keeper_ = {}; }

 private:
  void add_route(std::string_view path, incident_status status) {
    const auto decide = [status](storage::transaction& change,
                                 const api_call& call) -> result<value> {
      const auto number = settle(change, call, status, storage::wall_clock());
      if (!number)
        return pass(number);
      return storage::incident_row(
          change.unchecked(), *number,
          change.get<incident_record>(storage::number_key(*number)).value());
    };
    hub_.routes.push_back({"POST",
                           path,
                           role::operator_,
                           {"id!", "reason", "dry_run?"},
                           committing(hub_.journal, decide)});
  }

  bool await_work(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    return wake_.wait(lock, stop, [this] { return !due_.empty(); });
  }

  void keep(const std::stop_token& stop) {
    const grouping_terms terms{hub_.config.incident_window, hub_.config.incidents_suspend_reboots};
    census traits;
    recent_failures recent;
    // In a large storm a pass is long, and must leave the processor to the others half of the time.
    for (auto rest = gathering_time; await_work(stop) && pause(stop, rest);) {
      agenda due;
      {
        const std::scoped_lock lock{mutex_};
        std::swap(due, due_);
      }
      const auto began = std::chrono::steady_clock::now();
      auto next = hub_.journal.update_and_wait<recent_failures>(
          std::string{by_the_hub}, [&](storage::transaction& change) {
            return review(change, due, recent, traits, terms, storage::wall_clock());
          });
      rest = std::max(gathering_time, std::chrono::ceil<std::chrono::milliseconds>(
                                          std::chrono::steady_clock::now() - began));
      if (next) {
        recent = std::move(*next);
        continue;
      }
      log::warn("incidents wait: {}", next.error().message);
      rest = pause_after_failed_commit;
      const std::scoped_lock lock{mutex_};
      due_.everywhere = true;
    }
  }

  hub_context& hub_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  agenda due_{.everywhere = true};
  std::jthread keeper_;
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& hub) {
  return std::make_unique<incident_subsystem>(hub);
}

}  // namespace muster::incidents
