#include "actors/cluster/rules/assignments.hpp"

#include <algorithm>
#include <vector>

namespace muster::cluster {
namespace {

struct share {
  std::size_t pinned = 0;
  std::vector<std::string> free;

  std::size_t size() const { return pinned + free.size(); }
};

void even_out(std::map<std::string, share>& shares, std::vector<std::string> homeless) {
  const auto lightest = [&]() -> share& {
    return std::ranges::min_element(shares, {}, [](auto& one) { return one.second.size(); })
        ->second;
  };
  for (auto& cabinet : homeless)
    lightest().free.push_back(std::move(cabinet));
  for (;;) {
    auto& giver = std::ranges::max_element(shares, {}, [](auto& one) {
                    return one.second.free.empty() ? 0 : one.second.size();
                  })->second;
    auto& taker = lightest();
    if (giver.free.empty() || giver.size() < taker.size() + 2)
      return;
    taker.free.push_back(std::move(giver.free.back()));
    giver.free.pop_back();
  }
}

}  // namespace

bool assignments::balance(const std::set<std::string>& cabinets,
                          const std::set<std::string>& workers, const name_map& pins) {
  std::map<std::string, share> shares;
  for (const auto& worker : workers)
    shares[worker];
  name_map wanted;
  std::vector<std::string> homeless;
  for (const auto& cabinet : cabinets) {
    if (const auto pin = pins.find(cabinet); pin != pins.end() && workers.contains(pin->second)) {
      ++shares[pin->second].pinned;
      wanted[cabinet] = pin->second;
    } else {
      const auto& present = post_of(cabinet).worker;
      (workers.contains(present) ? shares[present].free : homeless).push_back(cabinet);
    }
  }
  if (!shares.empty())
    even_out(shares, std::move(homeless));
  for (const auto& [worker, own] : shares)
    for (const auto& cabinet : own.free)
      wanted[cabinet] = worker;
  bool has_moved =
      std::erase_if(posts_, [&](auto& one) { return !wanted.contains(one.first); }) > 0;
  for (const auto& [cabinet, worker] : wanted) {
    if (post_of(cabinet).worker == worker)
      continue;
    posts_[cabinet] = {worker, ++last_generation_};
    has_moved = true;
  }
  return has_moved;
}

const assignments::post& assignments::post_of(std::string_view cabinet) const {
  static const post on_the_hub;
  const auto found = posts_.find(cabinet);
  return found == posts_.end() ? on_the_hub : found->second;
}

std::map<std::string, std::uint64_t, std::less<>> assignments::share_of(
    std::string_view worker) const {
  std::map<std::string, std::uint64_t, std::less<>> own;
  for (const auto& [cabinet, one] : posts_)
    if (one.worker == worker)
      own[cabinet] = one.generation;
  return own;
}

}  // namespace muster::cluster
