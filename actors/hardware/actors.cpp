#include "actors/hardware/actors.hpp"

#include <algorithm>
#include <unordered_map>

#include "actors/hardware/rules/controller_machine.hpp"
#include "actors/hardware/rules/hosted_controller.hpp"
#include "actors/hardware/rules/node_machine.hpp"
#include "actors/support/actor.hpp"
#include "messages/event.hpp"
#include "runtime/process/log.hpp"

namespace muster::hardware {
namespace {

using supervisor_actor = actor_of<supervisor_input>;
using controller_actor = actor_of<controller_input>;
using node_actor = actor_of<node_input>;

/// One timer serves the deadlines of all controllers.
constexpr std::chrono::milliseconds tick_interval{100};

instant steady_now() {
  return std::chrono::steady_clock::now();
}

/// What every child knows besides its own state.
struct child_link {
  const actor_services* services;
  supervisor_actor supervisor;
  std::string xname;
  /// Of a controller's actor.
  std::uint64_t life = 0;
};

void store(node_actor::pointer self, const child_link& link, holder_news news) {
  link.services->journal.update<node_outcome>(
      std::string{by_the_hub},
      [node = link.xname, news = std::move(news), approval = link.services->needs_approval](
          storage::transaction& change) { return store_news(change, node, news, approval); },
      [me = node_actor{self}](result<node_outcome> stored, sequence first) {
        if (stored)
          stored->as_of = std::max(stored->as_of, first);
        tell(me, node_stored{std::move(stored)});
      });
}

node_actor::behavior_type run_node(node_actor::pointer self, const child_link& link,
                                   const node_record& record, sequence as_of) {
  return {[self, link, machine = node_machine{record, as_of}](envelope<node_input>& input) mutable {
    auto effects = machine.handle(std::move(input.content));
    for (auto& answer : effects.answers)
      tell(link.supervisor, node_answer{link.xname, std::move(answer)});
    if (effects.store)
      store(self, link, std::move(*effects.store));
  }};
}

void carry_out(const child_link& link, controller_machine::effects effects,
               const controller_reply& reply) {
  for (auto& effect : effects) {
    if (auto* notice = std::get_if<controller_notice>(&effect))
      tell(link.supervisor, controller_says{link.xname, link.life, std::move(*notice)});
    else
      link.services->perform(link.xname, std::get<controller_request>(std::move(effect)), reply);
  }
}

controller_reply reply_to(controller_actor::pointer self) {
  return [me = controller_actor{self}](controller_input answer) { tell(me, std::move(answer)); };
}

controller_actor::behavior_type run_controller(controller_actor::pointer self,
                                               const child_link& link,
                                               const std::shared_ptr<controller_machine>& machine) {
  carry_out(link, machine->start(steady_now()), reply_to(self));
  return {[self, link, machine](envelope<controller_input>& input) {
    carry_out(link, machine->handle(std::move(input.content), steady_now()), reply_to(self));
  }};
}

cluster::remote_handlers hearing_of(const child_link& link) {
  const auto failed = [link](const std::string& why) {
    log::warn("the actor of {} has failed on its worker: {}", link.xname, why);
    tell(link.supervisor, actor_failed{link.xname, link.life});
  };
  const auto heard = [link, failed](const std::string& bytes, const outlet& answer) {
    auto step = read_step(bytes, steady_now());
    if (!step)
      return failed(step.error().message);
    if (!step->samples.empty())
      link.services->send_power_samples(std::move(step->samples));
    carry_out(link, std::move(step->effects),
              [answer](controller_input got) { answer(pack(std::move(got))); });
  };
  return {heard, failed};
}

class supervisor final : public supervisor_actor::base, private supervisor_effects {
 public:
  supervisor(caf::actor_config& config, const actor_services* services)
      : supervisor_actor::base{config}, services_{services} {}

  behavior_type make_behavior() override {
    never_fail(this);
    set_down_handler([this](const caf::down_msg& down) {
      if (const auto child = names_.extract(down.source.id())) {
        log::warn("the actor of {} has failed: {}", child.mapped(), system().render(down.reason));
        rules_.handle(actor_failed{child.mapped()}, steady_now());
      }
    });
    return {[this](envelope<supervisor_input>& input) {
      if (std::holds_alternative<tick>(input.content))
        delayed_send(this, tick_interval, envelope<supervisor_input>{tick{}});
      rules_.handle(std::move(input.content), steady_now());
    }};
  }

