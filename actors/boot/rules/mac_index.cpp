#include "actors/boot/rules/mac_index.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "messages/xname.hpp"

namespace muster::boot {
namespace {

/// Devices list zeros or ones for a port whose MAC they do not know.
bool identifies_a_port(std::string_view mac) {
  return mac != "00:00:00:00:00:00" && mac != "ff:ff:ff:ff:ff:ff";
}

void erase_one(auto& multimap, const std::string& key, const auto& is_meant) {
  const auto [first, last] = multimap.equal_range(key);
  if (const auto found =
          std::find_if(first, last, [&](const auto& item) { return is_meant(item.second); });
      found != last)
    multimap.erase(found);
}

}  // namespace

std::vector<listed_mac> macs_in(const inventory& held) {
  std::vector<listed_mac> macs;
  std::set<std::string> seen;
  const auto add = [&](std::string_view text, bool guessed) {
    if (auto mac = normalize_mac(text); mac && identifies_a_port(*mac) && seen.insert(*mac).second)
      macs.push_back({std::move(*mac), guessed});
  };
  for (const auto& port : held.interfaces)
    if (port.host_link)
      seen.insert(port.mac);
  for (const auto& port : held.interfaces)
    add(port.mac, port.guessed);
  for (const auto& card : held.parts)
    if (card.kind == part_kind::nic)
      for (const auto& mac : card.details["macs"].items())
        add(mac.text(), false);
  return macs;
}

planned_macs::planned_macs(std::shared_ptr<const storage::plan_index> revision)
    : plan{std::move(revision)} {
  for (const auto& place : plan->content().locations)
    for (auto& mac : of(place))
      if (auto& owner = owners[mac]; owner == nullptr || mac == place.mac)
        owner = &place;
}

std::vector<std::string> planned_macs::of(const location& place) const {
  std::vector<std::string> macs;
  if (!place.mac.empty())
    macs.push_back(place.mac);
  const auto* cabinet = storage::is_controller(place) ? plan->at(cabinet_of(place.xname)) : nullptr;
  if (cabinet != nullptr && !(cabinet->controller_base.empty() && cabinet->mac_prefix.empty()))
    if (auto computed = plan->computed_mac_of(place.xname); computed && computed != place.mac)
      macs.push_back(std::move(*computed));
  return macs;
}

bool mac_index::set_listed(const std::string& xname, std::vector<listed_mac> macs,
                           sequence version) {
  auto& known = listed_[xname];
  const bool differs = known != macs;
  bool is_contested = false;
  for (const auto& old : known)
    erase_one(claims_, old.mac, [&](const claim& one) { return one.xname == xname; });
  for (const auto& [mac, guessed] : macs) {
    is_contested = is_contested || claims_.contains(mac);
    claims_.emplace(mac, claim{xname, guessed, version});
  }
  known = std::move(macs);
  if (known.empty())
    listed_.erase(xname);
  return differs || is_contested;
}

bool mac_index::set_placed(const std::string& xname, const std::string& mac) {
  const auto old = placed_.extract(xname);
  if (old)
    erase_one(placed_by_mac_, old.mapped(), [&](const auto& place) { return place == xname; });
  if (!mac.empty()) {
    placed_.emplace(xname, mac);
    placed_by_mac_.emplace(mac, xname);
  }
  return mac != (old ? old.mapped() : "");
}

bool mac_index::set_stated(const std::string& mac, const std::string& xname) {
  const auto old = stated_.extract(mac);
  if (!xname.empty())
    stated_.emplace(mac, xname);
  return xname != (old ? old.mapped() : "");
}

const location* mac_index::best_claim(const std::string& mac, bool nodes_only) const {
  if (const auto stated = stated_.find(mac); stated != stated_.end())
    if (const auto* place = plan().at(stated->second))
      return !nodes_only || storage::is_node(*place) ? place : nullptr;
  const location* best = nullptr;
  std::tuple<bool, bool, sequence, std::string_view> best_rank;
  for (auto [next, last] = claims_.equal_range(mac); next != last; ++next) {
    const auto& [xname, guessed, version] = next->second;
    const auto* place = plan().at(xname);
    if (place == nullptr || (nodes_only && !storage::is_node(*place)))
      continue;
    const decltype(best_rank) rank{!guessed, storage::is_node(*place), version, xname};
    if (best == nullptr || rank > best_rank) {
      best = place;
      best_rank = rank;
    }
  }
  return best;
}

const location* mac_index::node_of(const std::string& mac) const {
  const auto planned = planned_->owners.find(mac);
  if (planned != planned_->owners.end() && storage::is_node(*planned->second))
    return planned->second;
  return best_claim(mac, true);
}

const location* mac_index::owner_of(const std::string& mac) const {
  const location* placed = nullptr;
  for (auto [next, last] = placed_by_mac_.equal_range(mac); next != last; ++next)
    if (const auto* place = plan().at(next->second);
        place != nullptr && (placed == nullptr || place < placed))
      placed = place;
  if (placed != nullptr)
    return placed;
  const auto planned = planned_->owners.find(mac);
  return planned != planned_->owners.end() ? planned->second : best_claim(mac, false);
}

std::vector<std::string> mac_index::macs_of(const location& place) const {
  const auto placed = placed_.find(place.xname);
  auto macs = placed != placed_.end() ? std::vector{placed->second} : planned_->of(place);
  if (const auto listed = listed_.find(place.xname);
      placed == placed_.end() && listed != listed_.end())
    for (const auto& one : listed->second)
      if (std::ranges::count(macs, one.mac) == 0)
        macs.push_back(one.mac);
  std::erase_if(macs, [&](const std::string& mac) { return owner_of(mac) != &place; });
  return macs;
}

}  // namespace muster::boot
