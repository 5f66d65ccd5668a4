// Compares and changes plans.
#include "messages/plan_rules.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "messages/codec.hpp"
#include "messages/xname.hpp"

namespace muster {
namespace {

using xname_set = std::unordered_set<std::string_view>;

bool is_node(std::string_view xname) {
  return type_of(xname) == xname_type::node;
}

template <class T>
void sort_by_key(std::vector<T>& records) {
  std::vector<std::string> keys;
  keys.reserve(records.size());
  for (const auto& record : records)
    keys.push_back(key_of(record));
  if (std::ranges::is_sorted(keys, natural_less))
    return;
  std::vector<std::size_t> order(records.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_sort(order, natural_less,
                           [&](std::size_t index) -> std::string_view { return keys[index]; });
  std::vector<T> sorted;
  sorted.reserve(records.size());
  for (const auto index : order)
    sorted.push_back(std::move(records[index]));
  records = std::move(sorted);
}

template <class T>
changes<T> compare_lists(const std::vector<T>& before, const std::vector<T>& after) {
  changes<T> found;
  found.added.reserve(after.size() - std::min(before.size(), after.size()));
  auto old = before.begin();
  for (const auto& record : after) {
    const auto key = key_of(record);
    while (old != before.end() && natural_less(key_of(*old), key))
      found.removed.push_back(*old++);
    if (old == before.end() || key_of(*old) != key) {
      found.added.push_back(record);
      continue;
    }
    if (*old != record)
      found.changed.emplace_back(*old, record);
    ++old;
  }
  found.removed.insert(found.removed.end(), old, before.end());
  return found;
}

result<plan> finish(plan whole) {
  complete(whole);
  const auto faults = validate(whole);
  if (faults.empty())
    return whole;
  std::vector<std::string> lines;
  for (std::size_t index = 0; index < std::min(faults.size(), max_listed_faults); ++index)
    lines.push_back(faults[index].cause);
  if (faults.size() > lines.size())
    lines.push_back("and " + counted(faults.size() - lines.size(), "more fault"));
  return fail("{}", join(lines, "\n"));
}

void update(location& place, const location& given) {
  const auto take = [&](auto... members) {
    ((codec::is_empty(given.*members) ? void() : void(place.*members = given.*members)), ...);
  };
  take(&location::name, &location::aliases, &location::nid, &location::role, &location::subrole,
       &location::hardware_class, &location::groups, &location::ip, &location::mac,
       &location::address, &location::controller_base, &location::mac_prefix, &location::extra);
  for (const auto& [key, text] : given.labels)
    place.labels[key] = text;
  std::erase_if(place.aliases,
                [&](const auto& alias) { return equal_ignoring_case(alias, place.name); });
}

void merge_cables(std::vector<cable>& cables, const std::vector<cable>& additions) {
  std::unordered_map<std::string, const cable*> pending;
  xname_set recabled;
  for (const auto& link : additions) {
    pending.emplace(key_of(link) + ' ' + link.device, &link);
    recabled.insert(link.device);
  }
  // A cable that is given again stays as it is, with what SLS said about it.
  std::erase_if(cables, [&](const cable& link) {
    return recabled.contains(link.device) && pending.erase(key_of(link) + ' ' + link.device) == 0;
  });
  for (const auto& link : additions)
    if (pending.contains(key_of(link) + ' ' + link.device))
      cables.push_back(link);
}

/// The entries within a place, which are neighbours in natural order.
auto entries_within(const plan& whole, std::string_view xname) {
  const auto& all = whole.locations;
  const auto first = std::ranges::lower_bound(all, xname, natural_less, &location::xname);
  if (xname == "s0")
    return std::ranges::subrange{all.begin(), all.end()};
  const auto inside = [&](const location& place) { return is_within(place.xname, xname); };
  return std::ranges::subrange{first, std::partition_point(first, all.end(), inside)};
}

bool is_within_any(std::string_view xname, const xname_set& places) {
  for (; !xname.empty(); xname = parent_of(xname))
    if (places.contains(xname))
      return true;
  return false;
}

void erase_within(plan& whole, const xname_set& places) {
  std::erase_if(whole.locations,
                [&](const location& place) { return is_within_any(place.xname, places); });
  std::erase_if(whole.cables, [&](const cable& link) {
    return is_within_any(link.device, places) || is_within_any(link.switch_xname, places);
  });
}

void rename_within(plan& whole, std::string_view from, std::string_view to) {
  const auto rename = [&](std::string& xname) {
    if (is_within(xname, from))
      xname.replace(0, from.size(), to);
  };
  for (auto& place : whole.locations)
    rename(place.xname);
  for (auto& link : whole.cables)
    for (auto* end : {&link.switch_xname, &link.device, &link.connector})
      rename(*end);
}

result<std::string> planned_place(const plan& whole, std::string_view text) {
  auto xname = normalize_xname(text);
  if (xname && entries_within(whole, *xname).empty())
    return fail(error_kind::not_found, "{} is not in the plan", *xname);
  return xname;
}

}  // namespace

std::string key_of(const location& place) {
  return place.xname;
}

std::string key_of(const cable& link) {
  return link.switch_xname + ':' + link.port;
}

std::string key_of(const network& net) {
  return net.name;
}

bool is_bare(const location& place) {
  std::size_t given = 0;
  location::fields(
      place, [&](std::string_view, const auto& member) { given += !codec::is_empty(member); });
  return given == 1;
}

const std::string& address_of(const location& place) {
  return place.address.empty() ? place.ip : place.address;
}

const location* find_location(const plan& whole, std::string_view xname) {
  const auto found =
      std::ranges::lower_bound(whole.locations, xname, natural_less, &location::xname);
  return found != whole.locations.end() && found->xname == xname ? &*found : nullptr;
}

void complete(plan& whole) {
  xname_set present(whole.locations.size());
  for (const auto& place : whole.locations)
    present.insert(place.xname);
  std::vector<std::string> implied;
  const auto imply = [&](std::string_view xname) {
    if (type_of(xname) && present.insert(xname).second)
      implied.emplace_back(xname);
  };
  for (const auto& place : whole.locations)
    if (is_node(place.xname))
      imply(parent_of(place.xname));
  for (const auto& link : whole.cables) {
    imply(link.switch_xname);
    imply(link.device);
    if (is_node(link.device))
      imply(parent_of(link.device));
  }
  whole.locations.reserve(whole.locations.size() + implied.size());
  for (auto& xname : implied)
    whole.locations.push_back({.xname = std::move(xname)});
  sort_by_key(whole.locations);
  sort_by_key(whole.cables);
  sort_by_key(whole.networks);
}

plan_difference compare(const plan& before, const plan& after) {
  return {compare_lists(before.locations, after.locations),
          compare_lists(before.cables, after.cables),
          compare_lists(before.networks, after.networks)};
}

result<plan> merge(const plan& current, const plan& additions) {
  auto merged = current;
  for (const auto& given : additions.locations) {
    if (const auto* known = find_location(current, given.xname))
      update(merged.locations[static_cast<std::size_t>(known - current.locations.data())], given);
    else
      merged.locations.push_back(given);
  }
  merge_cables(merged.cables, additions.cables);
  std::unordered_set<std::string> replaced;
  for (const auto& net : additions.networks)
    replaced.insert(to_lower(net.name));
  std::erase_if(merged.networks,
                [&](const network& net) { return replaced.contains(to_lower(net.name)); });
  merged.networks.insert(merged.networks.end(), additions.networks.begin(),
                         additions.networks.end());
  return finish(std::move(merged));
}

result<plan> remove_locations(const plan& current, const std::vector<std::string>& xnames) {
  std::vector<std::string> normal;
  std::vector<std::string> faults;
  auto kind = error_kind::not_found;
  for (const auto& text : xnames) {
    if (auto xname = planned_place(current, text)) {
      normal.push_back(std::move(*xname));
    } else if (faults.size() < max_listed_faults) {
      faults.push_back(xname.error().message);
      kind = std::min(kind, xname.error().kind);
    }
  }
  if (!faults.empty())
    return fail(kind, "{}", join(faults, "\n"));
  xname_set going(normal.begin(), normal.end());
  xname_set still_needed;
  for (const auto& place : current.locations)
    if (is_node(place.xname) && !going.contains(place.xname))
      still_needed.insert(parent_of(place.xname));
  for (const auto& xname : normal)
    if (is_node(xname) && !still_needed.contains(parent_of(xname)))
      going.insert(parent_of(xname));
  auto rest = current;
  erase_within(rest, going);
  return finish(std::move(rest));
}

result<plan> move_location(const plan& current, std::string_view from, std::string_view to) {
  const auto source = planned_place(current, from);
  const auto target = normalize_xname(to);
  if (!source || !target)
    return pass(source ? target : source);
  if (type_of(*source) != type_of(*target))
    return fail("cannot move the {} {} to the {} {}", name_of(*type_of(*source)), *source,
                name_of(*type_of(*target)), *target);
  if (const auto taken = entries_within(current, *target); !taken.empty())
    return fail(error_kind::conflict, "{} is not free: the plan has {}", *target,
                taken.front().xname);
  auto moved = current;
  rename_within(moved, *source, *target);
  const auto old_controller = parent_of(*source);
  const auto new_controller = parent_of(*target);
  if (is_node(*source) && old_controller != new_controller &&
      std::ranges::count_if(entries_within(current, old_controller), is_node, &location::xname) ==
          1) {
    if (find_location(current, new_controller) == nullptr)
      rename_within(moved, old_controller, new_controller);
    else
      erase_within(moved, {old_controller});
  }
  return finish(std::move(moved));
}

}  // namespace muster
