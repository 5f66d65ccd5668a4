#include "actors/hardware/rules/part_tracking.hpp"

#include <algorithm>

#include "messages/xname.hpp"
#include "storage/plan_index.hpp"

namespace muster::hardware {
namespace {

using storage::holder_of;
using storage::transaction;
using sightings = std::vector<sighting>;

value describe(const part& found) {
  value::object data{{"kind", name_of(found.kind)}};
  for (const auto& [key, text] : {std::pair{"serial", &found.serial},
                                  {"part_number", &found.part_number},
                                  {"manufacturer", &found.manufacturer}})
    if (!text->empty())
      data.push_back({key, *text});
  return data;
}

/// Nothing for a part that its serial does not identify.
std::optional<serial_record> record_of(transaction& change, const part& found) {
  if (found.serial.empty())
    return std::nullopt;
  auto record = change.get<serial_record>(serial_key(found.serial)).value_or(serial_record{});
  return record.crowded ? std::nullopt : std::optional{std::move(record)};
}

void emit_move(transaction& change, const part& found, const std::string& from,
               const std::string& to) {
  std::vector holders{holder_of(to)};
  if (holder_of(from) != holders[0])
    holders.push_back(holder_of(from));
  change.emit("part.moved", to, describe(found).set("from", from).set("to", to), holders);
}

sightings::iterator claim_on(sightings& all, const part& held) {
  return std::ranges::find_if(all, [&](const sighting& other) {
    return !other.gone && other.claimed_from == held.location;
  });
}

/// The place from which a part may have come. Its own place is the best explanation, and then the
/// same position on another blade, which keeps the nodes of a moved blade apart.
sightings::iterator source_of(sightings& all, const sighting& here, bool gone, bool is_shared) {
  const auto position = [](std::string_view xname) {
    return xname.substr(parent_of(xname).size());
  };
  const auto merit = [&](const sighting& other) {
    if (other.gone != gone || !is_same_part(other, here))
      return 0;
    if (other.location == here.location)
      return 3;
    const bool one_board =
        (is_shared || here.kind == part_kind::node) &&
        controller_of(holder_of(other.location)) == controller_of(holder_of(here.location));
    const bool spoken_for =
        !gone && (holder_of(other.location) == holder_of(here.location) ||
                  std::ranges::count(all, other.location, &sighting::claimed_from) > 0);
    if (one_board || spoken_for)
      return 0;
    return position(other.location) == position(here.location) ? 2 : 1;
  };
  const auto best = std::ranges::max_element(all, {}, merit);
  return best != all.end() && merit(*best) > 0 ? best : all.end();
}

void track_removal(transaction& change, const std::string& holder, const part& was,
                   bool stays_in_holder) {
  auto record = record_of(change, was);
  if (!record)
    return change.emit("part.removed", was.location, describe(was), {holder});
  auto& all = record->sightings;
  const auto is_here = [&](const sighting& seen) { return seen.location == was.location; };
  if (const auto claim = claim_on(all, was); claim != all.end()) {
    claim->claimed_from.clear();
    emit_move(change, was, was.location, claim->location);
    std::erase_if(all, is_here);
  } else {
    for (auto& seen : all)
      seen.gone = seen.gone || is_here(seen);
    if (!stays_in_holder)
      change.emit("part.removed", was.location, describe(was), {holder});
  }
  change.put(serial_key(was.serial), *record);
}

void track_addition(transaction& change, const std::string& holder, const part& found,
                    bool is_shared, std::vector<std::string>& rechecks) {
  auto record = record_of(change, found);
  if (!record)
    return change.emit("part.added", found.location, describe(found), {holder});
  auto& all = record->sightings;
  auto here = sighting_of(found);
  auto data = describe(found);
  auto from = found.location;
  if (const auto left = source_of(all, here, true, is_shared); left != all.end()) {
    from = left->location;
    all.erase(left);
  } else if (const auto other = source_of(all, here, false, is_shared); other != all.end()) {
    here.claimed_from = other->location;
    data.set("also_at", other->location);
    rechecks.push_back(controller_of(holder_of(other->location)));
  }
  if (from != found.location)
    emit_move(change, found, from, found.location);
  else
    change.emit("part.added", found.location, data, {holder});
  all.push_back(std::move(here));
  if (all.size() > serial_record::max_sightings)
    *record = {.crowded = true};
  change.put(serial_key(found.serial), *record);
}

value facts_of(const part& found) {
  auto facts = to_value(found);
  facts.erase("details");
  for (const auto& detail : found.details.members())
    facts.set(detail.key, detail.content);
  return facts;
}

}  // namespace

std::vector<std::string> track_parts(transaction& change, const std::string& holder,
                                     const part_changes& parts,
                                     const std::vector<std::string>& shared_serials) {
  std::vector<std::string> rechecks;
  for (const auto& was : parts.removed)
    track_removal(change, holder, was, std::ranges::any_of(parts.added, [&](auto& is) {
                    return is_same_part(was, is);
                  }));
  for (const auto& found : parts.added)
    track_addition(change, holder, found, std::ranges::count(shared_serials, found.serial) > 0,
                   rechecks);
  for (const auto& [was, is] : parts.changed)
    change.emit("part.changed", is.location,
                describe(is).set("changes", differences(facts_of(was), facts_of(is))), {holder});
  return rechecks;
}

bool is_claimed(transaction& change, const part& held) {
  auto record = record_of(change, held);
  return record && claim_on(record->sightings, held) != record->sightings.end();
}

void confirm_part(transaction& change, const std::string& holder, const part& held) {
  if (!is_claimed(change, held))
    return;
  auto record = *record_of(change, held);
  const auto claim = claim_on(record.sightings, held);
  claim->claimed_from.clear();
  change.emit("part.shared", held.location, describe(held).set("also_at", claim->location),
              {holder});
  change.put(serial_key(held.serial), record);
}

std::string controller_of(std::string_view holder) {
  return std::string{type_of(holder) == xname_type::node ? parent_of(holder) : holder};
}

}  // namespace muster::hardware
