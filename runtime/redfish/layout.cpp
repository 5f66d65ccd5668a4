// Never takes the first of several systems, managers or chassis: their links say which is which.
#include "runtime/redfish/layout.hpp"

#include <algorithm>

#include "messages/text.hpp"
#include "runtime/redfish/fields.hpp"
#include "runtime/redfish/links.hpp"

namespace muster::redfish {
namespace {

using resource_list = std::vector<const resource*>;

resource_list select(const resource_list& all, auto&& wanted) {
  resource_list chosen;
  std::ranges::copy_if(all, std::back_inserter(chosen),
                       [&](const resource* each) { return wanted(*each); });
  return chosen;
}

bool links_to(const resource& from, std::string_view relation, const resource& to) {
  const auto is_target = [&](const value& link) { return key_of(link_of(link)) == to.key; };
  const auto& links = from["Links"][relation];
  return links.is_array() ? std::ranges::any_of(links.items(), is_target) : is_target(links);
}

collection list_systems(resources& from, const collection& chassis) {
  const auto& link = from.root()["Systems"];
  if (!link_of(link).empty())
    return from.list(link);
  value::array links;
  for (const auto* each : chassis.members)
    std::ranges::copy((*each)["Links"]["ComputerSystems"].items(), std::back_inserter(links));
  return from.gather(links);
}

/// The unread ones stay, to keep their numbers.
resource_list physical_systems(const resource_list& all) {
  const auto type = [](const resource& system) { return text_of(system["SystemType"]); };
  const bool typed =
      std::ranges::any_of(all, [&](auto* each) { return type(*each) == "Physical"; });
  return select(all, [&](const resource& system) {
    return !system.is_read() || type(system) == (typed ? "Physical" : "") ||
           (type(system).empty() && is_absent(system.body()));
  });
}

bool can_reset(const resource& system) {
  return system["Actions"]["#ComputerSystem.Reset"].is_object();
}

bool share_a_processor(resources& from, const resource& host, const resource& other) {
  const auto& of_other = from.list(other["Processors"]).members;
  return std::ranges::any_of(from.list(host["Processors"]).members, [&](const resource* ours) {
    const auto serial = serial_of((*ours)["SerialNumber"]);
    return !serial.empty() && std::ranges::any_of(of_other, [&](const resource* theirs) {
      return serial_of((*theirs)["SerialNumber"]) == serial;
    });
  });
}

/// NVIDIA's is known by its name too, so that the host stays n0 when either cannot be read.
const resource* take_baseboard(resources& from, resource_list& systems) {
  if (systems.size() != 2)
    return nullptr;
  for (const std::size_t index : {0, 1}) {
    const auto* board = systems[index];
    const auto* host = systems[1 - index];
    if (board->id().starts_with("HGX_") ||
        (can_reset(*host) && !can_reset(*board) && share_a_processor(from, *host, *board))) {
      systems = {host};
      return board;
    }
  }
  return nullptr;
}

void assign_chassis(node_layout& node, const collection& chassis, bool alone) {
  const auto& system = *node.system;
  node.chassis = select(chassis.members, [&](const resource& each) {
    const auto& holds = each["Links"]["ComputerSystems"].items();
    return (alone || holds.size() < 2) &&
           (links_to(system, "Chassis", each) || links_to(each, "ComputerSystems", system) ||
            (holds.empty() && each.id() == system.id()));
  });
  if (node.chassis.empty() && alone && chassis.is_whole())
    node.chassis = chassis.members;
  node.chassis_known = chassis.is_whole();
}

const resource* choose_manager(const collection& managers, const resource& root,
                               const resource_list& systems) {
  const auto real = select(managers.members, [](const resource& each) {
    return each.is_read() && each["ManagerType"].text() != "AuxiliaryController";
  });
  const auto uuid = serial_of(root["UUID"]);
  const auto managed_by = [&](const resource& manager) {
    return select(systems,
                  [&](const resource& system) {
                    return links_to(manager, "ManagerForServers", system) ||
                           links_to(system, "ManagedBy", manager) ||
                           links_to(system, "Managers", manager);
                  })
        .size();
  };
  auto found = select(real, [&](const resource& each) {
    return !uuid.empty() && equal_ignoring_case(each["ServiceEntryPointUUID"].text(), uuid);
  });
  if (found.empty() && !systems.empty())
    found = select(real, [&](const resource& each) { return managed_by(each) == systems.size(); });
  if (found.empty() && !managers.is_whole())
    return nullptr;
  if (found.empty())
    found =
        select(real, [](auto& each) { return each["ManagerType"].text() == "EnclosureManager"; });
  if (found.empty())
    found = select(real,
                   [&](const resource& each) { return real.size() == 1 || managed_by(each) > 0; });
  return found.empty() ? nullptr : found.front();
}

const resource* choose_enclosure(const collection& chassis, const layout& known) {
  resource_list enclosures;
  for (const std::string_view type : {"RackMount", "Enclosure", "StandAlone", "Shelf"})
    for (const auto* each : chassis.members)
      if ((*each)["ChassisType"].text() == type && !is_absent(each->body()))
        enclosures.push_back(each);
  const auto linked = select(enclosures, [&](const resource& each) {
    return (known.manager != nullptr && links_to(*known.manager, "ManagerInChassis", each)) ||
           (!known.nodes.empty() && links_to(*known.nodes.front().system, "Chassis", each));
  });
  if (!linked.empty())
    return linked.front();
  return enclosures.empty() || !chassis.is_whole() ? nullptr : enclosures.front();
}

/// "s3" for Blade3, "r1" for Perif1, and otherwise empty.
std::string slot_location(const resource& chassis) {
  const auto id = chassis.id();
  const bool compute = id.starts_with("Blade");
  if (!compute && !id.starts_with("Perif"))
    return {};
  const auto number = parse_unsigned(std::string_view{id}.substr(std::string_view{"Blade"}.size()));
  return number && *number < 1000 ? fmt::format("{}{}", compute ? 's' : 'r', *number) : "";
}

const resource* choose_powered(const collection& chassis, const resource* enclosure) {
  if (enclosure != nullptr &&
      !(link_of((*enclosure)["Power"]).empty() && link_of((*enclosure)["PowerSubsystem"]).empty()))
    return enclosure;
  for (const auto* relation : {"Power", "PowerSubsystem"})
    for (const auto* each : chassis.members)
      if (!link_of((*each)[relation]).empty() && slot_location(*each).empty())
        return each;
  return nullptr;
}

}  // namespace

layout read_layout(resources& from) {
  const auto& root = from.root();
  // Systems come first, since the first protected resource decides whether a login works.
  from.list(root["Systems"]);
  const auto& managers = from.list(root["Managers"]);
  const auto& chassis = from.list(root["Chassis"]);
  auto systems = physical_systems(list_systems(from, chassis).members);
  if (from.is_waiting())
    return {};
  const auto* baseboard = take_baseboard(from, systems);

  layout found{.numbered = systems.size(), .chassis_known = chassis.is_whole()};
  for (std::uint32_t ordinal = 0; ordinal < systems.size(); ++ordinal) {
    if (!systems[ordinal]->is_read())
      continue;
    found.nodes.push_back({.ordinal = ordinal, .system = systems[ordinal], .baseboard = baseboard});
    assign_chassis(found.nodes.back(), chassis, systems.size() == 1);
  }
  for (const auto* each : chassis.members)
    if (systems.empty() && each->is_read() && !slot_location(*each).empty())
      found.slots.emplace_back(slot_location(*each), each);
  found.manager = choose_manager(managers, root, systems);
  found.enclosure = choose_enclosure(chassis, found);
  found.powered = choose_powered(chassis, found.enclosure);
  return found;
}

}  // namespace muster::redfish
