#include "actors/power/rules/operations.hpp"
#include "tests/faults/paper_hub.hpp"

namespace muster::faults {
namespace {

using namespace power;

class power_rules final : public hub_part {
 public:
  explicit power_rules(paper_hub& hub) : hub_{hub} {
    update(
        [&time = hub.time](transaction& change) { cancel_stale_operations(change, time.wall()); },
        [this] {
          has_begun_ = true;
          look();
        });
  }

  void tick() override {
    for (const auto& [number, machine] : machines_)
      tell(number, time_passed{});
  }

  void follow(const changes& news) override {
    if (has_begun_ &&
        std::ranges::count(news, power_operation::table, &storage::record_change::table) > 0)
      hub_.time.post("power", [this] { look(); });
  }

 private:
  void look() {
    const auto view = hub_.journal.latest();
    for (const auto number : ledger_in(view).open) {
      const auto stored = load_operation(view, number).value();
      if (number > newest_) {
        machines_.try_emplace(newest_ = number, stored, hub_.time.now());
        tell(number, time_passed{});
      } else if (!stored.head.cancelled.empty()) {
        tell(number, was_cancelled{stored.head.cancelled});
      }
    }
  }

  void tell(std::uint64_t number, const operation_input& input) {
    hub_.time.post("power", [=, this] {
      const auto found = machines_.find(number);
      if (found == machines_.end())
        return;
      for (const auto& effect : found->second.take(input, hub_.time.now()))
        std::visit([&](const auto& asked) { perform(number, asked); }, effect);
      if (found->second.has_ended())
        machines_.erase(found);
    });
  }

  /// It is tried until it is stored.
  void update(const std::function<void(transaction&)>& decide, const task& then) {
    hub_.journal.update<void>(
        "muster",
        [decide](transaction& change) {
          decide(change);
          return result<>{};
        },
        [=, this](const result<>& stored, sequence) {
          stored ? then() : hub_.time.post_later(1s, [=, this] { update(decide, then); });
        });
  }

  void perform(std::uint64_t number, const read_power& asked) {
    const auto read = [&room = hub_.room](const device_call& call, const device_reply& reply) {
      const int node = number_of(call.xname);
      const auto got = std::make_shared<device_answer>();
      room.call(
          node, [=, &room] { got->power = room.read_power(node); },
          [=](bool was_answered) {
            if (!was_answered)
              got->fault = {failure_kind::unreachable, "no answer"};
            reply(*got);
          });
    };
    hub_.delegate(
        {device_task::read_power, asked.node},
        [=, this](device_answer got) {
          tell(number, power_read{asked.node, got.take(&device_answer::power)});
        },
        read);
  }

  void perform(std::uint64_t number, const carry_out& asked) {
    const auto send = [number, this](const device_call& call, const device_reply& reply) {
      const int node = number_of(call.xname);
      hub_.on_signal(number, node, call.signal);
      const auto got = std::make_shared<receipt>();
      hub_.room.call(
          node, [=, &room = hub_.room] { *got = room.signal(node, call.signal); },
          [=](bool was_answered) {
            reply({.sent = was_answered ? *got : receipt{receipt::kind::unknown, "no answer"}});
          });
    };
    hub_.delegate(
        {.task = device_task::reset, .xname = asked.node, .signal = asked.signal.value()},
        [=, this](const device_answer& got) { tell(number, carried_out{asked.node, got.sent}); },
        send);
  }

  void perform(std::uint64_t number, const store_intents& asked) {
    const auto refused = std::make_shared<objections>();
    update(
        [=, this](transaction& change) {
          *refused = record_intents(change, number, asked.tasks, {}, hub_.time.wall());
        },
        [=, this] { tell(number, intents_stored{*refused}); });
  }

  void perform(std::uint64_t number, const store_outcomes& asked) {
    update(
        [=, this](auto& change) { record_outcomes(change, number, asked.tasks, hub_.time.wall()); },
        [=, this] { tell(number, outcomes_stored{}); });
  }

  void perform(std::uint64_t number, const refresh& asked) {
    hub_.request_visit({.controllers = asked.controllers,
                        .done = [=, this](const visit_results&) { tell(number, refreshed{}); }});
  }

  void perform(std::uint64_t number, store_end /*asked*/) {
    update([=](transaction& change) { record_end(change, number); }, [] {});
  }

  paper_hub& hub_;
  std::map<std::uint64_t, operation_machine> machines_;
  std::uint64_t newest_ = 0;
  bool has_begun_ = false;
};

}  // namespace

std::unique_ptr<hub_part> power_part(paper_hub& hub) {
  return std::make_unique<power_rules>(hub);
}

}  // namespace muster::faults
