// The controller's own board, its enclosure and the power supplies in that.
#include "messages/text.hpp"
#include "runtime/redfish/contents.hpp"
#include "runtime/redfish/fields.hpp"
#include "runtime/redfish/links.hpp"

namespace muster::redfish {
namespace {

/// Bays by their ids. One that could not be read is null.
using bay_list = std::vector<std::pair<std::string, const value*>>;

bay_list bays_in(const value& power) {
  bay_list bays;
  for (const auto& supply : power["PowerSupplies"].items()) {
    if (bays.size() == max_collection_members)
      break;
    auto id = text_of(supply["MemberId"]);
    if (id.empty())
      id = text_of(supply["Name"]);
    bays.emplace_back(id.empty() ? std::to_string(bays.size()) : id, &supply);
  }
  std::ranges::sort(bays, [](const auto& left, const auto& right) {
    return left.first != right.first ? natural_less(left.first, right.first)
                                     : left.second < right.second;
  });
  return bays;
}

/// Power comes first, because it holds all the supplies in one reply.
bay_list list_bays(resources& from, const resource& chassis, observed_contents& into) {
  const bool has_subsystem = !link_of(chassis["PowerSubsystem"]).empty();
  const auto& power = from.get(
      chassis["Power"], has_subsystem ? resources::need::optional : resources::need::expected);
  if (power.now == progress::pending || power.now == progress::failed ||
      !power["PowerSupplies"].items().empty())
    return bays_in(power.body());
  const auto& supplies = from.list(from.get(chassis["PowerSubsystem"])["PowerSupplies"]);
  if (!supplies.is_whole())
    mark_incomplete(into, part_kind::psu);
  bay_list bays;
  for (const auto* supply : supplies.members)
    bays.emplace_back(supply->id(), &supply->body());
  return bays;
}

void add_supplies(const bay_list& bays, observed_contents& into) {
  for (std::size_t ordinal = 0; ordinal < bays.size(); ++ordinal) {
    const auto& supply = *bays[ordinal].second;
    auto made =
        part_from(supply, part_kind::psu, fmt::format("e0t{}", ordinal), bays[ordinal].first);
    if (is_absent(supply) ||
        (made.serial.empty() && made.model.empty() && supply["Status"]["State"].text().empty()))
      continue;
    note(made, "capacity_watts", amount_of(supply["PowerCapacityWatts"]));
    note(made, "firmware", text_of(supply["FirmwareVersion"]));
    into.found.parts.push_back(std::move(made));
  }
}

}  // namespace

void read_controller(resources& from, const layout& all, observed_contents& into) {
  const auto& interfaces =
      from.list(all.manager != nullptr ? (*all.manager)["EthernetInterfaces"] : value{});
  const auto bays = all.powered != nullptr ? list_bays(from, *all.powered, into) : bay_list{};
  if (from.is_waiting())
    return;
  read_interfaces(interfaces, into);
  into.interfaces_incomplete |= into.found.interfaces.empty();
  if (all.manager != nullptr) {
    auto board = part_from(all.manager->body(), part_kind::controller, "", "board");
    note(board, "firmware", text_of((*all.manager)["FirmwareVersion"]));
    note(board, "uuid", to_lower(serial_of(from.root()["UUID"])));
    into.found.parts.push_back(std::move(board));
  }
  if (all.enclosure != nullptr)
    into.found.parts.push_back(
        part_from(all.enclosure->body(), part_kind::chassis, "e0", "enclosure"));
  add_supplies(bays, into);
  for (const auto kind : {part_kind::controller, part_kind::chassis, part_kind::psu})
    if (!holds(into, kind))
      mark_incomplete(into, kind);
  if (!all.chassis_known && all.powered != all.enclosure)
    mark_incomplete(into, part_kind::psu);
}

}  // namespace muster::redfish
