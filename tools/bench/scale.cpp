// The hub's time and memory for a large room, against a room of a tenth the size.
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/hub.hpp"

namespace muster::bench {
namespace {

struct cost {
  reading seconds;
  reading mib;
};

cost cost_of(std::size_t nodes) {
  const room place{nodes / nodes_per_controller};
  hub fresh{place};
  const auto idle_mib = fresh.peak_mib();
  const auto seconds = fresh.discover();
  const auto peak_mib = fresh.peak_mib();
  fresh.stop_and_verify();
  return {{seconds}, {peak_mib, idle_mib}};
}

}  // namespace

std::vector<figure> scale(effort size) {
  const std::size_t nodes = size == effort::full ? 100'000 : 1000;
  const auto small = cost_of(nodes / 10);
  const auto large = cost_of(nodes);
  const auto against = fmt::format("{} nodes", nodes / 10);
  const target nearly_linear{target::kind::times_at_most, 12};
  return {{.work = fmt::format("Discover {} nodes of {} parts", nodes, parts_per_node),
           .unit = "s",
           .measured = large.seconds,
           .against = against,
           .baseline = small.seconds,
           .goal = nearly_linear},
          {.work = "The growth of the hub's peak resident memory",
           .unit = "MiB",
           .measured = large.mib,
           .against = against,
           .baseline = small.mib,
           .goal = nearly_linear},
          {.work = "The hub's peak resident memory",
           .unit = "MiB",
           .measured = {large.mib.total},
           .goal = {target::kind::under, 1024}}};
}

}  // namespace muster::bench
