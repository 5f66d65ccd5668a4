// The layout `power`: operators change it, and the nodes' meters do.
#include "actors/layouts/rules/keeper.hpp"
#include "actors/layouts/rules/loading.hpp"
#include "actors/layouts/rules/updates.hpp"
#include "messages/hardware.hpp"
#include "storage/layout_cache.hpp"
#include "tests/faults/promises.hpp"

namespace muster::faults {
namespace {

using namespace layouts;

constexpr const char* layout_name = "power";

std::int64_t watts_of(const paper_node& one) {
  return one.phase == paper_node::life::off ? 15 : 200 + one.changes % 4 * 7 + one.boots % 3 * 50;
}

/// 0 if it is not set.
std::int64_t number_in(const storage::layout_view& in, std::string_view entity,
                       std::string_view key) {
  const auto content = in.state->get({in.find(entity).value(), in.state->keys().find(key).value()});
  return is_set(content) ? std::get<std::int64_t>(content) : 0;
}

void require_same(const layout& one, const layout& rebuilt, std::string_view whose) {
  require(one.deferred == rebuilt.deferred, "{} deferred values differ from a rebuild", whose);
  for (entity_id id = 0; id < one.shape().size(); ++id)
    for (key_id key = 0; key < one.keys().size(); ++key)
      require(one.settled({id, key}) == rebuilt.settled({id, key}),
              "{} {} of {} differs from a rebuild", whose, one.keys()[key].name,
              one.shape().names[id]);
}

struct layout_notes final : scene {
  /// Operators add to a node's MaxWatts, so that a change that is lost or repeated shows.
  struct sum {
    std::int64_t acknowledged = 0;
    std::int64_t unanswered = 0;
  };

  std::unique_ptr<hub_part> start(paper_hub& hub) override;

  std::map<int, sum> sums;
};

class layout_rules final : public hub_part {
 public:
  layout_rules(paper_hub& hub, layout_notes& notes) : hub_{hub}, notes_{notes} {
    const auto view = hub.journal.latest();
    const auto stored = checked(view);
    for (auto& [node, sum] : notes.sums)
      sum = {number_in(stored, xname_of(node), "MaxWatts")};
    rules_.start(view);
  }

  void tick() override {
    if (hub_.journal.is_full)
      able_since_ = hub_.time.now();
    if (++ticks_ % 8 == 0)
      read_meter(ticks_ / 8 % node_count + 1);
    if (hub_.time.strikes(fault::people, 0.01))
      for (int count = hub_.time.between(1, 3); count > 0; --count)
        interfere();
    work();
  }

  void follow(const changes& news) override {
    rules_.hear(news);
    // Not after each, so that a reader has several commits to catch up with.
    if (std::ranges::count(news, layout_change::table, &storage::record_change::table) > 0 &&
        hub_.time.chance(0.3))
      checked(hub_.journal.latest());
  }

  std::string unrest() override {
    const auto stored = checked(hub_.journal.latest());
    for (int number = 1; number <= node_count; ++number)
      if (std::abs(number_in(stored, xname_of(number), "CurrentPower") -
                   watts_of(hub_.room.node(number))) >= config_.layout_dead_band)
        return fmt::format("n{} draws other watts than the layout shows", number);
    return "";
  }

 private:
  void work() {
    auto batch = is_busy_ ? std::vector<request>{} : rules_.next_requests(hub_.time.now());
    if (batch.empty())
      return;
    is_busy_ = true;
    const auto round =
        std::make_shared<decided_round>(rules_.decide(std::move(batch), hub_.journal.latest()));
    hub_.journal.update<void>(
        "",
        [round](transaction& change) {
          for (const auto& write : round->writes.value())
            write(change);
          return result<>{};
        },
        [=, this](const result<>& stored, sequence) {
          rules_.finish(std::move(*round), stored, hub_.journal.latest(), hub_.time.now());
          is_busy_ = false;
          work();
        });
  }

  void read_meter(int number) {
    const auto sample = std::make_shared<power_sample>(xname_of(number));
    hub_.room.call(
        number,
        [sample, &one = hub_.room.node(number)] {
          sample->watts = watts_of(one);
          sample->is_on = one.phase != paper_node::life::off;
        },
        [=, this](bool was_answered) {
          if (!was_answered)
            return check_removed(number);
          ++hub_.time.tally["power samples"];
          rules_.take_samples({*sample});
        });
  }

  void submit(bool is_alone, std::function<result<value>(workbench&)> decide,
              std::function<void(bool)> then = {}) {
    rules_.submit({operator_name, is_alone,
                   [decide = std::move(decide)](workbench& bench) {
                     const auto answer = decide(bench);
                     return answer ? result<std::string>{} : pass(answer);
                   },
                   [then = std::move(then)](const result<std::string>& answer) {
                     if (then)
                       then(answer.has_value());
                   }});
  }

