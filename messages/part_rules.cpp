#include "messages/part_rules.hpp"

#include <algorithm>
#include <set>

#include "messages/xname.hpp"

namespace muster {
namespace {

/// Bounds what a controller that invents new slot ids can make us remember.
constexpr std::size_t max_vacated_slots = 1024;

std::string letters_and_digits(std::string_view text) {
  auto kept = to_lower(text);
  std::erase_if(kept, [](char letter) {
    return (letter < 'a' || letter > 'z') && (letter < '0' || letter > '9');
  });
  return kept;
}

std::string slot_key(const part& found) {
  return fmt::format("{}/{}", name_of(found.kind), found.slot);
}

const part* find_at(const std::vector<part>& parts, std::string_view location) {
  const auto found = std::ranges::find(parts, location, &part::location);
  return found == parts.end() ? nullptr : &*found;
}

/// The xname for a location that an observation gives relative to its holder.
std::string xname_in(std::string_view holder, const std::string& relative) {
  if (!relative.starts_with("e0") || type_of(holder) == xname_type::node)
    return std::string{holder} + relative;
  // A chassis controller's enclosure is the chassis. Any other stands beside its controller.
  const auto parent = parent_of(holder);
  const auto inside = relative.substr(2);
  if (type_of(holder) == xname_type::chassis_bmc)
    return std::string{parent} + inside;
  return fmt::format("{}e{}{}", parent, holder.substr(parent.size() + 1), inside);
}

/// `wanted` if it is free, else the first free location of its series.
std::string free_location(const std::string& wanted, const std::set<std::string>& taken) {
  const auto series = wanted.substr(0, wanted.find_last_not_of("0123456789") + 1);
  auto candidate = wanted;
  for (std::size_t number = 0; taken.contains(candidate); ++number)
    candidate = series + std::to_string(number);
  return candidate;
}

/// The slots whose xnames are spoken for: those that hold a part, and those that once did.
std::map<std::string, std::string> known_slots(const inventory& held) {
  auto slots = held.vacated;
  for (const auto& found : held.parts)
    slots[slot_key(found)] = found.location;
  return slots;
}

/// If a kind's slots all have new ids, as after a firmware update or on another model of node, the
/// old ids are of no more use, and the controller's order decides again.
void forget_renamed(std::map<std::string, std::string>& slots, const std::vector<part>& seen) {
  std::map<part_kind, bool> has_known_slot;
  for (const auto& found : seen)
    has_known_slot[found.kind] |= slots.contains(slot_key(found));
  for (const auto& [kind, is_known] : has_known_slot)
    if (!is_known)
      std::erase_if(slots, [prefix = fmt::format("{}/", name_of(kind))](const auto& slot) {
        return slot.first.starts_with(prefix);
      });
}

void place(std::vector<part>& seen, std::map<std::string, std::string>& slots,
           std::string_view holder) {
  std::set<std::string> taken;
  for (const auto& [key, location] : slots)
    taken.insert(location);
  for (auto& found : seen) {
    if (auto known = slots.extract(slot_key(found)))
      found.location = std::move(known.mapped());
    else if (found.location.empty() || found.location == "e0")
      found.location = xname_in(holder, found.location);
    else
      found.location = free_location(xname_in(holder, found.location), taken);
    taken.insert(found.location);
  }
}

/// Whether a part without a serial may be the one that had a serial there. Controllers blank out
/// facts while a node is off or starting, and a board is the same while what is on it is.
bool may_be_blanked(const part& was, const inventory& held, const observed_contents& seen) {
  if (was.kind != part_kind::node && was.kind != part_kind::controller)
    return std::ranges::count(seen.incomplete, was.kind) > 0;
  const auto is_gone = [&](const part& other) {
    return std::ranges::count(seen.incomplete, other.kind) == 0 &&
           std::ranges::count(seen.found.parts, other.serial, &part::serial) == 0;
  };
  std::vector<part> others;
  std::ranges::copy_if(held.parts, std::back_inserter(others),
                       [&](const part& other) { return &other != &was && !other.serial.empty(); });
  return others.empty() || !std::ranges::all_of(others, is_gone);
}

void fill_blanks(part& found, const part& was, const inventory& held,
                 const observed_contents& seen) {
  if (found.serial.empty() && !was.serial.empty() &&
      (found.part_number.empty() || found.part_number == was.part_number) &&
      may_be_blanked(was, held, seen))
    found.serial = was.serial;
  if (found.serial != was.serial)
    return;
  for (const auto field : {&part::manufacturer, &part::model, &part::part_number})
    if ((found.*field).empty())
      found.*field = was.*field;
}

void keep_unread(inventory& merged, const inventory& held, const observed_contents& seen) {
  for (auto& found : merged.parts)
    if (const auto* was = find_at(held.parts, found.location))
      fill_blanks(found, *was, held, seen);
  for (const auto& was : held.parts) {
    const bool is_elsewhere =
        !was.serial.empty() && std::ranges::any_of(seen.found.parts, [&](auto& found) {
          return is_same_part(was, found);
        });
    if (std::ranges::count(seen.incomplete, was.kind) > 0 && !is_elsewhere &&
        find_at(merged.parts, was.location) == nullptr)
      merged.parts.push_back(was);
  }
  if (seen.firmware_incomplete)
    merged.firmware.insert(held.firmware.begin(), held.firmware.end());
  if (seen.interfaces_incomplete) {
    for (const auto& was : held.interfaces)
      if (std::ranges::count(merged.interfaces, was.mac, &network_interface::mac) == 0)
        merged.interfaces.push_back(was);
    std::ranges::sort(merged.interfaces, {}, &network_interface::mac);
  }
}

}  // namespace

sighting sighting_of(const part& found) {
  return {.kind = found.kind,
          .maker = letters_and_digits(found.manufacturer),
          .part_number = letters_and_digits(found.part_number),
          .location = found.location};
}

bool is_same_part(const sighting& left, const sighting& right) {
  const auto differ = [](const std::string& a, const std::string& b) {
    return !a.empty() && !b.empty() && a != b;
  };
  return left.kind == right.kind &&
         !(differ(left.maker, right.maker) && differ(left.part_number, right.part_number));
}

bool is_same_part(const part& left, const part& right) {
  if (!equal_ignoring_case(left.serial, right.serial))
    return false;
  if (left.serial.empty())
    return left.kind == right.kind && left.part_number == right.part_number;
  return is_same_part(sighting_of(left), sighting_of(right));
}

part_changes compare_parts_of(const inventory& before, const inventory& after) {
  part_changes changes;
  for (const auto& was : before.parts) {
    const auto* is = find_at(after.parts, was.location);
    if (is == nullptr || (was != *is && !is_same_part(was, *is)))
      changes.removed.push_back(was);
    else if (was != *is)
      changes.changed.emplace_back(was, *is);
  }
  for (const auto& is : after.parts)
    if (find_at(before.parts, is.location) == nullptr ||
        find_at(changes.removed, is.location) != nullptr)
      changes.added.push_back(is);
  return changes;
}

std::string own_serial(const inventory& held, std::string_view holder) {
  const auto* own = find_at(held.parts, holder);
  return own == nullptr ? "" : own->serial;
}

bool is_replacement(const inventory& held, const observed_contents& seen, std::string_view holder) {
  const auto was = own_serial(held, holder);
  const auto is = own_serial(seen.found, "");
  return !was.empty() && !is.empty() && !equal_ignoring_case(was, is);
}

inventory merge_observation(const inventory& held, const observed_contents& seen,
                            std::string_view holder) {
  auto merged = seen.found;
  merged.vacated = known_slots(held);
  forget_renamed(merged.vacated, merged.parts);
  place(merged.parts, merged.vacated, holder);
  if (!is_replacement(held, seen, holder))
    keep_unread(merged, held, seen);
  if (!merged.vacated.empty())
    for (const auto& found : merged.parts)
      std::erase_if(merged.vacated, [&](auto& slot) { return slot.second == found.location; });
  if (merged.vacated.size() > max_vacated_slots)
    merged.vacated.clear();
  std::ranges::sort(merged.parts, [](const part& a, const part& b) {
    return a.kind != b.kind ? a.kind < b.kind : natural_less(a.location, b.location);
  });
  return merged;
}

inventory emptied(const inventory& held) {
  return {.vacated = known_slots(held)};
}

}  // namespace muster
