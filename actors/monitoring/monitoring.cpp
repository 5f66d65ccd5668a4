#include "actors/monitoring/monitoring.hpp"

#include "actors/monitoring/scrape.hpp"
#include "actors/monitoring/webhooks.hpp"

namespace muster::monitoring {
namespace {

result<> log_events(const value::array& events) {
  for (const auto& event : events)
    log::write(log::level::info,
               fmt::format("{} {}", event["type"].text(), event["subject"].text()), to_json(event));
  return {};
}

class monitoring_subsystem final : public subsystem {
 public:
  explicit monitoring_subsystem(hub_context& hub) : hub_{hub} {}

  result<> start() override {
    hub_.routes.push_back({.method = "GET",
                           .path = "/metrics",
                           .handle = std::bind_front(scrape, std::cref(hub_)),
                           .content_type = "text/plain; version=0.0.4; charset=utf-8"});
    if (!hub_.config.log_topics.empty())
      log_ = std::make_unique<follower>(hub_.store,
                                        follower::orders{.topics = hub_.config.log_topics,
                                                         .since = hub_.store.latest().seq(),
                                                         .deliver = log_events});
    return hooks_.start();
  }

  void stop() override {
    log_.reset();
    hooks_.stop();
  }

 private:
  hub_context& hub_;
  webhooks hooks_{hub_};
  std::unique_ptr<follower> log_;
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& hub) {
  return std::make_unique<monitoring_subsystem>(hub);
}

}  // namespace muster::monitoring
