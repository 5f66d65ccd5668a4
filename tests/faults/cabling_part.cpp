// The management switches, and new servers that are placed by what those show.
#include "actors/cabling/rules/hosted_switch.hpp"
#include "actors/cabling/rules/supervision.hpp"
#include "actors/hardware/rules/plan_changes.hpp"
#include "messages/plan_rules.hpp"
#include "messages/xname.hpp"
#include "tests/faults/promises.hpp"

namespace muster::faults {
namespace {

using namespace cabling;

constexpr auto switch_names = name_list("x1c0w1", "x1c0w2");

std::string switch_of(int node) {
  return std::string{switch_names.at(node % switch_names.size())};
}

std::string port_of(int node) {
  return fmt::format("1/1/{}", node);
}

std::string controller_of(int node) {
  return std::string{parent_of(xname_of(node))};
}

struct paper_switches final : scene {
  paper_switches(world& within, paper_room& blades) : time{within}, room{blades} {}

  void live() override {
    if (time.strikes(fault::hardware, 0.001))
      room.replace(time.between(1, node_count));
    if (time.strikes(fault::hardware, 0.003))
      silent_until[switch_of(time.between(1, node_count))] = time.now() + time.between(5s, 2min);
    for (int number = 1; number <= node_count; ++number) {
      const bool is_out = room.node(number).is_pulled;
      if (is_out != (time.now() - last_out[number] <= 1s))
        traps.insert(switch_of(number));
      if (is_out)
        last_out[number] = time.now();
    }
  }

  std::expected<switch_reading, failure> read(const std::string& xname) {
    if (time.now() < silent_until[xname] || time.strikes(fault::loss, 0.02))
      return std::unexpected{failure{failure_kind::unreachable, "no answer"}};
    switch_reading seen{.system_name = xname, .partial = time.strikes(fault::loss, 0.03)};
    for (int number = 1; number <= node_count; ++number) {
      const auto& one = room.node(number);
      if (switch_of(number) != xname || (seen.partial && time.chance(0.5)))
        continue;
      seen.ports.push_back(
          {.name = port_of(number), .link = one.is_pulled ? link_state::down : link_state::up});
      // A MAC may have aged out.
      if (!one.is_pulled && !time.strikes(fault::hardware, 0.05))
        seen.macs.push_back({one.controller_mac, port_of(number)});
    }
    return seen;
  }

  std::unique_ptr<hub_part> start(paper_hub& hub) override;

  world& time;
  paper_room& room;
  std::map<std::string, instant> silent_until;
  std::set<std::string> traps;
  /// By node: when its slot was last empty, and what its discovery image says.
  std::map<int, instant> last_out;
  std::map<int, machine_report> reports;
  int last_password = 0;
};

class cabling_rules final : public hub_part, private supervisor_effects {
 public:
  cabling_rules(paper_hub& hub, paper_switches& real) : hub_{hub}, real_{real} {
    real.traps.clear();
    hub.post_watchers.emplace_back([this] { tell(posts_changed{}); });
    hub.devices.emplace(hosted_kind, std::bind_front(&cabling_rules::reach, this));
    rules_.restore(hub.journal.latest(), hub.time.now());
  }

  void tick() override {
    tell(cabling::tick{});
    for (const auto& xname : std::exchange(real_.traps, {}))
      hub_.time.send_datagram([=, this] { tell(trap_heard{{xname}}); });
    for (int number = 1; number <= node_count; ++number)
      if (const auto& one = hub_.room.node(number); one.is_new &&
                                                    one.phase == paper_node::life::booting &&
                                                    hub_.time.now() >= next_report_[number])
        report(number);
  }

  void follow(const changes& news) override {
    records_changed own;
    for (const auto& one : news) {
      if (one.table == arrival_record::table)
        own.changes.push_back(one);
      if (one.table == controller_record::table)
        check_removal(one.key);
    }
    if (!own.changes.empty())
      tell(std::move(own));
  }

