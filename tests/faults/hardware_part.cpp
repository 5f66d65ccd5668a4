#include "actors/hardware/rules/controller_machine.hpp"
#include "actors/hardware/rules/hosted_controller.hpp"
#include "actors/hardware/rules/node_machine.hpp"
#include "actors/hardware/rules/operator_changes.hpp"
#include "actors/hardware/rules/plan_changes.hpp"
#include "config/plan_file.hpp"
#include "messages/health.hpp"
#include "tests/faults/paper_hub.hpp"

namespace muster::faults {
namespace {

using namespace hardware;

constexpr timing intervals{30s, 3min};

trust_policy open_policy() {
  return {{[](std::string_view secret) { return std::string{secret}; },
           [](std::string_view sealed) { return std::string{sealed}; }}};
}

class hardware_rules final : public hub_part, private supervisor_effects {
 public:
  explicit hardware_rules(paper_hub& hub) : hub_{hub} {
    hub.request_visit = [this](visit_request asked) { tell(errand_for(std::move(asked))); };
    hub.send_hint = [this](const controller_hint& hint) { tell(hint); };
    hub.post_watchers.emplace_back([this] { tell(posts_changed{}); });
    hub.devices.emplace(hosted_kind, std::bind_front(&hardware_rules::reach, this));
  }

  void tick() override { tell(hardware::tick{}); }
  void follow(const changes& news) override { tell(records_changed{news}); }

 private:
  using controller_reply = std::function<void(controller_input)>;
  struct controller_actor {
    controller_reply tell;
    task stop;
  };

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
    require(!controllers_.contains(saved.xname), "{} has two actors", saved.xname);
    controllers_[saved.xname] = saved.generation == 0 ? start_here(saved) : start_hosted(saved);
  }

  controller_actor start_here(const saved_controller& saved) {
    const auto machine = std::make_shared<std::optional<controller_machine>>(
        std::in_place, saved, intervals, number_of(saved.xname));
    const auto tell = [this, machine, xname = saved.xname, life = saved.life](const auto& input) {
      drive(xname, life, machine, input);
    };
    carry_out(saved.xname, saved.life, (*machine)->start(hub_.time.now()), tell);
    // What is in its mailbox comes first.
    return {tell,
            [=, this, xname = saved.xname] { hub_.time.post(xname, [=] { machine->reset(); }); }};
  }

  void drive(const std::string& xname, std::uint64_t life,
             const std::shared_ptr<std::optional<controller_machine>>& machine,
             const controller_input& input) {
    hub_.time.post(xname, [=, this] {
      if (*machine)
        carry_out(xname, life, (*machine)->handle(input, hub_.time.now()),
                  [=, this](const controller_input& got) { drive(xname, life, machine, got); });
    });
  }

  controller_actor start_hosted(const saved_controller& saved) {
    const auto heard = [this, xname = saved.xname, life = saved.life](const std::string& bytes,
                                                                      const outlet& answer) {
      carry_out(xname, life, read_step(bytes, hub_.time.now()).value().effects,
                [answer](const controller_input& got) { answer(pack(got)); });
    };
    const auto far = hub_.host_actor(order_for(saved, intervals, hub_.time.now()), {heard});
    return {[far](const controller_input& input) { far.tell(pack(input)); }, far.stop};
  }

  void stop_actor(const std::string& xname) override {
    require(controllers_.contains(xname), "{} is stopped, and the plan has not changed", xname);
    controllers_.extract(xname).mapped().stop();
  }

  posts present_posts() override { return hub_.present_posts(); }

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
    controllers_[xname].tell(std::move(message));
    return true;
  }

  std::size_t actor_count() const override { return nodes_.size() + controllers_.size(); }

  void carry_out(const std::string& xname, std::uint64_t life,
                 const controller_machine::effects& effects, const controller_reply& reply) {
    for (const auto& effect : effects) {
      if (const auto* notice = std::get_if<controller_notice>(&effect))
        tell(controller_says{xname, life, *notice});
      else
        std::visit([&](const auto& asked) { perform(xname, asked, reply); },
                   std::get<controller_request>(effect));
    }
  }

  void reach(const device_call& call, const device_reply& reply) {
    const int number = number_of(call.xname);
    const auto got = std::make_shared<device_answer>();
    const auto work = [=, &room = hub_.room] {
      got->shown.pin = room.node(number).pin;
      if (call.task != device_task::contact && got->shown.pin != call.to.pin)
        got->fault = {failure_kind::certificate, "another key"};
      got->seen = room.observe(number);
      got->seen.login = 0;
    };
    hub_.room.call(number, work, [=](bool was_answered) {
      reply(was_answered ? *got : device_answer{failure{failure_kind::unreachable, "no answer"}});
    });
  }

  device_performer from_the_hub() {
    return [this](const device_call& call, const device_reply& reply) {
      hub_.delegate(call, reply, std::bind_front(&hardware_rules::reach, this));
    };
  }

  void perform(const std::string& xname, const ask_contact& asked, const controller_reply& reply) {
    contact(from_the_hub(), xname, asked, reply);
  }

  void perform(const std::string& xname, const ask_observation& asked,
               const controller_reply& reply) {
    observe(from_the_hub(), xname, asked, false,
            [reply](const observed& got, const auto&) { reply(got); });
  }

  void perform(const std::string& xname, const ask_access& asked, const controller_reply& reply) {
    hub_.journal.update<hardware::access>(
        "muster",
        [=](transaction& read) {
          return decide_access(read, open_policy(), xname, asked.origin, asked.shown);
        },
        [=](result<hardware::access> granted, sequence) {
          reply(access_decided{std::move(granted)});
        });
  }

  void perform(const std::string& xname, const ask_record& asked, const controller_reply& reply) {
    hub_.journal.update<recorded_visit>(
        "muster",
        [=](transaction& change) { return record_visit(change, xname, *asked.outcome, false); },
        [=](result<recorded_visit> stored, sequence first) {
          reply(visit_recorded{std::move(stored), first});
        });
  }

  /// Nobody asks for a rotation, so this is a subscription.
  static void perform(const std::string& /*xname*/, const auto& /*asked*/,
                      const controller_reply& reply) {
    reply(subscribed{});
  }

  paper_hub& hub_;
  supervision rules_{*this};
  std::map<std::string, node_machine> nodes_;
  std::map<std::string, controller_actor> controllers_;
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
