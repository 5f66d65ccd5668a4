// A fat tree whose links fail, slow down, count errors and come back, and the sweeps of it.
#include "actors/fabric/rules/subnet_watch.hpp"
#include "messages/fabric/counters.hpp"
#include "messages/health.hpp"
#include "storage/queries/fabric_views.hpp"
#include "tests/faults/paper_hub.hpp"
#include "tools/sim/fabric/shapes.hpp"

namespace muster::faults {
namespace {

using namespace fabric;

struct paper_link {
  std::string subject;
  std::array<link_end, 2> ends;
  /// 0 between switches.
  int node = 0;
  /// `missing`, `degraded` or `errors`.
  std::optional<problem> defect;
  std::uint32_t symbol_errors = 0;
  /// Without a plan of the cables, only a link that has been seen can be missed.
  bool is_known = false;
};

struct paper_fabric final : scene {
  paper_fabric(world& within, paper_room& blades, const paper_journal& kept)
      : time{within}, room{blades}, journal{kept} {
    sim::fabric_design shape{"fat-tree:2x2", node_count / 2};
    for (int number = 1; number <= node_count; ++number)
      shape.names.push_back(fmt::format("n{}", number));
    design = sim::make_fabric(shape).value();
    const graph whole{design};
    for (const auto& one : whole.links) {
      const auto& host = whole[one.b.device].host;
      links.push_back({whole.id_of(one), {one.a, one.b}, host.empty() ? 0 : number_of(host)});
    }
  }

  void live() override {
    for (auto& one : links) {
      if (one.defect && (time.is_stormy ? time.chance(0.02) : is_urgent(one)))
        set(one, std::nullopt);
      else if (may_fail(one) && time.strikes(fault::hardware, 0.0007))
        set(one, std::array{problem::missing, problem::degraded, problem::errors}.at(
                     time.between(0, 2)));
      one.symbol_errors += one.defect == problem::errors ? 3 : 0;
    }
  }

  /// Other cables stay as the storm has left them, so that findings have to stay too. A repair
  /// waits for the fabric's hold.
  bool is_urgent(const paper_link& one) const {
    return one.defect == problem::errors || journal.latest().get<node_queue>(xname_of(one.node));
  }

  /// The last spine keeps its cables, so that all is in sight.
  bool may_fail(const paper_link& one) const {
    return one.is_known && (one.node != 0 || one.ends[0].number == node_count / 2 + 1);
  }

  void set(paper_link& one, std::optional<problem> defect) const {
    one.defect = defect;
    time.note(fmt::format("the link {} of n{} is {}", one.subject, one.node,
                          defect ? name_of(*defect) : "mended"));
  }

  bool is_up(const paper_link& one) const {
    return one.defect != problem::missing &&
           (one.node == 0 || room.node(one.node).phase != paper_node::life::off);
  }

  /// What a light sweep sees.
  std::int64_t digest() const {
    std::int64_t sum = 0;
    for (const auto& one : links)
      sum = sum * 3 + (!is_up(one) ? 0 : one.defect == problem::degraded ? 1 : 2);
    return sum;
  }

  /// `silent` is a node whose adapter does not answer, or 0.
  subnet scan(int silent) const {
    auto net = design;
    for (const auto& one : links) {
      const bool is_silent = silent != 0 && one.node == silent && is_up(one);
      if (is_silent)
        net.head.dead_spots.push_back({net.devices[one.ends[0].device].id, one.ends[0].number});
      for (const auto& end : one.ends) {
        auto& own = net.devices[end.device].port_for(end.number);
        own.state = port_state::active;
        own.expected = own.active;
        own.active.width = one.defect == problem::degraded ? 1 : own.active.width;
        own.counters.resize(counter_kinds.size());
        own.counters[0] = one.symbol_errors;
        if (!is_up(one) || is_silent)
          own = {.number = end.number, .state = is_silent ? port_state::active : port_state::down};
      }
    }
    std::erase_if(net.devices, [](const device& one) {
      return std::ranges::all_of(one.ports, [](auto& own) { return own.peer == 0; });
    });
    return net;
  }

  std::unique_ptr<hub_part> start(paper_hub& hub) override;

  world& time;
  paper_room& room;
  const paper_journal& journal;
  subnet design;
  std::vector<paper_link> links;
};

class fabric_rules final : public hub_part {
 public:
  fabric_rules(paper_hub& hub, paper_fabric& real) : hub_{hub}, real_{real} { check_holds(); }

  void tick() override {
    if (hub_.time.now() < due_)
      return;
    due_ = instant::max();
    watch_.needs_heavy_sweep(hub_.time.now()) ? sweep_heavily() : sweep_lightly();
  }

