#include "actors/health/health.hpp"

#include "actors/health/routes.hpp"
#include "actors/health/scheduler_keeper.hpp"
#include "messages/authority.hpp"
#include "messages/restoration.hpp"
#include "storage/queries/views.hpp"

namespace muster::health {
namespace {

class health_subsystem final : public subsystem {
 public:
  explicit health_subsystem(hub_context& hub)
      : hub_{hub},
        supervisor_{start_supervisor(
            hub, {[this](auto frames) { send(std::move(frames)); },
                  [this](auto then) { scheduler_.await_pass(std::move(then)); }})} {}

  result<> start() override {
    if (auto configured = checks_.start(); !configured)
      return configured;
    hub_.journal.listen(std::bind_front(&health_subsystem::follow, this));
    const auto watched = storage::guarded(
        [&] { return result<std::vector<std::string>>{nodes_to_watch(hub_.store.latest())}; });
    if (!watched)
      return pass(watched);
    supervisor_.send(facts_changed{*watched});
    // Whatever an agent holds beside these is taken for an orphan.
    auto restored = storage::guarded([this] { return stored_scratch(); });
    if (!restored)
      return pass(restored);
    supervisor_.send(std::move(*restored));
    if (auto listening = listen(*watched); !listening)
      return listening;
    scheduler_.start([this](auto news) { supervisor_.send(std::move(news)); });
    hub_.await_scheduler = [this](auto then) { scheduler_.await_pass(std::move(then)); };
    hub_.hear_agents = [this](link_news news) { supervisor_.send(std::move(news)); };
    add_round_routes(hub_, supervisor_, checks_);
    add_scratch_routes(hub_, supervisor_);
    hub_.routes.push_back({"GET",
                           "/health/activity",
                           role::viewer,
                           {},
                           std::bind_front(&health_subsystem::show_activity, this)});
    return {};
  }

  void stop() override {
    checks_.stop();
    scheduler_.stop();
    supervisor_.stop();
    const std::scoped_lock lock{port_mutex_};
    port_.reset();
  }

 private:
  /// A hub without its lease closes the port, so that the agents look for another.
  void send(std::vector<outgoing_frame> frames) {
    const std::scoped_lock lock{port_mutex_};
    if (!authority::holds())
      port_.reset();
    if (port_)
      port_->send(hub_.relay_frames(std::move(frames)));
  }

  result<scratch_restored> stored_scratch() const {
    const auto view = hub_.store.latest();
    scratch_restored found{.is_from_backup =
                               view.get<restoration_record>(restoration_record::key).has_value()};
    view.each<scratch_record>(
        [&](auto, auto record) { found.records.push_back(std::move(record)); });
    view.each<scratch_debt>(
        [&](auto node, auto debt) { found.debts.emplace(node, std::move(debt)); });
    return found;
  }

  void follow(const std::vector<storage::record_change>& changes) {
    auto news = facts_among(changes);
    if (std::ranges::any_of(changes, [](const storage::record_change& one) {
          return one.table == health_record::table || one.table == restoration_record::table;
        }))
      scheduler_.holds_changed();
    // The supervisor hears of a key before it hears from the agent that has it.
    if (!news.nodes.empty() || !news.hardware.empty())
      supervisor_.send(std::move(news));
    const std::scoped_lock lock{port_mutex_};
    for (const auto& [table, key, version] : changes)
      if (port_ && table == identity_record::table)
        port_->key_changed(key);
  }

  /// If the store cannot be read, fewer agents are let in, never more.
  std::string key_of(const std::string& node) const {
    const auto read = [&]() -> result<std::string> {
      return hub_.store.latest().get<identity_record>(node).value_or(identity_record{}).public_key;
    };
    return storage::guarded(read).value_or("");
  }

  result<> listen(const std::vector<std::string>& nodes) {
    const auto& config = hub_.config;
    const auto keys = curve_keys_of(hub_.keys.derive("agents"));
    endpoint where;
    const auto open = [&](const endpoint& at) {
      where = at;
      return agent_port::start({at, keys, std::bind_front(&health_subsystem::key_of, this),
                                [this](link_news news) { supervisor_.send(std::move(news)); }},
                               nodes);
    };
    const std::scoped_lock lock{port_mutex_};
    auto opened = listen_at_kept(config, "agents", config.health.listen, usual_agents_port, open);
    if (!opened)
      return pass(opened);
    port_ = std::move(*opened);
    where.port = port_->port();
    hub_.client_info.set("agents", to_string(where));
    if (where.host == "0.0.0.0" || where.host == "::")
      where.host.clear();
    add_identity_routes(hub_, keys, where);
    return {};
  }

  void show_activity(const api_call& /*call*/, const api_responder& respond) {
    const std::scoped_lock lock{port_mutex_};
    const link_refusals none;
    const auto& refused = port_ ? port_->refusals() : none;
    value counts = value::object{{"keys", refused.keys.load()},
                                 {"handshakes", refused.handshakes.load()},
                                 {"names", refused.names.load()},
                                 {"malformed", refused.malformed.load()}};
    supervisor_.send(status_request{[=, fault = scheduler_.fault()](value status) mutable {
      counts.set("duplicates", status["duplicates"]);
      status.erase("duplicates");
      status.set("refused", counts).set("scheduler_fault", storage::or_null(fault));
      respond(to_json(status));
    }});
  }

  hub_context& hub_;
  scheduler_keeper scheduler_{hub_};
  std::mutex port_mutex_;
  std::unique_ptr<agent_port> port_;
  supervisor_handle supervisor_;
  config_watch checks_{hub_, [this](check_config config) { supervisor_.send(std::move(config)); }};
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& hub) {
  return std::make_unique<health_subsystem>(hub);
}

}  // namespace muster::health
