#include "actors/hardware/rules/controller_machine.hpp"
#include "actors/hardware/rules/node_machine.hpp"
#include "actors/hardware/rules/operator_changes.hpp"
#include "actors/hardware/rules/plan_changes.hpp"
#include "config/plan_file.hpp"
#include "messages/health.hpp"
#include "tests/faults/paper_hub.hpp"

namespace muster::faults {
namespace {

using namespace hardware;

trust_policy open_policy() {
  return {{[](std::string_view secret) { return std::string{secret}; },
           [](std::string_view sealed) { return std::string{sealed}; }}};
}

class hardware_rules final : public hub_part, private supervisor_effects {
 public:
  explicit hardware_rules(paper_hub& hub) : hub_{hub} {
    hub.request_visit = [this](visit_request asked) { tell(errand_for(std::move(asked))); };
  }

  void tick() override { tell(hardware::tick{}); }
  void follow(const changes& news) override { tell(records_changed{news}); }

 private:
  void tell(const supervisor_input& message) {
    hub_.time.post("hardware", [=, this] { rules_.handle(message, hub_.time.now()); });
  }

  void load_roster(std::shared_ptr<const storage::plan_index> known,
                   std::vector<std::string> restarting) override {
    hub_.journal.update<roster_change>(
        "muster",
        [=](transaction& read) {
          return change_of_roster(read.unchecked(), known.get(), restarting);
        },
        [this](result<roster_change> change, sequence) { tell(roster_loaded{std::move(change)}); });
  }

  void start_node(saved_node saved, sequence as_of) override {
    nodes_.insert_or_assign(saved.xname, node_machine{saved.record, as_of});
  }

  void start_controller(saved_controller saved) override {
    auto& machine =
        controllers_.try_emplace(saved.xname, saved, timing{30s, 3min}, controllers_.size())
            .first->second;
    carry_out(saved.xname, machine.start(hub_.time.now()));
  }

  void stop_actor(const std::string& /*xname*/) override {
    throw violation{"an actor is stopped, and the plan has not changed"};
  }

  bool to_node(const std::string& xname, node_input message) override {
    if (!nodes_.contains(xname))
      return false;
    hub_.time.post(xname, [=, this] {
      const auto effects = nodes_.at(xname).handle(message);
      for (const auto& stored : effects.answers)
        tell(node_answer{xname, stored});
      if (effects.store)
        hub_.journal.update<node_outcome>(
            "muster",
            [xname, news = *effects.store](transaction& change) {
              return store_news(change, xname, news, false);
            },
            [=, this](result<node_outcome> stored, sequence first) {
              if (stored)
                stored->as_of = std::max(stored->as_of, first);
              to_node(xname, node_stored{std::move(stored)});
            });
    });
    return true;
  }

  bool to_controller(const std::string& xname, controller_input message) override {
    if (!controllers_.contains(xname))
      return false;
    hub_.time.post(xname, [=, this] {
      carry_out(xname, controllers_.at(xname).handle(message, hub_.time.now()));
    });
    return true;
  }

  std::size_t actor_count() const override { return nodes_.size() + controllers_.size(); }

  void carry_out(const std::string& xname, const controller_machine::effects& effects) {
    for (const auto& effect : effects) {
      if (const auto* notice = std::get_if<controller_notice>(&effect))
        tell(controller_says{xname, *notice});
      else
        std::visit([&](const auto& asked) { perform(xname, asked); },
                   std::get<controller_request>(effect));
    }
  }

  /// Asks the device, and hands `Answer` to the controller's actor.
  template <class Answer, class T>
  void ask(const std::string& xname, std::function<std::expected<T, failure>(paper_node&)> work) {
    const int number = number_of(xname);
    const auto got = std::make_shared<std::expected<T, failure>>();
    hub_.room.call(
        number,
        [got, number, work = std::move(work), &room = hub_.room] {
          *got = work(room.node(number));
        },
        [=, this](bool was_answered) {
          if (!was_answered)
            *got = std::unexpected{failure{failure_kind::unreachable, "no answer"}};
          to_controller(xname, Answer{*got});
        });
  }

  void perform(const std::string& xname, const ask_contact& /*asked*/) {
    ask<contacted, redfish::certificate>(
        xname, [](const paper_node& one) { return redfish::certificate{one.pin}; });
  }

  void perform(const std::string& xname, const ask_observation& asked) {
    ask<observed, observation>(
        xname,
        [=, &room = hub_.room](const paper_node& one) -> std::expected<observation, failure> {
          if (one.pin != asked.to.pin)
            return std::unexpected{failure{failure_kind::certificate, "another key"}};
          auto seen = room.observe(number_of(xname));
          seen.login = 0;
          return seen;
        });
  }

  void perform(const std::string& xname, const ask_access& asked) {
    hub_.journal.update<hardware::access>(
        "muster",
        [=](transaction& read) {
          return decide_access(read, open_policy(), xname, asked.origin, asked.shown);
        },
        [=, this](result<hardware::access> granted, sequence) {
          to_controller(xname, access_decided{std::move(granted)});
        });
  }

  void perform(const std::string& xname, const ask_record& asked) {
    hub_.journal.update<recorded_visit>(
        "muster",
        [=](transaction& change) { return record_visit(change, xname, *asked.outcome, false); },
        [=, this](result<recorded_visit> stored, sequence first) {
          to_controller(xname, visit_recorded{std::move(stored), first});
        });
  }

  /// Nobody asks for a rotation, so this is a subscription.
  void perform(const std::string& xname, const auto& /*asked*/) {
    to_controller(xname, subscribed{});
  }

  paper_hub& hub_;
  supervision rules_{*this};
  std::map<std::string, node_machine> nodes_;
  std::map<std::string, controller_machine> controllers_;
};

}  // namespace

void set_up(paper_journal& journal) {
  const auto plan = read_plan(fmt::format(R"([[nodes]]
                                             xname = "x1c0s[1-{0}]b0n0"
                                             name = "n[1-{0}]"
                                             nid = 1
                                             role = "Compute"
                                             controller = "bmc[1-{0}]")",
                                          node_count),
                              "plan.toml", {});
  journal.commit_now([&](transaction& change) {
    change_plan(change, {}, plan.value().content).value();
    for (int number = 1; number <= node_count; ++number)
      change.put(xname_of(number), identity_record{fmt::format("key{}", number), 1});
  });
  journal.commit_now([](transaction& change) {
    const api_call call{
        {{"kind", "site"}, {"user", "root"}, {"password", std::string{site_password}}}};
    set_credentials(change, call, open_policy().secrets).value();
  });
}

result<value> trust(transaction& change, const api_call& call) {
  const auto trusted = trust_controllers(change, call);
  return trusted ? result<value>{trusted->reply} : pass(trusted);
}

std::unique_ptr<hub_part> hardware_part(paper_hub& hub) {
  return std::make_unique<hardware_rules>(hub);
}

}  // namespace muster::faults
