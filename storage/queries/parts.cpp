// The parts that are in place in one snapshot.
#include <algorithm>

#include "storage/queries/views.hpp"

namespace muster::storage {

value part_row(const part& found, const location& holder) {
  value::object row{{"location", found.location},
                    {"kind", name_of(found.kind)},
                    {"serial", or_null(found.serial)},
                    {"part_number", or_null(found.part_number)},
                    {"manufacturer", or_null(found.manufacturer)},
                    {"model", or_null(found.model)},
                    {"slot", or_null(found.slot)},
                    {"holder", holder.xname},
                    {"name", or_null(holder.name)}};
  for (const auto& detail : found.details.members())
    if (std::ranges::count(row, detail.key, &value::member::key) == 0)
      row.push_back(detail);
  return row;
}

std::vector<const location*> holders_of_serial(const snapshot& view, const plan_index& plan,
                                               std::string_view serial) {
  std::vector<const location*> holders;
  const auto known = view.get<serial_record>(serial_key(serial)).value_or(serial_record{});
  if (known.crowded)
    return select(view, "")->holders();
  for (const auto& seen : known.sightings)
    if (const auto* holder = plan.at(holder_of(seen.location)); holder != nullptr && !seen.gone)
      holders.push_back(holder);
  std::ranges::sort(holders);
  holders.erase(std::ranges::unique(holders).begin(), holders.end());
  return holders;
}

reply list_parts(const snapshot& view, const api_call& call) {
  const auto kind = parse_enum<part_kind>(call["kind"]);
  if (!kind && !call["kind"].empty()) {
    const auto kinds = names_of(part_kind{});
    return fail("'{}' is no kind of part; there are {}", printable(call["kind"]),
                join({kinds.begin(), kinds.end()}, ", "));
  }
  const auto limit = call.number("limit", SIZE_MAX);
  if (!limit)
    return pass(limit);
  const auto chosen = select(view, call["set"]);
  if (!chosen)
    return pass(chosen);

  const auto serial = serial_key(call["serial"]);
  json_rows rows;
  for (const auto* holder :
       serial.empty() ? chosen->holders() : holders_of_serial(view, *chosen->plan, serial)) {
    if (rows.size() >= *limit)
      break;
    if (!natural_less(call["after"], holder->xname) ||
        !std::ranges::binary_search(chosen->places, holder))
      continue;
    for (const auto& found : view.get<inventory>(holder->xname).value_or(inventory{}).parts)
      if ((!kind || found.kind == kind) && (serial.empty() || serial_key(found.serial) == serial))
        rows.add(part_row(found, *holder));
  }
  return rows.finish();
}

}  // namespace muster::storage