  std::string unrest() override {
    const auto view = hub_.journal.latest();
    for (int number = 1; number <= node_count; ++number) {
      const auto& one = hub_.room.node(number);
      const auto stored = view.get<switch_record>(switch_of(number)).value_or(switch_record{});
      const auto port = std::ranges::find(stored.ports, port_of(number), &port_record::name);
      if (stored.status != reach::reachable || port == stored.ports.end() ||
          port->link != link_state::up || std::ranges::count(port->macs, one.controller_mac) == 0)
        return fmt::format("the switch port of n{} is not as the store shows", number);
      const auto placed = view.get<placement_record>(controller_of(number));
      if (one.is_server ? !placed || placed->mac != one.controller_mac || placed->first_login
                        : placed.has_value())
        return fmt::format("n{} is not placed as it is cabled", number);
    }
    return "";
  }

 private:
  void tell(const supervisor_input& input) {
    hub_.time.post("cabling", [=, this] { rules_.handle(input, hub_.time.now()); });
  }

  void load_switches() override {
    hub_.journal.update<switch_roster>(
        "muster", [](transaction& read) { return roster_in(read.unchecked()); },
        [this](result<switch_roster> roster, sequence) { tell(std::move(roster)); });
  }

  void start_switch(const std::string& xname) override {
    drive(xname, machines_[xname] = std::make_shared<switch_machine>(xname, 30s), alarm{});
  }

  posts present_posts() override { return hub_.present_posts(); }

  void host_switch(const std::string& xname, std::uint64_t generation) override {
    const switch_liaison liaison{[xname](const auto& found, const auto&) { found({{xname}}); },
                                 [xname, this](const auto& ip, const auto& seen, const auto& done) {
                                   store(xname, ip, seen, done);
                                 },
                                 [this](const switch_read& read) { tell(read); },
                                 [](const std::string& why) { throw violation{why}; },
                                 [this] { return hub_.time.now(); }};
    hosted_[xname] = hub_.host_actor(order_for(xname, generation, 30s), hearing_of(xname, liaison));
  }

  void stop_switch(const std::string& xname) override {
    machines_.erase(xname);
    if (const auto far = hosted_.extract(xname))
      far.mapped().stop();
  }

  void to_switch(const std::string& xname, poke message) override {
    if (hosted_.contains(xname))
      hosted_[xname].tell(pack(message));
    else if (machines_.contains(xname))
      drive(xname, machines_[xname], message);
  }

  void drive(const std::string& xname, const std::weak_ptr<switch_machine>& actor,
             const switch_input& input) {
    hub_.time.post(xname, [=, this] {
      if (actor.expired())
        return;
      const auto effects = actor.lock()->handle(input, hub_.time.now());
      if (effects.report)
        tell(*effects.report);
      if (effects.wake_at)
        hub_.time.post_later(std::chrono::ceil<duration>(*effects.wake_at - hub_.time.now()),
                             [=, this] { drive(xname, actor, alarm{}); });
      if (effects.read)
        reach({.xname = xname}, [=, this](device_answer got) {
          store(xname, xname, got.take(&device_answer::ports),
                [=, this](const auto& news) { drive(xname, actor, reading_stored{news}); });
        });
    });
  }

  void reach(const device_call& call, const device_reply& reply) {
    ++hub_.time.tally["switch readings"];
    hub_.time.post_later(hub_.time.latency(), [reply, seen = real_.read(call.xname)] {
      answering(&device_answer::ports, reply)(seen);
    });
  }

  void store(const std::string& xname, const std::string& ip,
             const std::expected<switch_reading, failure>& seen,
             const switch_liaison::news_taker& done) {
    hub_.journal.update<switch_news>(
        "muster", [=](transaction& change) { return record_reading(change, xname, seen); },
        [=](result<switch_news> news, sequence) {
          if (news)
            news->ip = ip;
          done(std::move(news));
        });
  }

  void advance(claim_id id, claim asked, findings found) override {
    hub_.journal.update<progress>(
        "muster",
        [=, this](transaction& change) { return cabling::advance(change, policy_, asked, found); },
        [=, this](result<progress> outcome, sequence) {
          if (outcome && outcome->record && outcome->record->step == arrival_step::conflict)
            accept(id.mac);
          tell(claim_advanced{id, std::move(outcome)});
        });
  }

  void visit(std::optional<claim_id> id, visit_request wanted) override {
    hub_.time.effect();
    if (id)
      wanted.done = [=, this](const visit_results& results) {
        tell(claim_visited{*id, results.begin()->second});
      };
    // The room's controllers have no passwords.
    if (wanted.what == visit_request::kind::rotate)
      wanted.what = visit_request::kind::poll;
    hub_.request_visit(std::move(wanted));
  }

