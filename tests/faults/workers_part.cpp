// Workers that come, die and are cut off. They host the real actors of controllers and switches,
// over the real encoding, and make the calls for power. None outlives the hub, whose loss starts
// each anew.
#include "actors/cabling/rules/hosted_switch.hpp"
#include "actors/cluster/rules/assignments.hpp"
#include "actors/cluster/rules/call_book.hpp"
#include "actors/cluster/rules/protocol.hpp"
#include "actors/hardware/rules/hosted_controller.hpp"
#include "tests/faults/paper_hub.hpp"

namespace muster::faults {
namespace {

using namespace cluster;

constexpr auto beat_interval = 1s;

/// One life of a worker, and its link. Like TCP, that keeps the order, and a loss is its end.
struct paper_worker {
  bool is_dead = false;
  bool is_cut_off = false;
  std::optional<instant> authority;
  posts generations;
  std::map<std::uint64_t, outlet> actors;
  instant last_up;
  instant last_down;

  // The hub's end.
  bool is_lost = false;
  instant heard;
  call_book calls;
};

class workforce_rules final : public hub_part {
 public:
  workforce_rules(paper_hub& hub, int count) : hub_{hub}, time_{hub.time}, count_{count} {
    hub.present_posts = [this] {
      posts all;
      for (const auto& [name, one] : present_)
        all.merge(posts_.share_of(name));
      return all;
    };
    hub.host_actor = std::bind_front(&workforce_rules::host, this);
    hub.delegate = [this](device_call call, device_reply reply, device_performer locally) {
      delegate({std::move(call), std::move(reply), std::move(locally)});
    };
  }

  void tick() override {
    if (count_ == 0 || time_.now() < next_beat_)
      return;
    next_beat_ = time_.now() + beat_interval;
    for (const auto& [name, one] : std::map{present_})
      live(name, *one);
    const auto name = fmt::format("w{}", time_.between(1, count_));
    if (!present_.contains(name) && time_.chance(0.1)) {
      auto& one = *(present_[name] = &lives_.emplace_back());
      grant(one, time_.now());
      rebalance();
    } else if (time_.strikes(fault::people, 0.005)) {
      pins_["x1"] = name;
      rebalance();
    }
  }

  void follow(const changes& /*news*/) override {}

 private:
  bool may_act(const paper_worker& one) const {
    return !one.is_dead && one.authority && time_.now() < *one.authority;
  }

  void carry(paper_worker& one, instant& last, const task& arrive) {
    const auto delay = time_.strikes(fault::delay, 0.002) ? time_.between(200ms, 9s) : 1ms;
    last = std::max(last, time_.now() + delay);
    if (!one.is_cut_off)
      time_.post_later(std::chrono::ceil<duration>(last - time_.now()), arrive);
  }
  /// What was on its way arrives even if the hub has given the worker up.
  void down(paper_worker& one, const task& work) {
    carry(one, one.last_down, [&one, work] { one.is_dead ? void() : work(); });
  }
  void up(paper_worker& one, const task& work) {
    carry(one, one.last_up, [&one, work] { one.is_lost ? void() : work(); });
  }

  void grant(paper_worker& one, instant stamp) {
    one.heard = time_.now();
    down(one, [&one, stamp, this] {
      if (!one.authority || may_act(one))
        one.authority = stamp + authority_for(terms_, 8s);
    });
  }

  void live(const std::string& name, paper_worker& one) {
    if (time_.now() > one.heard + silence_limit(terms_)) {
      require(!may_act(one), "the silent worker {} is given up, and may still act", name);
      return lose(name);
    }
    one.is_cut_off = one.is_cut_off || time_.strikes(fault::loss, 0.005);
    if (one.is_dead)
      return;
    one.is_dead = (one.authority && !may_act(one)) || time_.strikes(fault::crash, 0.005);
    up(one, [=, &one, this, has_died = one.is_dead, stamp = time_.now()] {
      has_died ? lose(name) : grant(one, stamp);
    });
  }

