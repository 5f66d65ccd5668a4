#include "tools/bench/scenarios/scenario.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

namespace muster::scenarios {
namespace {

using dice = std::mt19937_64;

constexpr std::size_t hour = 3600;
constexpr std::size_t smallest_failing_job = 16;

/// Both ends count.
std::size_t between(dice& random, std::size_t low, std::size_t high) {
  return low + random() % (high - low + 1);
}

std::vector<shared_thing> make_machine() {
  dice random{1};
  std::vector<shared_thing> all;
  const auto divide = [&](const shared_cause& kind, const auto& number_of) {
    std::map<std::size_t, std::vector<std::size_t>> groups;
    for (std::size_t node = 0; node < machine_nodes; ++node)
      groups[number_of(node)].push_back(node);
    for (auto& [number, nodes] : groups)
      all.emplace_back(kind, std::move(nodes)).cause.name += std::to_string(number);
  };
  using enum cause_kind;
  divide({layout, "racking", "Rack", "x"}, [](auto node) { return node / rack_nodes; });
  divide({layout, "power", "Feed", "feed"},
         [](auto node) { return node / 128 * 2 + node % 64 / 32; });
  divide({layout, "management", "Switch", "leaf"}, [](auto node) { return node / 48; });
  divide({layout, "infiniband", "Switch", "ib"}, [](auto node) { return node / 20; });
  divide({firmware, "", "BIOS", "2."}, [&](auto) {
    const auto share = random() % 100;
    return share < 55 ? 0 : share < 85 ? 1 : share < 95 ? 2 : 3;
  });
  // Six deliveries, and a tenth of the nodes has had its DIMMs from another.
  divide({part, "", "dimm", "M-"},
         [&](auto node) { return random() % 10 == 0 ? random() % 6 : node * 6 / machine_nodes; });
  return all;
}

/// They fill four fifths of the machine, in pieces, as a scheduler leaves it.
std::vector<shared_thing> make_jobs(dice& random, std::uint64_t seed) {
  std::vector<std::size_t> blocks(machine_nodes / 4);
  std::iota(blocks.begin(), blocks.end(), 0);
  for (int turn = 0; turn < 40; ++turn) {
    const auto first = static_cast<std::ptrdiff_t>(random() % (blocks.size() - 64));
    std::rotate(blocks.begin() + first,
                blocks.begin() + first + 1 + static_cast<std::ptrdiff_t>(random() % 60),
                blocks.end());
  }
  std::vector<shared_thing> jobs;
  while (blocks.size() > machine_nodes / 4 / 5) {
    auto& job = jobs.emplace_back(
        shared_cause{.kind = cause_kind::job, .name = std::to_string(seed * 1000 + jobs.size())});
    for (auto left = std::size_t{1} << between(random, 0, 6); left > 0; --left, blocks.pop_back())
      for (std::size_t node = 0; node < 4; ++node)
        job.nodes.push_back(blocks.back() * 4 + node);
    std::ranges::sort(job.nodes);
  }
  return jobs;
}

/// Each of the seven kinds is as likely. If it `overlaps`, it shares a node with the earlier one.
const shared_thing& draw_cause(dice& random, const std::vector<shared_thing>& jobs,
                               const shared_thing* earlier, bool overlaps) {
  for (;;) {
    std::map<std::string, std::vector<const shared_thing*>> by_kind;
    const auto shared = overlaps ? earlier->nodes[random() % earlier->nodes.size()] : 0;
    for (const auto* things : {&machine(), &jobs})
      for (const auto& one : *things)
        if ((earlier == nullptr || one.nodes != earlier->nodes) &&
            (!overlaps || std::ranges::binary_search(one.nodes, shared)) &&
            (one.cause.kind != cause_kind::job || one.nodes.size() >= smallest_failing_job))
          by_kind[one.cause.layout + one.cause.type].push_back(&one);
    if (by_kind.empty())
      continue;
    const auto& kind =
        std::next(by_kind.begin(), static_cast<std::ptrdiff_t>(random() % by_kind.size()))->second;
    return *kind[random() % kind.size()];
  }
}

}  // namespace

const std::vector<shared_thing>& machine() {
  static const auto all = make_machine();
  return all;
}

scenario make_scenario(std::uint64_t seed) {
  dice random{seed};
  scenario made{.jobs = make_jobs(random, seed)};
  std::map<std::size_t, planted_failure> failures;
  const auto plant = [&](std::size_t node, std::size_t second, bool is_lone) {
    const planted_failure one{node, std::chrono::seconds{second}, is_lone};
    if (auto& known = failures.try_emplace(node, one).first->second; one.at < known.at)
      known = one;
  };
  const auto start = between(random, 600, hour - 600);
  for (auto count = between(random, 1, 2); count > 0; --count) {
    const auto* earlier = made.causes.empty() ? nullptr : &made.causes.front();
    auto cause = draw_cause(random, made.jobs, earlier, earlier != nullptr && random() % 2 == 0);
    const auto kind = cause.cause.kind;
    const auto percent = kind == cause_kind::layout ? between(random, 50, 100)
                         : kind == cause_kind::job  ? between(random, 40, 100)
                                                    : between(random, 10, 50);
    const auto begin = start + between(random, 0, 60);
    const auto spread = between(random, 5, 90);
    for (const auto node : cause.nodes)
      if (random() % 100 < percent)
        plant(node, begin + random() % spread, false);
    made.causes.push_back(std::move(cause));
  }
  for (auto count = between(random, 10, 40); count > 0; --count) {
    const auto node = random() % machine_nodes;
    plant(node, random() % hour, true);
  }
  for (const auto& [node, one] : failures)
    made.failures.push_back(one);
  std::ranges::stable_sort(made.failures, {}, &planted_failure::at);
  return made;
}

}  // namespace muster::scenarios