  void on_exit() override {
    while (!names_.empty())
      stop_actor(std::string{names_.begin()->second});
    for (const auto& [xname, child] : hosted_)
      child.stop();
  }

 private:
  template <class Handle>
  using children = std::unordered_map<std::string, Handle>;

  void load_roster(std::shared_ptr<const storage::plan_index> known,
                   std::vector<std::string> restarting) override {
    services_->journal.update<roster_change>(
        std::string{by_the_hub},
        [known = std::move(known), restarting = std::move(restarting)](storage::transaction& read) {
          return change_of_roster(read.unchecked(), known.get(), restarting);
        },
        [me = supervisor_actor{this}](result<roster_change> change, sequence) {
          tell(me, roster_loaded{std::move(change)});
        });
  }

  template <class Handle>
  void adopt(children<Handle>& all, const std::string& xname, Handle child) {
    monitor(child);
    names_[child.id()] = xname;
    all[xname] = std::move(child);
  }

  child_link link_to(const std::string& xname, std::uint64_t life = 0) {
    return {services_, supervisor_actor{this}, xname, life};
  }

  void start_node(saved_node saved, sequence as_of) override {
    adopt(nodes_, saved.xname, spawn(run_node, link_to(saved.xname), saved.record, as_of));
  }

  void start_controller(saved_controller saved) override {
    const auto link = link_to(saved.xname, saved.life);
    if (saved.generation != 0) {
      hosted_[saved.xname] = services_->host_actor(
          order_for(saved, services_->intervals, steady_now()), hearing_of(link));
      return;
    }
    const auto machine = std::make_shared<controller_machine>(
        saved, services_->intervals, std::hash<std::string>{}(saved.xname));
    adopt(controllers_, saved.xname, spawn(run_controller, link, machine));
  }

  void stop_actor(const std::string& xname) override {
    const auto stop = [&](auto& all) {
      if (const auto child = all.extract(xname)) {
        names_.erase(child.mapped().id());
        caf::anon_send_exit(child.mapped(), caf::exit_reason::user_shutdown);
      }
    };
    stop(nodes_);
    stop(controllers_);
    if (const auto child = hosted_.extract(xname))
      child.mapped().stop();
  }

  template <class T>
  static bool deliver(const children<actor_of<T>>& all, const std::string& xname, T message) {
    const auto child = all.find(xname);
    if (child != all.end())
      tell(child->second, std::move(message));
    return child != all.end();
  }

  bool to_node(const std::string& xname, node_input message) override {
    return deliver(nodes_, xname, std::move(message));
  }

  bool to_controller(const std::string& xname, controller_input message) override {
    const auto child = hosted_.find(xname);
    if (child == hosted_.end())
      return deliver(controllers_, xname, std::move(message));
    const bool is_turn = std::holds_alternative<turn>(message);
    child->second.tell(pack(std::move(message), is_turn && services_->wants_power_samples()));
    return true;
  }

  std::size_t actor_count() const override { return names_.size() + hosted_.size(); }

  posts present_posts() override {
    return services_->present_posts ? services_->present_posts() : posts{};
  }

  const actor_services* services_;
  supervision rules_{*this};
  children<node_actor> nodes_;
  children<controller_actor> controllers_;
  /// The controllers' actors that are on workers.
  children<cluster::remote_actor> hosted_;
  std::unordered_map<caf::actor_id, std::string> names_;
};

bool concerns_supervisor(const storage::record_change& change) {
  return change.table == node_record::table || change.table == credential_record::table ||
         change.table == revision_record::table;
}

}  // namespace

supervisor_handle make_supervisor(caf::actor_system& system, const actor_services& services) {
  const supervisor_actor handle = system.spawn<supervisor>(&services);
  services.journal.listen([handle](const std::vector<storage::record_change>& changes) {
    records_changed news;
    std::ranges::copy_if(changes, std::back_inserter(news.changes), concerns_supervisor);
    if (!news.changes.empty())
      tell(handle, std::move(news));
  });
  return {[handle](supervisor_input message) { tell(handle, std::move(message)); },
          [handle] { caf::anon_send_exit(handle, caf::exit_reason::user_shutdown); }};
}

}  // namespace muster::hardware
