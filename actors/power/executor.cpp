#include "actors/power/executor.hpp"

#include "actors/power/lock_keeper.hpp"
#include "actors/power/rules/operations.hpp"
#include "actors/support/actor.hpp"
#include "messages/event.hpp"

namespace muster::power {
namespace {

using storage::transaction;

constexpr std::chrono::milliseconds tick_interval{25};
constexpr std::chrono::seconds retry_pause{1};

/// Time has passed. It is sent only while there is an operation.
struct tick {};
/// An operation's record has changed. Only one look at the store is outstanding.
struct store_changed {};
/// What that look found.
struct store_read {
  std::vector<stored_operation> fresh;
  std::map<std::uint64_t, std::string> cancelled;
};
/// The answer to an effect.
struct answer {
  std::uint64_t number = 0;
  operation_input content;
};
/// An update has failed, and so has committed nothing. It is tried again after a pause.
struct update_failed {
  std::function<void()> again;
  bool has_paused = false;
};

using input = std::variant<tick, store_changed, store_read, answer, update_failed>;
using power_actor = actor_of<input>;

store_read read_open(const storage::snapshot& view, std::uint64_t newest_known) {
  store_read found;
  for (const auto number : ledger_in(view).open) {
    if (number > newest_known)
      found.fresh.push_back(load_operation(view, number).value_or(stored_operation{number}));
    else if (const auto head = view.get<power_operation>(std::to_string(number));
             head && !head->cancelled.empty())
      found.cancelled[number] = head->cancelled;
  }
  return found;
}

}  // namespace

struct executor::implementation {
  struct running {
    operation_machine machine;
    std::string by;
  };
  /// The operation on whose behalf an effect is carried out.
  struct asker {
    std::uint64_t number;
    const std::string& by;
  };

  static power_actor::behavior_type run(power_actor::pointer self, implementation* owner) {
    never_fail(self);
    return {[self, owner](envelope<input>& message) { owner->take(self, message.content); }};
  }

  void take(power_actor::pointer self, input& message) {
    if (const auto* answered = std::get_if<answer>(&message)) {
      deliver(answered->number, answered->content);
    } else if (const auto* found = std::get_if<store_read>(&message)) {
      adopt(*found);
    } else if (std::holds_alternative<store_changed>(message)) {
      must_read = true;
    } else if (auto* failed = std::get_if<update_failed>(&message)) {
      if (std::exchange(failed->has_paused, true))
        failed->again();
      else
        self->delayed_send(self, retry_pause, envelope<input>{std::move(*failed)});
    } else {
      is_ticking = false;
      for (auto next = operations.begin(); next != operations.end();)
        deliver(next++->first, time_passed{});
    }
    if (!is_reading && std::exchange(must_read, false))
      read_store();
    if (!operations.empty() && !std::exchange(is_ticking, true))
      self->delayed_send(self, tick_interval, envelope<input>{tick{}});
  }

  void read_store() {
    is_reading = true;
    update(std::string{by_the_hub},
           [known = newest](transaction& read) { return read_open(read.unchecked(), known); });
  }

  void adopt(const store_read& found) {
    is_reading = false;
    for (const auto& stored : found.fresh) {
      newest = stored.number;
      operations.emplace(newest,
                         running{{stored, std::chrono::steady_clock::now()}, stored.head.by});
      deliver(newest, time_passed{});
    }
    for (const auto& [number, why] : found.cancelled)
      deliver(number, was_cancelled{why});
  }

  void deliver(std::uint64_t number, const operation_input& content) {
    const auto found = operations.find(number);
    if (found == operations.end())
      return;
    auto& [machine, by] = found->second;
    const asker from{number, by};
    for (const auto& effect : machine.take(content, std::chrono::steady_clock::now()))
      std::visit([&](const auto& asked) { perform(from, asked); }, effect);
    if (machine.has_ended())
      operations.erase(found);
  }

  /// Commits a decision, and tells the actor what it returns.
  void update(const std::string& by, const std::function<input(transaction&)>& decide) {
    hub.journal.update<input>(
        by, [decide](transaction& change) { return decide(change); },
        [this, by, decide](result<input> got, sequence) {
          if (got)
            return tell(actor, std::move(*got));
          log::warn("a power operation waits for the store: {}", got.error().message);
          tell(actor, update_failed{[this, by, decide] { update(by, decide); }});
        });
  }

  void perform(const asker& from, const read_power& asked) {
    hardware.read(asked, true,
                  [to = actor, number = from.number, node = asked.node](reading_result got) {
                    tell(to, answer{number, power_read{node, std::move(got)}});
                  });
  }

  void perform(const asker& from, const carry_out& asked) {
    hardware.act(asked, [to = actor, number = from.number, node = asked.node](receipt_result got) {
      tell(to, answer{number, carried_out{node, std::move(got)}});
    });
  }

  void perform(const asker& from, const store_intents& asked) {
    update(from.by, [number = from.number, asked](transaction& change) {
      return answer{number, intents_stored{record_intents(change, number, asked.tasks,
                                                          read_own_host(), storage::wall_clock())}};
    });
  }

  void perform(const asker& from, const store_outcomes& asked) {
    update(from.by, [number = from.number, asked](transaction& change) {
      record_outcomes(change, number, asked.tasks, storage::wall_clock());
      return answer{number, outcomes_stored{}};
    });
  }

  void perform(const asker& from, const refresh& asked) const {
    hub.request_visit({.what = visit_request::kind::poll,
                       .controllers = asked.controllers,
                       .done = [to = actor, number = from.number](const visit_results&) {
                         tell(to, answer{number, refreshed{}});
                       }});
  }

  void perform(const asker& from, store_end /*asked*/) {
    update(from.by, [number = from.number](transaction& change) {
      record_end(change, number);
      return store_changed{};
    });
  }

  hub_context& hub;
  controllers& hardware;
  power_actor actor;

  // The actor's own.
  std::map<std::uint64_t, running> operations;
  /// No operation up to this one is ever started again.
  std::uint64_t newest = 0;
  bool must_read = false;
  bool is_reading = false;
  bool is_ticking = false;
};

executor::executor(hub_context& hub, controllers& hardware)
    : self_{std::make_unique<implementation>(hub, hardware)} {}

executor::~executor() = default;

void executor::start() {
  self_->actor = self_->hub.actors.spawn(implementation::run, self_.get());
  self_->hub.journal.listen([self = self_.get()](const auto& changes) {
    if (std::ranges::count(changes, power_operation::table, &storage::record_change::table) > 0)
      tell(self->actor, store_changed{});
  });
  tell(self_->actor, store_changed{});
}

void executor::stop() {
  if (self_->actor)
    caf::anon_send_exit(self_->actor, caf::exit_reason::user_shutdown);
}

}  // namespace muster::power