  void lose(const std::string& name) {
    time_.note(fmt::format("the worker {} is lost", name));
    ++time_.tally["lost workers"];
    auto& one = *present_.extract(name).mapped();
    one.is_lost = true;
    rebalance();
    one.calls.lose(name, std::bind_front(&workforce_rules::delegate, this));
  }

  void rebalance() {
    std::set<std::string> names;
    for (const auto& [name, one] : present_)
      names.insert(name);
    if (!posts_.balance({"x1"}, names, pins_))
      return;
    time_.note(fmt::format("the cabinet moves to '{}'", posts_.post_of("x1").worker));
    for (const auto& [name, one] : present_)
      down(*one, [far = one, share = posts_.share_of(name)] { far->generations = share; });
    for (const auto& watcher : hub_.post_watchers)
      watcher();
  }

  void delegate(const open_call& open) {
    const auto found = present_.find(posts_.post_of(cabinet_of(open.call.xname)).worker);
    if (found == present_.end())
      return open.locally(open.call, open.reply);
    ++time_.tally["calls through workers"];
    auto& one = *found->second;
    const auto answer = [&one, this, number = one.calls.enter(open)](const device_answer& got) {
      if (may_act(one))
        up(one, [&one, number, got] { one.calls.close(number)(got); });
    };
    down(one, [=, &one, this] { may_act(one) ? open.locally(open.call, answer) : void(); });
  }

  remote_actor host(const actor_order& order, const remote_handlers& handlers) {
    const auto& [name, generation] = posts_.post_of(cabinet_of(order.xname));
    if (generation != order.generation)
      return {};
    ++time_.tally["hosted " + order.kind + " actors"];
    auto& one = *present_.at(name);
    const auto number = ++last_actor_;
    const outlet tell = [&one, number, this](const std::string& message) {
      down(one, [&one, number, message] {
        if (one.actors.contains(number))
          one.actors[number](message);
      });
    };
    const auto is_stopped = std::make_shared<bool>(false);
    const auto hear = [=](const std::string& message) {
      if (!*is_stopped)
        handlers.heard(message, tell);
    };
    down(one, [=, &one, this] {
      const auto make =
          order.kind == hardware::hosted_kind ? hardware::host_controller : cabling::host_switch;
      one.actors[number] = make(order, site_for(one, number, order, hear));
    });
    return {tell, [=, &one, this] {
              *is_stopped = true;
              down(one, [&one, number] { one.actors.erase(number); });
            }};
  }

  actor_site site_for(paper_worker& one, std::uint64_t number, const actor_order& order,
                      const outlet& hear) {
    const auto is_in_force = [&one, this, xname = order.xname, generation = order.generation] {
      return may_act(one) && generation_of(one.generations, xname) == generation;
    };
    const auto to_hub = [=, &one, this](const std::string& message) {
      if (is_in_force())
        up(one, [=] { hear(message); });
    };
    const auto call = [=, &one, &device = hub_.devices.at(order.kind)](const device_call& made,
                                                                       const device_reply& reply) {
      if (is_in_force())
        device(made, [=, &one](const device_answer& got) {
          if (one.actors.contains(number))
            reply(got);
        });
    };
    const auto after = [&one, number, this](duration pause, const task& work) {
      time_.post_later(pause, [=, &one] { one.actors.contains(number) ? work() : void(); });
    };
    // Its clock has another origin than the hub's.
    return {to_hub, call, after, [this] { return time_.now() + 100h; }};
  }

  paper_hub& hub_;
  world& time_;
  int count_;
  lease_terms terms_{.seconds = 10};
  std::deque<paper_worker> lives_;
  std::map<std::string, paper_worker*> present_;
  assignments posts_;
  assignments::name_map pins_;
  instant next_beat_;
  std::uint64_t last_actor_ = 0;
};

struct paper_workers final : scene {
  explicit paper_workers(int workers) : count{workers} {}

  std::unique_ptr<hub_part> start(paper_hub& hub) override {
    return std::make_unique<workforce_rules>(hub, count);
  }

  int count;
};

}  // namespace

std::unique_ptr<scene> workers_scene(world& time, paper_room& /*room*/,
                                     paper_journal& /*journal*/) {
  return std::make_unique<paper_workers>(time.between(0, 2));
}

}  // namespace muster::faults
