#include "actors/power/power.hpp"

#include "actors/power/executor.hpp"
#include "actors/power/lock_keeper.hpp"
#include "actors/power/routes.hpp"
#include "actors/power/rules/operations.hpp"
#include "actors/support/lent_rules.hpp"
#include "messages/event.hpp"

namespace muster::power {
namespace {

class power_subsystem final : public subsystem {
 public:
  explicit power_subsystem(hub_context& hub) : hub_{hub} {}

  result<> start() override {
    locks_.start();
    auto reviewed = hub_.journal.update_and_wait<void>(std::string{by_the_hub}, [](auto& change) {
      cancel_stale_operations(change, storage::wall_clock());
      return result<>{};
    });
    if (!reviewed)
      return reviewed;
    executor_.start();
    hub_.own_host = read_own_host;
    hub_.begin_power = [](storage::transaction& change, power_operation head) {
      auto planned = plan_operation(change, std::move(head), read_own_host());
      const auto begun = planned ? begin_operation(change, *planned) : result<>{};
      return begun ? planned : pass(begun);
    };
    hub_.lent->request_power = [this](storage::transaction& change, power_operation head) {
      auto begun = hub_.begin_power(change, std::move(head));
      if (begun)
        overrule_repairs(change, *begun);
      return begun;
    };
    hub_.cancel_power = [](auto& change, auto number, const auto& why) {
      std::ignore = cancel_operation(change, number, why);
    };
    hub_.lent->cancel_power = hub_.cancel_power;
    add_power_routes(hub_, hardware_);
    add_sol_routes(hub_, hardware_, consoles_);
    return {};
  }

  void stop() override {
    executor_.stop();
    hardware_.stop();
    consoles_.stop();
  }

 private:
  hub_context& hub_;
  lock_keeper locks_{hub_.journal};
  /// It outlives the clients, which hand it the consoles that they open.
  ipmi::relay consoles_;
  controllers hardware_{hub_};
  executor executor_{hub_, hardware_};
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& hub) {
  return std::make_unique<power_subsystem>(hub);
}

}  // namespace muster::power
