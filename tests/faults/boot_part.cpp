// An operator who changes what nodes boot, and firmware that asks for its script.
#include "actors/boot/rules/catalog.hpp"
#include "actors/boot/rules/entry_changes.hpp"
#include "actors/hardware/rules/plan_changes.hpp"
#include "tests/faults/promises.hpp"

namespace muster::faults {
namespace {

using namespace boot;

constexpr const char* group_name = "blue";

std::string name_of_node(int number) {
  return fmt::format("n{}", number);
}

struct boot_settings {
  std::string kernel_of(int node) const {
    for (const auto& level :
         {name_of_node(node), std::string{members.contains(node) ? "group" : ""},
          std::string{"default"}})
      if (const auto found = kernels.find(level); found != kernels.end())
        return found->second;
    return "nothing to boot";
  }

  /// By a node's name, "group" or "default".
  std::map<std::string, std::string> kernels;
  /// The first stays, so that the group does.
  std::set<int> members{1};
};

struct boot_notes final : scene {
  std::unique_ptr<hub_part> start(paper_hub& hub) override;

  /// After each command. The last is not acknowledged while there is a `command`.
  std::vector<boot_settings> history{1};
  /// It is repeated until it succeeds, also across a crash.
  std::function<result<value>(transaction&)> command;
};

class boot_rules final : public hub_part, private catalog_effects {
 public:
  boot_rules(paper_hub& hub, boot_notes& notes) : hub_{hub}, notes_{notes} {
    known_.start().value();
    ask_for_scripts();
  }

  void tick() override {
    if (!notes_.command && hub_.time.strikes(fault::people, 0.01))
      choose_command();
    if (notes_.command && !std::exchange(is_waiting_, true))
      run_command();
  }

  void follow(const changes& news) override { hear_(news); }

  std::string unrest() override {
    std::string trouble = notes_.command ? "a change of boot settings has no answer" : "";
    known_.read([&](const catalog::contents& known) {
      for (int number = 1; number <= node_count; ++number)
        if (const auto* owner = known.macs.node_of(hub_.room.node(number).mac);
            owner == nullptr || owner->xname != xname_of(number))
          trouble = fmt::format("n{} would not get its own script by its MAC", number);
    });
    return trouble;
  }

 private:
  storage::snapshot latest() const override { return hub_.journal.latest(); }
  void listen(listener hear) override { hear_ = std::move(hear); }
  void post(task work) override { hub_.time.post("boot", std::move(work)); }
  void warn(const std::string& text) override { throw violation{text}; }

  result<> commit_and_wait(std::function<void(transaction&)> /*decide*/) override {
    throw violation{"boot entries follow the plan, and that has not changed"};
  }

  void choose_command() {
    auto& dice = hub_.time;
    auto next = notes_.history.back();
    const int node = dice.between(2, node_count);
    api_call call{{}, "", operator_name};
    if (dice.chance(0.25)) {
      const bool adds = next.members.erase(node) == 0 && next.members.insert(node).second;
      call.parameters = {{"name", group_name}, {"set", name_of_node(node)}};
      notes_.command = [=](auto& change) { return hardware::change_group(change, call, adds); };
    } else {
      const std::string level = dice.chance(0.5)   ? name_of_node(node)
                                : dice.chance(0.5) ? "group"
                                                   : "default";
      if (level == "group" || level == "default")
        call.parameters[level] = level == "group" ? group_name : "true";
      else
        call.parameters["set"] = level;
      const bool sets = next.kernels.erase(level) == 0 || dice.chance(0.5);
      if (sets)
        call.parameters["kernel"] = next.kernels[level] =
            fmt::format("http://images.example/{}/kernel", notes_.history.size());
      notes_.command = [=](auto& change) {
        return (sets ? set_entries : unset_entries)(change, call);
      };
    }
    notes_.history.push_back(std::move(next));
  }

  void run_command() {
    hub_.journal.update<value>(operator_name, notes_.command,
                               [this](const result<value>& reply, sequence) {
                                 if (!reply)
                                   return hub_.time.post_later(5s, [this] { run_command(); });
                                 ++hub_.time.tally["boot changes"];
                                 notes_.command = nullptr;
                                 is_waiting_ = false;
                                 ask_for_scripts();
                               });
  }

  void ask_for_scripts() {
    const auto acknowledged = notes_.history.size() - (notes_.command ? 2 : 1);
    known_.when_current([=, this](const catalog::contents& known) {
      for (int number = 1; number <= node_count; ++number) {
        ++hub_.time.tally["boot scripts"];
        const auto* node = known.macs.plan().find(name_of_node(number));
        const auto script = node_script(*known.table, *node, {.origin = "http://hub.example"});
        require(
            std::ranges::any_of(std::span{notes_.history}.subspan(acknowledged),
                                [&](auto& one) { return script.contains(one.kernel_of(number)); }),
            "the script of n{} lacks an acknowledged change: {}", number,
            notes_.history[acknowledged].kernel_of(number));
      }
    });
  }

  paper_hub& hub_;
  boot_notes& notes_;
  listener hear_;
  catalog known_{*this, {}};
  bool is_waiting_ = false;
};

std::unique_ptr<hub_part> boot_notes::start(paper_hub& hub) {
  return std::make_unique<boot_rules>(hub, *this);
}

}  // namespace

std::unique_ptr<scene> boot_scene(world& /*time*/, paper_room& /*room*/, paper_journal& journal) {
  journal.commit_now([](transaction& change) {
    hardware::change_group(change, {{{"name", group_name}, {"set", "n1"}}}, true).value();
  });
  return std::make_unique<boot_notes>();
}

}  // namespace muster::faults
