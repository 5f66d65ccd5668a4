#include "actors/incidents/rules/explanation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

namespace muster::incidents {
namespace {

constexpr std::size_t max_contenders = 192;
constexpr std::size_t max_causes_to_doubt = 8;
constexpr double tolerance = 1e-6;
constexpr std::size_t max_alternatives = 4;
/// A rack or a job with a smaller share of failures is not to blame, however odd those are.
constexpr double least_share = 0.2;
constexpr double machine_share = 0.25;
constexpr std::size_t machine_failures = 8;
/// On top of the logarithm of the number of candidates.
constexpr double base_price = 1;

struct tally {
  std::size_t nodes = 0;
  std::size_t failed = 0;

  double rate() const { return nodes == 0 ? 0 : real(failed) / real(nodes); }
  double log_likelihood() const {
    const auto term = [&](std::size_t count) {
      return count == 0 ? 0 : real(count) * std::log(real(count) / real(nodes));
    };
    return term(failed) + term(nodes - failed);
  }
  static double real(std::size_t count) { return static_cast<double>(count); }
};

symptom usual_symptom(const std::vector<failure>& failures) {
  std::array<std::size_t, names_of(symptom{}).size()> counts{};
  for (const auto& one : failures)
    ++counts.at(static_cast<std::size_t>(one.sign));
  return static_cast<symptom>(std::ranges::max_element(counts) - counts.begin());
}

/// 0 for a cause that cannot show in this way. Otherwise it decides between equals.
int standing_of(const shared_cause& cause, symptom sign) {
  const bool is_cut_off = sign == symptom::unreachable || sign == symptom::dark;
  if (cause.kind == cause_kind::job)
    return sign == symptom::unreachable ? 0 : sign == symptom::dark ? 1 : 5;
  if (cause.kind != cause_kind::layout)
    return 1;
  if (cause.type == "Controller" || cause.type == "Blade")
    return is_cut_off ? 2 : 0;
  if (cause.layout.starts_with("power"))
    return is_cut_off ? (sign == symptom::dark ? 6 : 5) : 2;
  if (cause.layout.starts_with("network"))
    return sign == symptom::unreachable ? 6 : sign == symptom::silent ? 4 : 2;
  if (cause.layout.starts_with("fabric"))
    return is_cut_off ? 1 : 4;
  return 3;
}

struct contender {
  const candidate* source = nullptr;
  std::vector<shared_cause> alternatives;
  int standing = 0;
  tally count;
  double gain = 0;
  std::vector<std::uint32_t> cells;

  bool is_worthy(const tally& share) const {
    const auto kind = source->cause.kind;
    return share.failed >= min_failures &&
           (share.rate() >= least_share || kind == cause_kind::firmware ||
            kind == cause_kind::part);
  }
};

using failure_index = std::unordered_map<node_id, const failure*>;

std::vector<failure> failures_among(const candidate& one, const failure_index& failed) {
  std::vector<failure> found;
  for (const auto node : one.members)
    if (const auto hit = failed.find(node); hit != failed.end())
      found.push_back(*hit->second);
  return found;
}

/// One for each set of members, and only the most promising.
std::vector<contender> contenders_in(const field& known, const failure_index& failed,
                                     const tally& all) {
  std::map<std::vector<node_id>, contender> by_members;
  for (const auto& one : known.candidates) {
    const auto own = failures_among(one, failed);
    contender next{.source = &one,
                   .standing = standing_of(one.cause, usual_symptom(own)),
                   .count = {one.members.size(), own.size()}};
    if (next.standing == 0 || !next.is_worthy(next.count) || one.members.size() >= all.nodes)
      continue;
    const tally rest{all.nodes - next.count.nodes, all.failed - next.count.failed};
    if (next.count.rate() <= rest.rate())
      continue;
    next.gain = next.count.log_likelihood() + rest.log_likelihood();
    auto& best = by_members[one.members];
    if (next.standing >= best.standing) {
      std::swap(best, next);
      best.alternatives = std::move(next.alternatives);
    }
    if (next.source != nullptr && best.alternatives.size() < max_alternatives)
      best.alternatives.push_back(next.source->cause);
  }
  std::vector<contender> found;
  found.reserve(by_members.size());
  for (auto& [members, one] : by_members)
    found.push_back(std::move(one));
  std::ranges::stable_sort(found, std::greater{}, &contender::gain);
  found.resize(std::min(found.size(), max_contenders));
  // A node that several causes share goes to the one that fails most.
  std::ranges::stable_sort(found, std::greater{}, [](auto& one) { return one.count.rate(); });
  return found;
}

/// Nodes that no contender tells apart are one cell, so that the search never touches a node.
class model {
 public:
  model(std::vector<contender>& contenders, const failure_index& failed, tally all, double price)
      : contenders_{contenders}, all_{all}, price_{price} {
    std::unordered_map<node_id, std::uint32_t> cell_of;
    std::uint32_t last = 0;
    for (const auto& one : contenders) {
      std::unordered_map<std::uint32_t, std::uint32_t> split;
      for (const auto node : one.source->members) {
        auto& cell = cell_of[node];
        const auto [part, is_new] = split.try_emplace(cell, last + 1);
        last += is_new ? 1 : 0;
        cell = part->second;
      }
    }
    cells_.resize(last + 1);
    taken_.resize(last + 1);
    for (const auto& [node, cell] : cell_of) {
      ++cells_[cell].nodes;
      cells_[cell].failed += failed.count(node);
    }
    for (auto& one : contenders) {
      std::set<std::uint32_t> own;
      for (const auto node : one.source->members)
        own.insert(cell_of[node]);
      one.cells.assign(own.begin(), own.end());
    }
  }