  void probe(claim_id /*id*/, std::string /*origin*/) override {
    throw violation{"a lease is probed, and there is none"};
  }

  void drop(std::string mac, std::string why) override {
    hub_.journal.update<void>(
        "muster",
        [=](transaction& change) {
          drop_arrival(change, mac, why);
          return result<>{};
        },
        [](const result<>&, sequence) {});
  }

  /// An operator gives a contested location to the server that is there.
  void accept(const std::string& mac) {
    for (int number = 1; number <= node_count; ++number)
      if (hub_.room.node(number).mac == mac)
        hub_.journal.update<value>(
            operator_name,
            [mac](transaction& change) { return accept_arrival(change, {{{"mac", mac}}}); },
            [](const result<value>&, sequence) {});
  }

  void report(int number) {
    const auto& one = hub_.room.node(number);
    auto& said = real_.reports[number];
    if (const auto boot = std::to_string(one.changes); said.boot != boot)
      said = {.mac = one.mac,
              .boot = boot,
              .controller_ports = {{one.controller_mac, fmt::format("198.51.100.{}", number)}},
              .user = "root",
              .found = {.parts = one.parts}};
    next_report_[number] = hub_.time.now() + 30s;
    const auto answer = [=, this](const result<verdict>& told) {
      hub_.time.effect();
      if (!hub_.time.strikes(fault::loss, 0.02))
        hub_.time.post_later(hub_.time.latency(), [=, this] { obey(number, said.boot, told); });
    };
    hub_.time.send_datagram(
        [=, this] { tell(report_heard{said, fmt::format("192.0.2.{}", number), true, answer}); });
  }

  void obey(int number, const std::string& boot, const result<verdict>& told) {
    const auto& one = hub_.room.node(number);
    next_report_[number] = hub_.time.now() + 2s;
    if (!told || boot != std::to_string(one.changes))
      return;
    auto& said = real_.reports[number];
    said.knows = told->summary;
    if (told->setup)
      said.configured = told->setup->id;
    if (told->setup || told->done)
      require(hub_.journal.latest()
                      .get<placement_record>(controller_of(number))
                      .value_or(placement_record{})
                      .mac == one.controller_mac,
              "the server at n{} is told '{}' with no stored placement", number, told->summary);
    if (!told->done)
      return;
    ++hub_.time.tally["servers placed"];
    hub_.room.end_discovery(number, told->power_off);
  }

  /// The time allows for readings and visits that are late.
  void check_removal(const std::string& controller) {
    if (hub_.journal.latest().get<controller_record>(controller).value().status != reach::absent)
      return;
    ++hub_.time.tally["removals"];
    require(hub_.time.now() - real_.last_out[number_of(controller)] < 3min,
            "{} is recorded as removed, and is in its slot", controller);
  }

  paper_hub& hub_;
  paper_switches& real_;
  claim_policy policy_{{[](std::string_view secret) { return std::string{secret}; },
                        [](std::string_view sealed) { return std::string{sealed}; }},
                       [this] { return fmt::format("first-{}", ++real_.last_password); },
                       [](auto&, auto&) { return false; },
                       {443, 623}};
  supervision rules_{*this, 20s};
  std::map<std::string, std::shared_ptr<switch_machine>> machines_;
  std::map<std::string, cluster::remote_actor> hosted_;
  std::map<int, instant> next_report_;
};

std::unique_ptr<hub_part> paper_switches::start(paper_hub& hub) {
  return std::make_unique<cabling_rules>(hub, *this);
}

}  // namespace

std::unique_ptr<scene> cabling_scene(world& time, paper_room& room, paper_journal& journal) {
  journal.commit_now([](transaction& change) {
    auto wanted = change.plan()->content();
    for (const auto xname : switch_names)
      wanted.locations.push_back({.xname = std::string{xname}, .address = std::string{xname}});
    for (int number = 1; number <= node_count; ++number)
      wanted.cables.push_back({switch_of(number), port_of(number), controller_of(number)});
    wanted.networks.push_back({"controllers", {"198.51.100.0/24"}, true});
    complete(wanted);
    hardware::store_plan(change, wanted).value();
  });
  return std::make_unique<paper_switches>(time, room);
}

}  // namespace muster::faults