  void update(const update_request& asked, std::function<void(bool)> then = {}) {
    hub_.time.note(
        fmt::format("{} updates {} with {}", operator_name, asked.entities, asked.assignments));
    submit(
        false,
        [asked](workbench& bench) {
          return update_values(bench, *bench.open(layout_name).value(), asked);
        },
        std::move(then));
  }

  void interfere() {
    auto& dice = hub_.time;
    const int node = dice.between(1, node_count);
    switch (dice.between(0, 7)) {
      case 0:
        return submit(true, [is_on = dice.chance(0.6)](workbench& bench) {
          return switch_autoupdate(bench, layout_name, is_on);
        });
      case 1:
        return update({"x1", fmt::format("BudgetWatts={}", dice.between(1500, 4000))});
      case 2:
        return update({xname_of(node), "MaxWatts=9999", true, true});
      case 3:
        // Alone, since the keeper's copy is ahead of the store within a commit.
        return submit(true, [](workbench& bench) {
          const auto& own = bench.open(layout_name).value()->view();
          require_same(*own.state, rebuilt(bench.view, own), "the keeper's");
          return value{};
        });
      default:
        return add_to(node);
    }
  }

  void add_to(int node) {
    auto& sum = notes_.sums[node];
    if (sum.unanswered != 0)
      return;
    sum.unanswered = hub_.time.between(1, 50);
    update({xname_of(node), fmt::format("MaxWatts+={}", sum.unanswered),
            hub_.time.chance(0.3) ? std::optional{hub_.time.chance(0.5)} : std::nullopt},
           [this, &sum](bool is_done) {
             hub_.time.tally["layout updates"] += is_done ? 1 : 0;
             sum = {sum.acknowledged + (is_done ? sum.unanswered : 0)};
           });
  }

  static layout rebuilt(const storage::snapshot& view, const storage::layout_view& like) {
    auto state = storage::build_layout(view, like.name, like.head);
    state.recompute();
    return state;
  }

  /// As readers get it.
  storage::layout_view checked(const storage::snapshot& view) {
    ++hub_.time.tally["layout rebuilds"];
    auto stored = storage::read_layout(view, layout_name).value();
    require_same(*stored.state, rebuilt(view, stored), "a reader's");
    for (const auto& [node, sum] : notes_.sums) {
      const auto shown = number_in(stored, xname_of(node), "MaxWatts");
      require(shown == sum.acknowledged || shown == sum.acknowledged + sum.unanswered,
              "the layout has MaxWatts={} for n{}, and had acknowledged {}", shown, node,
              sum.acknowledged);
    }
    const auto budget = number_in(stored, "x1", "BudgetWatts");
    const bool is_over = budget > 0 && number_in(stored, "x1", "CurrentSumPower") > budget;
    require(!stored.state->deferred.empty() ||
                is_over == view.get<layout_alarm>("power CurrentSumPower x1").has_value(),
            "the alarm of the power budget is {}", is_over ? "missing" : "stale");
    return stored;
  }

  /// No meter speaks for a node that has been taken out.
  void check_removed(int number) {
    const auto view = hub_.journal.latest();
    const auto record = view.find(node_record::table, xname_of(number));
    if (!record.bytes.empty() || record.version == 0)
      return;
    const auto since = empty_since_.try_emplace(record.version, hub_.time.now()).first->second;
    if (hub_.time.now() - std::max(since, able_since_) > 1min)
      require(number_in(storage::read_layout(view, layout_name).value(), xname_of(number),
                        "CurrentPower") == 0,
              "n{} has been taken out, and still draws power in the layout", number);
  }

  paper_hub& hub_;
  layout_notes& notes_;
  settings config_;
  keeper rules_{config_, [this](const std::string& text) { hub_.time.note(text); }};
  bool is_busy_ = false;
  int ticks_ = 0;

  /// Since when the hub has run with room on its disk.
  instant able_since_ = hub_.time.now();
  /// By the event that has removed a node.
  std::map<sequence, instant> empty_since_;
};

std::unique_ptr<hub_part> layout_notes::start(paper_hub& hub) {
  return std::make_unique<layout_rules>(hub, *this);
}

}  // namespace

std::unique_ptr<scene> layouts_scene(world& /*time*/, paper_room& /*room*/,
                                     paper_journal& journal) {
  journal.commit_now([](transaction& change) {
    draft_map drafts;
    workbench bench{change.unchecked(), drafts};
    load_layout(bench, {layout_name, {{}}, true}).value();
    for (const auto& write : bench.out)
      write(change);
  });
  return std::make_unique<layout_notes>();
}

}  // namespace muster::faults
