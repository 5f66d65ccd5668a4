#include "actors/hardware/hardware.hpp"

#include "actors/hardware/requests.hpp"
#include "actors/hardware/routes.hpp"
#include "actors/hardware/rules/plan_changes.hpp"
#include "actors/support/lent_rules.hpp"

namespace muster::hardware {
namespace {

class hardware_subsystem final : public subsystem {
 public:
  explicit hardware_subsystem(hub_context& hub)
      : hub_{hub},
        performer_{hub},
        services_{hub.journal,
                  {hub.config.poll_interval, hub.config.walk_interval},
                  hub.config.approval,
                  std::bind_front(&request_performer::perform, &performer_),
                  hub.present_posts,
                  hub.host_actor,
                  hub.wants_power_samples,
                  hub.send_power_samples},
        supervisor_{make_supervisor(hub.actors, services_)} {}

  result<> start() override {
    hub_.send_hint = supervisor_.send;
    hub_.request_visit = [this](visit_request asked) {
      supervisor_.send(errand_for(std::move(asked)));
    };
    hub_.find_access = std::bind_front(&request_performer::find_access, &performer_);
    lend(*hub_.lent);
    add_plan_routes(hub_);
    add_operator_routes(hub_, supervisor_);
    hub_.post_watchers.emplace_back([this] {
      supervisor_.send(posts_changed{});
      if (!has_begun_.exchange(true))
        supervisor_.send(tick{});
    });
    return performer_.listen();
  }

  void stop() override {
    performer_.stop_listening();
    supervisor_.stop();
  }

 private:
  void lend(lent_rules& rules) {
    rules.store_plan = store_plan;
    rules.restock = restock;
    rules.vacate = vacate;
    rules.forget_controller = [](auto& change, const auto& controller) {
      retire_controller(change, controller, "");
    };
    rules.rescan = [this](std::string controller, std::uint64_t revision, auto done) {
      auto request = errand_for({.what = visit_request::kind::rescan,
                                 .controllers = {std::move(controller)},
                                 .done = [done = std::move(done)](const auto&) { done(); }});
      request.plan_revision = revision;
      supervisor_.send(std::move(request));
    };
  }

  hub_context& hub_;
  request_performer performer_;
  actor_services services_;
  supervisor_handle supervisor_;
  std::atomic<bool> has_begun_ = false;
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& hub) {
  return std::make_unique<hardware_subsystem>(hub);
}

}  // namespace muster::hardware