  void follow(const changes& news) override {
    watch_.hear(news);
    if (std::ranges::any_of(news, [](const storage::record_change& one) {
          return one.table == finding::table || one.table == health_record::table;
        }))
      check_holds();
  }

  std::string unrest() override {
    std::set<std::pair<problem, std::string>> open;
    for (const auto& one : storage::read_findings(hub_.journal.latest()))
      if (spoils_link(one.kind) || one.kind == problem::partial)
        open.emplace(one.kind, one.subject);
    for (const auto& one : real_.links)
      if (one.defect && open.erase({*one.defect, one.subject}) == 0)
        return fmt::format("the link {} has no finding '{}'", one.subject, name_of(*one.defect));
    return open.empty() ? ""
                        : fmt::format("{} has the finding '{}', and is sound", open.begin()->second,
                                      name_of(open.begin()->first));
  }

 private:
  void rest() { due_ = watch_.next_sweep(hub_.time.now()); }

  void sweep_lightly() {
    ++hub_.time.tally["light sweeps"];
    const bool has_changed = watch_.lookouts().at(0).digest != real_.digest();
    hub_.time.post_later(hub_.time.latency(), [=, this] {
      if (!hub_.time.strikes(fault::loss, 0.02))
        return has_changed ? sweep_heavily() : rest();
      watch_.lose_sight();
      rest();
    });
  }

  void sweep_heavily() {
    ++hub_.time.tally["heavy sweeps"];
    watch_.lose_sight();
    const int silent = hub_.time.strikes(fault::loss, 0.05) ? hub_.time.between(1, node_count) : 0;
    hub_.time.post_later(hub_.time.latency(),
                         [this, scan = real_.scan(silent), digest = real_.digest()] {
                           hub_.time.strikes(fault::loss, 0.02) ? rest() : take(scan, digest);
                         });
  }

  void take(const subnet& scan, std::int64_t digest) {
    watch_.renew_ties(hub_.journal.store());
    const auto view = hub_.journal.latest();
    const auto net = watch_.absorb(scan, forgetting::nothing, {}, view, hub_.time.wall());
    const auto judged = std::make_shared<judged_subnet>(watch_.judge(
        net, view, std::bind_front(&fabric_rules::judge_links, this), hub_.time.now()));
    hub_.journal.update<bool>(
        "muster",
        [=, this](auto& change) { return watch_.record(change, *judged, hub_.time.wall()); },
        [=, this](const result<bool>& changed, sequence) {
          if (changed) {
            note_known(judged->net);
            watch_.remember(std::move(*judged), *changed, {{.digest = digest}}, hub_.time.now());
          }
          rest();
        });
  }

  std::vector<link_verdict> judge_links(const switch_readings& readings, instant now) {
    std::vector<link_verdict> all;
    for (const auto& [id, own] : readings)
      std::ranges::move(switches_.try_emplace(id, config_).first->second.judge(own, now),
                        std::back_inserter(all));
    return all;
  }

  void note_known(const subnet& net) {
    for (auto& one : real_.links)
      one.is_known |= net.find(real_.design.devices[one.ends[1].device].id) != nullptr;
  }

  void check_holds() {
    const auto view = hub_.journal.latest();
    std::set<std::string> spoiled;
    for (const auto& one : storage::read_findings(view))
      if (spoils_link(one.kind))
        spoiled.insert(one.nodes.begin(), one.nodes.end());
    std::set<std::string> held;
    view.each<health_record>([&](std::string_view node, const health_record& record) {
      if (record.hold_of(hold_owner) != nullptr)
        held.emplace(node);
    });
    require(held == spoiled, "the fabric holds [{}], and has found bad links at [{}]",
            join({held.begin(), held.end()}, " "), join({spoiled.begin(), spoiled.end()}, " "));
    hub_.time.tally["fabric holds"] += held.size() > std::exchange(held_, held.size()) ? 1 : 0;
  }

  paper_hub& hub_;
  paper_fabric& real_;
  fabric_settings config_{.interval = 20s, .heavy_interval = 1min, .window = 90s};
  subnet_watch watch_{config_, "ib0", hub_.time.now()};
  std::map<guid, switch_watch> switches_;
  instant due_;
  std::size_t held_ = node_count;
};

std::unique_ptr<hub_part> paper_fabric::start(paper_hub& hub) {
  return std::make_unique<fabric_rules>(hub, *this);
}

}  // namespace

std::unique_ptr<scene> fabric_scene(world& time, paper_room& room, paper_journal& journal) {
  return std::make_unique<paper_fabric>(time, room, journal);
}

}  // namespace muster::faults
