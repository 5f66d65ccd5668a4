// A node's drives, from Storage or else from the older SimpleStorage.
#include "messages/text.hpp"
#include "runtime/redfish/contents.hpp"
#include "runtime/redfish/fields.hpp"
#include "runtime/redfish/links.hpp"

namespace muster::redfish {
namespace {

constexpr std::uint64_t max_drive_number = 9999;

void add_drive(const value& drive, std::string location, std::string slot,
               observed_contents& into) {
  auto made = part_from(drive, part_kind::drive, std::move(location), std::move(slot));
  const auto capacity = amount_of(drive["CapacityBytes"]);
  // Some controllers list an empty bay as a drive that is offline.
  if (is_absent(drive) || (!capacity && made.serial.empty() && made.model.empty()))
    return;
  note(made, "capacity_bytes", capacity);
  note(made, "media", text_of(drive["MediaType"]));
  note(made, "protocol", text_of(drive["Protocol"]));
  note(made, "firmware", text_of(drive["Revision"]));
  into.found.parts.push_back(std::move(made));
}

/// The ids themselves if all are distinct numbers, and otherwise 0, 1, 2 and so on.
std::vector<std::uint64_t> numbers_of(const collection& drives) {
  std::vector<std::uint64_t> numbers;
  for (const auto* drive : drives.members) {
    const auto number = parse_unsigned(drive->id());
    if (number && *number <= max_drive_number && (numbers.empty() || *number > numbers.back()))
      numbers.push_back(*number);
  }
  if (numbers.size() != drives.members.size()) {
    numbers.clear();
    while (numbers.size() < drives.members.size())
      numbers.push_back(numbers.size());
  }
  return numbers;
}

void add_simple_devices(const resource& group, std::size_t ordinal, observed_contents& into) {
  const auto& devices = group["Devices"].items();
  for (std::size_t index = 0; index < std::min(devices.size(), max_collection_members); ++index)
    add_drive(devices[index], fmt::format("g{}k{}", ordinal, index),
              fmt::format("{}/{}", group.id(), index), into);
}

}  // namespace

void read_drives(resources& from, const node_layout& node, observed_contents& into) {
  const auto& system = *node.system;
  const bool simple = link_of(system["Storage"]).empty();
  const auto& groups = from.list(system[simple ? "SimpleStorage" : "Storage"]);
  if (!groups.is_whole())
    mark_incomplete(into, part_kind::drive);
  std::set<const resource*> seen;
  for (std::size_t ordinal = 0; ordinal < groups.members.size(); ++ordinal) {
    const auto& group = *groups.members[ordinal];
    const auto drives = from.gather(group["Drives"].items());
    if (from.is_waiting())
      continue;
    if (simple)
      add_simple_devices(group, ordinal, into);
    if (!drives.is_whole())
      mark_incomplete(into, part_kind::drive);
    const auto numbers = numbers_of(drives);
    for (std::size_t index = 0; index < numbers.size(); ++index)
      if (const auto* drive = drives.members[index]; seen.insert(drive).second)
        add_drive(drive->body(), fmt::format("g{}k{}", ordinal, numbers[index]),
                  fmt::format("{}/{}", group.id(), drive->id()), into);
  }
}

}  // namespace muster::redfish
