// The queue, and the incidents that it waits for.
#include "actors/incidents/rules/casebook.hpp"
#include "actors/power/rules/operations.hpp"
#include "actors/remediation/rules/dumps.hpp"
#include "actors/remediation/rules/supervision.hpp"
#include "config/action_file.hpp"
#include "tests/faults/paper_hub.hpp"

namespace muster::faults {
namespace {

using namespace remediation;

class repair_rules_part final : public hub_part, private surroundings {
 public:
  explicit repair_rules_part(paper_hub& hub) : hub_{hub} {}

  void tick() override {
    tell(remediation::tick{});
    poke_children();
  }

  void follow(const changes& news) override {
    if (auto own = news_among(news); !own.changes.empty())
      tell(std::move(own));
  }

 private:
  void tell(const repair_input& input) {
    hub_.time.post("queue", [=, this] { rules_.handle(input, hub_.time.now(), hub_.time.wall()); });
  }

  void commit_pass(std::function<result<>(transaction&)> decide,
                   std::function<void(const result<>&)> then) override {
    hub_.journal.update<void>("muster", std::move(decide),
                              [this, then = std::move(then)](const result<>& stored, sequence) {
                                tell(resumption{[=] { then(stored); }});
                              });
  }

  void start_child(stored_batch batch) override {
    hub_.time.effect();
    ++hub_.time.tally["batches"];
    const auto& record = batch.record;
    if (!record.command.empty()) {
      hub_.on_command(batch.number);
      return hub_.time.post_later(hub_.time.between(1s, 10s), [this, number = batch.number] {
        tell(batch_ended{number,
                         {{hub_.time.chance(0.2) ? step_outcome::failed : step_outcome::done}}});
      });
    }
    if (record.action == "dump" && hub_.time.chance(0.7))
      hub_.journal.update<void>(
          "muster",
          [node = record.nodes[0], request = record.requests[0],
           now = hub_.time.wall()](auto& change) {
            return record_dump(change, node, request, dump_record{node, 0, "", "", 1000, now});
          },
          [](const result<>&, sequence) {});
    const auto deadline = hub_.time.now() + duration{record.timeout_ms};
    children_.emplace_back(std::move(batch), deadline);
  }

  void poke_children() override {
    std::erase_if(children_, [this](const auto& child) {
      const auto& [batch, deadline] = child;
      const auto outcome = look_at(hub_.journal.latest(), batch, hub_.time.now() >= deadline);
      if (outcome)
        tell(batch_ended{batch.number, *outcome});
      return outcome.has_value();
    });
  }

  void await_drains(std::function<void()> then) override {
    hub_.time.post_later(hub_.time.latency(), [=, this] { tell(resumption{then}); });
  }

  paper_hub& hub_;
  supervision rules_{*this, hub_.rules};
  std::vector<std::pair<stored_batch, instant>> children_;
};

class incident_rules final : public hub_part {
 public:
  explicit incident_rules(paper_hub& hub) : hub_{hub} {}

  void tick() override {
    if (due_.empty() || std::exchange(is_passing_, true))
      return;
    hub_.journal.update<incidents::recent_failures>(
        "muster",
        [this, due = std::exchange(due_, {})](transaction& change) {
          return incidents::review(change, due, recent_, traits_, {}, hub_.time.wall());
        },
        [this](const result<incidents::recent_failures>& next, sequence) {
          is_passing_ = false;
          recent_ = next.value_or(recent_);
          due_.everywhere |= !next;
        });
  }

  void follow(const changes& news) override { due_.note(news); }

 private:
  paper_hub& hub_;
  incidents::agenda due_{.everywhere = true};
  incidents::census traits_;
  incidents::recent_failures recent_;
  bool is_passing_ = false;
};

}  // namespace

repair_rules usual_rules() {
  repair_rules rules{
      .actions = read_actions("[flash]\ncommand: flash $cname\n", "dumpd.conf").value(),
      .limits = {.budget = {.nodes = repair_budget}, .boot_timeout = 2min},
      .grace = 30s,
      .own_host = [] { return storage::own_host{}; },
      .begin_power =
          [](transaction& change, const power_operation& head) {
            auto planned = power::plan_operation(change, head, {});
            const auto begun = planned ? power::begin_operation(change, *planned) : result<>{};
            return begun ? planned : pass(begun);
          },
      .cancel_power = [](auto& change, auto number,
                         auto& why) { std::ignore = power::cancel_operation(change, number, why); },
      .awaits_grouping = true};
  for (auto& [name, action] : rules.actions)
    action.timeout = 90s;
  return rules;
}

std::unique_ptr<hub_part> repair_part(paper_hub& hub) {
  return std::make_unique<repair_rules_part>(hub);
}

std::unique_ptr<hub_part> incident_part(paper_hub& hub) {
  return std::make_unique<incident_rules>(hub);
}

}  // namespace muster::faults