  using choice = std::set<std::size_t>;

  /// A wide cause can stand in for two narrow ones, and the reverse. No single step leaves such a
  /// choice, so the climb is also tried without one or two of its causes.
  choice best_choice() {
    auto best = climb({}, {});
    for (bool has_improved = true; has_improved && best.size() <= max_causes_to_doubt;) {
      has_improved = false;
      const std::vector held(best.begin(), best.end());
      for (std::size_t one = 0; one < held.size() && !has_improved; ++one) {
        for (auto other = one; other < held.size() && !has_improved; ++other) {
          auto trial = climb(best, {held[one], held[other]});
          has_improved = score(trial) > score(best) + tolerance;
          if (has_improved)
            best = climb(std::move(trial), {});
        }
      }
    }
    return best;
  }

 private:
  /// Adds or drops the one cause that gains most, until none gains.
  choice climb(choice chosen, const choice& barred) {
    const auto flip = [&](std::size_t index) {
      if (chosen.erase(index) == 0)
        chosen.insert(index);
    };
    std::erase_if(chosen, [&](std::size_t index) { return barred.contains(index); });
    for (auto best = score(chosen);;) {
      std::optional<std::size_t> step;
      for (std::size_t index = 0; index < contenders_.size(); ++index) {
        flip(index);
        const bool may_be = !barred.contains(index) && chosen.size() <= max_causes;
        if (const auto got = may_be ? score(chosen) : best; got > best + tolerance) {
          best = got;
          step = index;
        }
        flip(index);
      }
      if (!step)
        return chosen;
      flip(*step);
    }
  }

  double score(const choice& chosen) {
    ++pass_;
    auto rest = all_;
    double total = 0;
    double lowest_rate = 1;
    for (const auto index : chosen) {
      tally own;
      for (const auto cell : contenders_[index].cells) {
        if (taken_[cell] == pass_)
          continue;
        own.nodes += cells_[cell].nodes;
        own.failed += cells_[cell].failed;
      }
      total -= price_;
      // What is left of a wide cause beside a narrow one may be no group. It then only costs, and
      // takes no node from another cause, so that every climb drops it.
      if (!contenders_[index].is_worthy(own))
        continue;
      for (const auto cell : contenders_[index].cells)
        taken_[cell] = pass_;
      rest = {rest.nodes - own.nodes, rest.failed - own.failed};
      lowest_rate = std::min(lowest_rate, own.rate());
      total += own.log_likelihood();
    }
    return lowest_rate < rest.rate() ? -HUGE_VAL : total + rest.log_likelihood();
  }

  const std::vector<contender>& contenders_;
  tally all_;
  double price_;
  std::vector<tally> cells_;
  std::vector<std::uint64_t> taken_;
  std::uint64_t pass_ = 0;
};

void continue_incidents(std::vector<group>& groups) {
  std::multimap<std::size_t, std::pair<group*, std::uint64_t>, std::greater<>> overlaps;
  for (auto& one : groups) {
    std::map<std::uint64_t, std::size_t> counts;
    for (const auto& member : one.failures)
      ++counts[member.incident];
    counts.erase(0);
    for (const auto& [incident, count] : counts)
      overlaps.emplace(count, std::pair{&one, incident});
  }
  std::set<std::uint64_t> continued;
  for (const auto& [count, link] : overlaps)
    if (link.first->incident == 0 && continued.insert(link.second).second)
      link.first->incident = link.second;
}

}  // namespace

std::vector<group> explain(const std::vector<failure>& failures, const field& known) {
  failure_index failed;
  for (const auto& one : failures)
    failed[one.node] = &one;
  const tally all{std::max(known.population, failed.size()), failed.size()};
  auto contenders = contenders_in(known, failed, all);
  const auto price = base_price + std::log(tally::real(known.considered + 1));
  std::vector<group> groups;
  std::set<node_id> covered;
  for (const auto index : model{contenders, failed, all, price}.best_choice()) {
    const auto& [cause, members] = *contenders[index].source;
    groups.push_back({cause, contenders[index].alternatives, members.size(),
                      failures_among(*contenders[index].source, failed)});
    for (const auto& one : groups.back().failures)
      failed.erase(one.node);
    covered.insert(members.begin(), members.end());
  }
  const tally rest{all.nodes - covered.size(), failed.size()};
  if (rest.failed >= machine_failures && rest.rate() >= machine_share) {
    auto& whole = groups.emplace_back(group{.members = all.nodes});
    std::ranges::copy_if(failures, std::back_inserter(whole.failures),
                         [&](const failure& one) { return failed.contains(one.node); });
  }
  continue_incidents(groups);
  return groups;
}

bool is_infrastructure(const group& found) {
  return found.cause.kind == cause_kind::layout ||
         (found.cause.kind == cause_kind::machine &&
          usual_symptom(found.failures) != symptom::checks);
}

}  // namespace muster::incidents
