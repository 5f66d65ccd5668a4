#include "actors/cray/rules/plan_edit.hpp"

#include <algorithm>

#include "messages/plan_rules.hpp"
#include "messages/xname.hpp"

namespace muster::cray {
namespace {

constexpr std::size_t max_shown_faults = 10;

}  // namespace

const location* plan_edit::find(std::string_view xname) const {
  if (!wanted_)
    return before_->at(xname);
  const auto found = positions_.find(std::string{xname});
  return found == positions_.end() ? nullptr : &wanted_->locations[found->second];
}

void plan_edit::replace(plan whole) {
  wanted_ = std::move(whole);
  positions_.clear();
  wanted_->locations.reserve(wanted_->locations.size() + expected_);
  positions_.reserve(wanted_->locations.capacity());
  for (const auto& place : wanted_->locations)
    positions_.emplace(place.xname, positions_.size());
}

void plan_edit::put(location place) {
  if (!wanted_) {
    if (const auto* known = find(place.xname); known != nullptr && *known == place)
      return;
    replace(before_->content());
  }
  auto& all = wanted_->locations;
  if (const auto [entry, fresh] = positions_.try_emplace(place.xname, all.size()); fresh)
    all.push_back(std::move(place));
  else
    all[entry->second] = std::move(place);
}

void plan_edit::drop_leaving(plan& whole) const {
  std::erase_if(whole.locations, [&](auto& place) { return leaving_.contains(place.xname); });
  std::erase_if(whole.cables, [&](const cable& link) {
    return leaving_.contains(link.device) || leaving_.contains(link.switch_xname);
  });
}

result<> plan_edit::commit() {
  if (!wanted_ && leaving_.empty())
    return {};
  auto& whole = wanted_ ? *wanted_ : wanted_.emplace(before_->content());
  if (!leaving_.empty())
    drop_leaving(whole);
  complete(whole);
  const auto faults = validate(whole);
  if (faults.empty())
    return hub_.lent.store_plan(change_, whole);
  texts causes;
  for (std::size_t index = 0; index < std::min(faults.size(), max_shown_faults); ++index)
    causes.push_back(faults[index].cause);
  if (faults.size() > causes.size())
    causes.push_back("and " + counted(faults.size() - causes.size(), "more fault"));
  const bool collides = std::ranges::none_of(faults, &std::string::empty, &fault::other_key);
  return fail(collides ? error_kind::conflict : error_kind::invalid, "{}", join(causes, "; "));
}

}  // namespace muster::cray
