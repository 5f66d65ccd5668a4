#include "actors/remediation/remediation.hpp"

#include "actors/remediation/actors.hpp"
#include "actors/remediation/dump_store.hpp"
#include "actors/remediation/rules/orders.hpp"
#include "config/action_file.hpp"

namespace muster::remediation {
namespace {

using storage::transaction;

class remediation_subsystem final : public subsystem {
 public:
  explicit remediation_subsystem(hub_context& hub) : hub_{hub} {}

  result<> start() override {
    const auto& config = hub_.config;
    auto actions = load_actions(config.remediation.actions);
    if (!actions)
      return pass(actions);
    rules_ = {std::move(*actions),
              config.remediation,
              ceil<std::chrono::milliseconds>(config.power_grace),
              hub_.own_host,
              hub_.begin_power,
              hub_.cancel_power,
              true};
    if (auto opened = dumps_.start(); !opened)
      return opened;
    supervisor_ = start_supervisor(hub_, rules_, commands_);
    hub_.journal.listen([this](const auto& changes) {
      if (auto news = news_among(changes); !news.changes.empty())
        supervisor_.send(std::move(news));
    });
    auto found = storage::guarded([&] {
      return commands_.start([this](const stored_batch& batch, bool lingers) {
        supervisor_.send(command_lingers{batch, !lingers});
      });
    });
    if (!found)
      return found;
    supervisor_.send(tick{});
    add_routes();
    return {};
  }

  void stop() override {
    if (supervisor_.stop)
      supervisor_.stop();
    commands_.stop();
    dumps_.stop();
  }

 private:
  void add_routes() {
    using enum role;
    const auto request = [this](transaction& change, const api_call& call) {
      return request_actions(change, call, rules_, storage::wall_clock());
    };
    const auto pausing = [this](bool pauses) {
      return committing(hub_.journal, [pauses](auto& change, auto& call) {
        return pause_queue(change, call, pauses);
      });
    };
    auto& journal = hub_.journal;
    hub_.routes.insert(
        hub_.routes.end(),
        {{"POST",
          "/queue",
          operator_,
          {"actions!", "set!", "job", "partition", "reason", "dry_run?"},
          committing(journal, request)},
         {"POST",
          "/queue/cancel",
          operator_,
          {"set", "id", "dry_run?"},
          committing(journal, cancel_requests)},
         {"POST", "/queue/pause", operator_, {}, pausing(true)},
         {"POST", "/queue/resume", operator_, {}, pausing(false)},
         {"POST", "/queue/reset", operator_, {"dry_run?"}, committing(journal, reset_breaker)}});
  }

  hub_context& hub_;
  repair_rules rules_;
  command_runner commands_{hub_};
  dump_store dumps_{hub_};
  supervisor_handle supervisor_;
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& hub) {
  return std::make_unique<remediation_subsystem>(hub);
}

}  // namespace muster::remediation
