#include "actors/remediation/actors.hpp"

#include "actors/support/actor.hpp"
#include "messages/event.hpp"

namespace muster::remediation {
namespace {

/// The store may hold the end of a built-in action, or the time for it is up.
struct look_again {};
/// What a look has found.
struct looked {
  std::optional<batch_result> outcome;
};
using batch_input = std::variant<look_again, looked>;
using batch_actor = actor_of<batch_input>;
using supervisor_actor = actor_of<repair_input>;

constexpr std::chrono::milliseconds tick_interval{100};
constexpr std::chrono::seconds look_interval{1};

struct batch_link {
  storage::journal* journal;
  command_runner* commands;
  supervisor_actor supervisor;
};

/// A built-in action has its whole timeout anew after a restart, since no node could reach the hub.
class batch_child final : public batch_actor::base {
 public:
  batch_child(caf::actor_config& config, batch_link link, stored_batch batch)
      : batch_actor::base{config},
        link_{std::move(link)},
        batch_{std::make_shared<stored_batch>(std::move(batch))},
        deadline_{std::chrono::steady_clock::now() +
                  std::chrono::milliseconds{batch_->record.timeout_ms}} {}

  behavior_type make_behavior() override {
    if (batch_->record.command.empty())
      look();
    else
      link_.commands->run(*batch_, [me = batch_actor{this}](batch_result got) {
        tell(me, looked{std::move(got)});
      });
    return {[this](envelope<batch_input>& input) {
      auto* found = std::get_if<looked>(&input.content);
      if (found != nullptr && found->outcome) {
        tell(link_.supervisor, batch_ended{batch_->number, std::move(*found->outcome)});
        return quit();
      }
      must_look_ |= found == nullptr;
      is_looking_ &= found == nullptr;
      if (batch_->record.command.empty() && must_look_ && !is_looking_)
        look();
    }};
  }

 private:
  void look() {
    is_looking_ = true;
    must_look_ = false;
    link_.journal->update<looked>(
        std::string{by_the_hub},
        [batch = batch_, is_overdue = std::chrono::steady_clock::now() >= deadline_](auto& read) {
          return looked{look_at(read.unchecked(), *batch, is_overdue)};
        },
        [me = batch_actor{this}](const result<looked>& got, sequence) {
          tell(me, got.value_or(looked{}));
        });
  }

  batch_link link_;
  std::shared_ptr<const stored_batch> batch_;
  instant deadline_;
  bool is_looking_ = false;
  bool must_look_ = false;
};

class supervisor final : public supervisor_actor::base, private surroundings {
 public:
  supervisor(caf::actor_config& config, hub_context* hub, const repair_rules* rules,
             command_runner* commands)
      : supervisor_actor::base{config}, hub_{*hub}, commands_{*commands}, rules_{*this, *rules} {}

  behavior_type make_behavior() override {
    never_fail(this);
    set_down_handler([this](const caf::down_msg& down) {
      const auto child = children_.extract(down.source.id());
      if (child && down.reason)
        deliver(
            batch_ended{child.mapped().first, {{step_outcome::unknown, "its actor has failed"}}});
    });
    return {[this](envelope<repair_input>& input) {
      if (std::holds_alternative<tick>(input.content))
        keep_time();
      deliver(std::move(input.content));
    }};
  }

  void on_exit() override {
    for (const auto& [id, child] : std::exchange(children_, {}))
      send_exit(child.second, caf::exit_reason::user_shutdown);
  }

 private:
  void deliver(repair_input input) {
    rules_.handle(std::move(input), std::chrono::steady_clock::now(), storage::wall_clock());
  }

  void keep_time() {
    delayed_send(this, tick_interval, envelope<repair_input>{tick{}});
    if (++ticks_ % (look_interval / tick_interval) == 0)
      poke_children();
  }

  void commit_pass(std::function<result<>(storage::transaction&)> decide,
                   std::function<void(const result<>&)> then) override {
    hub_.journal.update<void>(
        std::string{by_the_hub}, std::move(decide),
        [me = supervisor_actor{this}, then = std::move(then)](const result<>& done, sequence) {
          if (!done)
            log::warn("the queue waits: {}", done.error().message);
          tell(me, resumption{[then, done] { then(done); }});
        });
  }

  void start_child(stored_batch batch) override {
    const auto number = batch.number;
    const batch_actor child = spawn<batch_child, caf::monitored>(
        batch_link{&hub_.journal, &commands_, supervisor_actor{this}}, std::move(batch));
    children_.emplace(child.id(), std::pair{number, child});
  }

  void poke_children() override {
    for (const auto& [id, child] : children_)
      tell(child.second, look_again{});
  }

  void await_drains(std::function<void()> then) override {
    hub_.await_scheduler(
        [me = supervisor_actor{this}, then = std::move(then)] { tell(me, resumption{then}); });
  }

  hub_context& hub_;
  command_runner& commands_;
  supervision rules_;
  std::map<caf::actor_id, std::pair<std::uint64_t, batch_actor>> children_;
  std::uint64_t ticks_ = 0;
};

}  // namespace

supervisor_handle start_supervisor(hub_context& hub, const repair_rules& rules,
                                   command_runner& commands) {
  const supervisor_actor actor = hub.actors.spawn<supervisor>(&hub, &rules, &commands);
  return {[actor](repair_input message) { tell(actor, std::move(message)); },
          [actor] { caf::anon_send_exit(actor, caf::exit_reason::user_shutdown); }};
}

}  // namespace muster::remediation
