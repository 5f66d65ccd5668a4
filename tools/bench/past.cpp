// Reading one node as of a past time, against reading it now, timed in the store.
#include <random>

#include "messages/hardware.hpp"
#include "messages/xname.hpp"
#include "storage/plan_index.hpp"
#include "storage/store.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/long_history.hpp"
#include "tools/bench/room.hpp"

namespace muster::bench {
namespace {

using storage::snapshot;

constexpr std::size_t rounds = 9;

struct node_view {
  node_record node;
  controller_record controller;
  inventory held;
};

const location& resolve(const snapshot& view, const std::string& name) {
  // The store keeps the plan alive, since this history has only one.
  const auto* place = view.plan()->find(name);
  if (place == nullptr)
    throw failure{name + " is not in the stored plan"};
  return *place;
}

node_view read_node(const snapshot& view, const std::string& name) {
  const auto& xname = resolve(view, name).xname;
  return {view.get<node_record>(xname).value_or(node_record{}),
          view.get<controller_record>(parent_of(xname)).value_or(controller_record{}),
          view.get<inventory>(xname).value_or(inventory{})};
}

bool finds_whole_node(const snapshot& view, std::size_t index) {
  const auto found = read_node(view, node_name(index));
  return found.node.power != state::empty && found.controller.status != reach::unseen &&
         found.held.parts.size() == parts_per_node;
}

bool finds_node_record(const snapshot& view, std::size_t index) {
  return view.get<node_record>(node_xname(index)).has_value();
}

void verify(const storage::store& store, const std::vector<known_fact>& facts) {
  std::size_t right = 0;
  for (const auto& fact : facts) {
    const auto found =
        read_node(must(store.at(fact.when, storage::wall_clock())), node_name(fact.node));
    right += found.node.power == fact.power && !found.held.parts.empty() &&
             found.held.parts.back().serial == fact.last_dimm_serial;
  }
  expect_count("right answers about the past", right, facts.size());
}

struct timed_reads {
  using read = bool (*)(const snapshot&, std::size_t node);

  const storage::store& store;
  std::size_t nodes;
  std::size_t reads_per_round;
  timestamp first;
  timestamp last;
  std::mt19937_64 random{2};

  /// Each read makes its own snapshot, as a query does.
  double microseconds_each(read finds, bool in_the_past) {
    check_interrupt();
    std::uniform_int_distribution<timestamp::rep> offset{0, (last - first).count()};
    const auto now = storage::wall_clock();
    std::size_t found = 0;
    const stopwatch watch;
    for (std::size_t done = 0; done < reads_per_round; ++done) {
      const auto when = first + timestamp::duration{offset(random)};
      found += finds(in_the_past ? must(store.at(when, now)) : store.latest(), random() % nodes);
    }
    const auto seconds = watch.seconds();
    expect_count("nodes found", found, reads_per_round);
    return seconds * 1e6 / static_cast<double>(reads_per_round);
  }

  figure compare(std::string work, read finds, target goal) {
    std::vector<double> then;
    std::vector<double> now;
    for (std::size_t round = 0; round < rounds; ++round) {
      then.push_back(microseconds_each(finds, true));
      now.push_back(microseconds_each(finds, false));
    }
    return {std::move(work), "µs", {median(then)}, "reading it now", {median(now)}, goal};
  }
};

}  // namespace

std::vector<figure> past(effort size) {
  const bool is_full = size == effort::full;
  const std::size_t nodes = is_full ? 10'000 : 1000;
  const workspace files;
  const auto facts = write_history(files / "data", nodes, is_full ? 5'000'000 : 100'000);
  const auto store = must(storage::store::open(files / "data", storage::store::access::read));
  verify(*store, facts);
  timed_reads reads{*store, nodes, is_full ? 20'000U : 1000U, facts.front().when,
                    facts.back().when};
  return {reads.compare(fmt::format("Read one of {} nodes as of a past time, among {} events",
                                    nodes, store->latest().seq()),
                        finds_whole_node, {target::kind::times_at_most, 2}),
          reads.compare("Read its node record alone", finds_node_record, {})};
}

}  // namespace muster::bench
