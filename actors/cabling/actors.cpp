#include "actors/cabling/actors.hpp"

#include <algorithm>

#include "actors/cabling/rules/hosted_switch.hpp"
#include "actors/support/actor.hpp"
#include "messages/event.hpp"

namespace muster::cabling {
namespace {

using supervisor_actor = actor_of<supervisor_input>;
using switch_actor = actor_of<switch_input>;
using storage::transaction;

constexpr std::chrono::milliseconds tick_interval{250};

instant steady_now() {
  return std::chrono::steady_clock::now();
}

switch_actor::behavior_type run_switch(switch_actor::pointer self, const std::string& xname,
                                       const supervisor_actor& supervisor,
                                       request_performer* performer,
                                       std::chrono::microseconds interval) {
  self->send(self, envelope<switch_input>{alarm{}});
  return {[=, machine = switch_machine{xname, interval}](envelope<switch_input>& input) mutable {
    const auto now = steady_now();
    auto effects = machine.handle(std::move(input.content), now);
    if (effects.report)
      tell(supervisor, std::move(*effects.report));
    if (effects.wake_at)
      self->delayed_send(self, std::chrono::ceil<std::chrono::milliseconds>(*effects.wake_at - now),
                         envelope<switch_input>{alarm{}});
    if (effects.read)
      performer->read(xname, [me = switch_actor{self}](result<switch_news> news) {
        tell(me, reading_stored{std::move(news)});
      });
  }};
}

class supervisor final : public supervisor_actor::base, private supervisor_effects {
 public:
  supervisor(caf::actor_config& config, hub_context* hub, request_performer* performer)
      : supervisor_actor::base{config}, hub_{*hub}, performer_{*performer} {}

  behavior_type make_behavior() override {
    never_fail(this);
    set_down_handler([this](const caf::down_msg& down) {
      const auto child =
          std::ranges::find_if(switches_, [&](auto& one) { return one.second == down.source; });
      if (child == switches_.end())
        return;
      log::warn("the actor of {} has failed: {}", child->first, system().render(down.reason));
      rules_.handle(actor_failed{child->first}, steady_now());
    });
    const auto restored = storage::guarded([&] {
      rules_.restore(hub_.store.latest(), steady_now());
      return result<>{};
    });
    if (!restored)
      log::warn("cannot read the arrivals: {}", restored.error().message);
    send(this, envelope<supervisor_input>{tick{}});
    return {[this](envelope<supervisor_input>& input) {
      if (std::holds_alternative<tick>(input.content))
        delayed_send(this, tick_interval, envelope<supervisor_input>{tick{}});
      rules_.handle(std::move(input.content), steady_now());
    }};
  }

  void on_exit() override {
    while (!switches_.empty())
      stop_switch(std::string{switches_.begin()->first});
    for (const auto& [xname, child] : hosted_)
      child.stop();
  }

 private:
  void load_switches() override {
    hub_.journal.update<switch_roster>(
        std::string{by_the_hub}, [](transaction& read) { return roster_in(read.unchecked()); },
        [me = supervisor_actor{this}](result<switch_roster> roster, sequence) {
          tell(me, std::move(roster));
        });
  }

  void start_switch(const std::string& xname) override {
    monitor(switches_[xname] = spawn(run_switch, xname, supervisor_actor{this}, &performer_,
                                     hub_.config.switch_poll_interval));
  }

  posts present_posts() override { return hub_.present_posts(); }

  void host_switch(const std::string& xname, std::uint64_t generation) override {
    const auto failed = [me = supervisor_actor{this}, xname, generation](const std::string& why) {
      log::warn("the actor of {} has failed on its worker: {}", xname, why);
      tell(me, actor_failed{xname, generation});
    };
    hosted_[xname] = hub_.host_actor(
        order_for(xname, generation, hub_.config.switch_poll_interval),
        hearing_of(xname,
                   {std::bind_front(&request_performer::find, &performer_, xname),
                    std::bind_front(&request_performer::store, &performer_, xname),
                    [me = supervisor_actor{this}](switch_read read) { tell(me, std::move(read)); },
                    failed, steady_now}));
  }

  void stop_switch(const std::string& xname) override {
    if (const auto child = hosted_.extract(xname))
      child.mapped().stop();
    if (const auto child = switches_.extract(xname))
      caf::anon_send_exit(child.mapped(), caf::exit_reason::user_shutdown);
  }

  void to_switch(const std::string& xname, poke message) override {
    if (const auto child = switches_.find(xname); child != switches_.end())
      tell(child->second, message);
    else if (const auto far = hosted_.find(xname); far != hosted_.end())
      far->second.tell(pack(message));
  }

  void advance(claim_id id, claim asked, findings found) override {
    performer_.advance(std::move(asked), std::move(found),
                       [me = supervisor_actor{this}, id = std::move(id)](result<progress> outcome) {
                         tell(me, claim_advanced{id, std::move(outcome)});
                       });
  }

  void visit(std::optional<claim_id> id, visit_request wanted) override {
    if (id)
      wanted.done = [me = supervisor_actor{this},
                     id = std::move(*id)](const visit_results& results) {
        tell(me, claim_visited{id, results.begin()->second});
      };
    hub_.request_visit(std::move(wanted));
  }

  void probe(claim_id id, std::string origin) override {
    performer_.probe(
        std::move(origin), [me = supervisor_actor{this}, id = std::move(id)](bool answers) {
          tell(me, claim_visited{id, {.fault = answers ? "" : "no Redfish service answers"}});
        });
  }

  void drop(std::string mac, std::string why) override {
    hub_.journal.update<void>(
        std::string{by_the_hub},
        [mac = std::move(mac), why = std::move(why)](transaction& change) {
          drop_arrival(change, mac, why);
          return result<>{};
        },
        [](const result<>&, sequence) {});
  }

  hub_context& hub_;
  request_performer& performer_;
  supervision rules_{*this, hub_.config.removal_after};
  std::map<std::string, switch_actor> switches_;
  /// Those that are on workers.
  std::map<std::string, cluster::remote_actor> hosted_;
};

bool concerns_supervisor(const storage::record_change& change) {
  return change.table == revision_record::table || change.table == snmp_login_record::table ||
         change.table == arrival_record::table;
}

}  // namespace

supervisor_handle start_supervisor(hub_context& hub, request_performer& performer) {
  const supervisor_actor handle = hub.actors.spawn<supervisor>(&hub, &performer);
  hub.journal.listen([handle](const std::vector<storage::record_change>& changes) {
    records_changed news;
    std::ranges::copy_if(changes, std::back_inserter(news.changes), concerns_supervisor);
    if (!news.changes.empty())
      tell(handle, std::move(news));
  });
  return {[handle](supervisor_input message) { tell(handle, std::move(message)); },
          [handle] { caf::anon_send_exit(handle, caf::exit_reason::user_shutdown); }};
}

}  // namespace muster::cabling
