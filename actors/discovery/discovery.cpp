#include "actors/discovery/discovery.hpp"

#include <algorithm>
#include <atomic>
#include <variant>

#include "actors/discovery/rules/announcers.hpp"
#include "actors/support/actor.hpp"
#include "messages/event.hpp"
#include "runtime/ssdp/listener.hpp"

namespace muster::discovery {
namespace {

constexpr std::chrono::milliseconds tick_interval{250};
/// Announcements that arrive while this many wait for the actor are dropped. Devices repeat them.
constexpr std::size_t max_waiting_announcements = 100'000;

/// Time has passed: announcements expire, and the unexpected ones are stored.
struct tick {};
/// From the listener.
using heard = std::vector<announcement>;
/// The plan has changed.
struct plan_loaded {
  std::shared_ptr<const locator> plan;
  std::uint64_t revision = 0;
};
/// The journal has answered the last changes.
struct stored {
  bool is_refused = false;
};

using input = std::variant<tick, heard, plan_loaded, stored>;
using discovery_actor = actor_of<input>;

plan_loaded load_plan(const storage::snapshot& view) {
  const auto plan = view.plan();
  return {std::make_shared<const locator>(plan), plan->revision()};
}

struct discovery_subsystem final : subsystem {
  explicit discovery_subsystem(hub_context& context) : hub{context} {}

  result<> start() override {
    if (auto restored = storage::guarded([this] { return restore(); }); !restored)
      return restored;
    actor = hub.actors.spawn(run, this);
    follow_plan();
    return listen();
  }

  static discovery_actor::behavior_type run(discovery_actor::pointer self,
                                            discovery_subsystem* owner) {
    never_fail(self);
    self->send(self, envelope<input>{tick{}});
    return {[self, owner](envelope<input>& message) { owner->take(self, message.content); }};
  }

  void stop() override {
    listener.reset();
    caf::anon_send_exit(actor, caf::exit_reason::user_shutdown);
  }

  void take(discovery_actor::pointer self, input& message) {
    const auto now = std::chrono::steady_clock::now();
    if (const auto* batch = std::get_if<heard>(&message)) {
      waiting -= batch->size();
      for (const auto& one : *batch)
        known.hear(one, now);
    } else if (const auto* loaded = std::get_if<plan_loaded>(&message)) {
      if (loaded->revision > revision)
        known.use(loaded->plan, now);
      revision = std::max(revision, loaded->revision);
    } else if (const auto* answer = std::get_if<stored>(&message)) {
      is_storing = false;
      if (answer->is_refused)
        known.take_back();
    } else {
      self->delayed_send(self, tick_interval, envelope<input>{tick{}});
      known.expire(now);
      store_changes(self, now);
    }
    std::ranges::for_each(known.take_hints(), hub.send_hint);
  }

  void store_changes(discovery_actor::pointer self, instant now) {
    auto changes = is_storing ? unexpected_changes{} : known.take_changes(now);
    if (changes.empty())
      return;
    is_storing = true;
    hub.journal.update<void>(
        std::string{by_the_hub},
        [changes = std::move(changes)](storage::transaction& change) {
          store_unexpected(change, changes);
          return result<>{};
        },
        [me = discovery_actor{self}](const result<>& done, sequence) { tell(me, stored{!done}); });
  }

  void follow_plan() {
    hub.journal.listen([this](const std::vector<storage::record_change>& changes) {
      if (std::ranges::count(changes, revision_record::table, &storage::record_change::table) == 0)
        return;
      hub.journal.update<plan_loaded>(
          std::string{by_the_hub}, [](auto& read) { return load_plan(read.unchecked()); },
          [this](result<plan_loaded> loaded, sequence) {
            if (loaded)
              tell(actor, std::move(*loaded));
          });
    });
  }

  result<> restore() {
    const auto now = std::chrono::steady_clock::now();
    const auto view = hub.store.latest();
    known.use(load_plan(view).plan, now);
    view.each<unexpected_record>([&](auto, const auto& record) { known.restore(record, now); });
    return {};
  }

  result<> listen() {
    const auto pass_on = [this](heard batch) {
      if (waiting > max_waiting_announcements)
        return;
      waiting += batch.size();
      tell(actor, std::move(batch));
    };
    hub.hear_announcements = pass_on;
    const auto& config = hub.config;
    auto started = listen_at(config, config.ssdp_listen, usual_ssdp_port, [&](const endpoint& at) {
      return ssdp::listener::start(
          {at.host, at.port, config.ssdp_interfaces, config.ssdp_search, pass_on});
    });
    if (!started)
      return pass(started);
    listener = std::move(*started);
    const auto host = config.ssdp_listen.value_or(usual_endpoint(config, 0)).host;
    hub.client_info.set("ssdp", to_string(endpoint{host, listener->port()}));
    return {};
  }

  hub_context& hub;
  discovery_actor actor;
  std::unique_ptr<ssdp::listener> listener;
  std::atomic<std::size_t> waiting = 0;

  // The actor's own.
  announcers known;
  std::uint64_t revision = 0;
  bool is_storing = false;
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& hub) {
  return std::make_unique<discovery_subsystem>(hub);
}

}  // namespace muster::discovery
