// The service root and the controller's own resources: manager, enclosure, blade slots, firmware.
#include "tools/sim/render.hpp"

#include <algorithm>

#include "messages/xname.hpp"

namespace muster::sim {
namespace {

constexpr product manager_product{"Simco BMC", "SCB-0001"};
constexpr product card_product{"SC200 Node Card", "SC200-100"};
constexpr product chassis_product{"SC8 Chassis", "SC8-001"};
constexpr product supply_product{"15 kW Rectifier", "SCR-0015"};
constexpr std::size_t slots_in_a_chassis = 8;
constexpr std::size_t supplies_in_a_chassis = 4;

bool has_slots(const site& controller) {
  return type_of(controller.xname) == xname_type::chassis_bmc;
}

value root(const card& board, const page& at) {
  const value expand =
      value::object{{"ExpandAll", true}, {"NoLinks", true}, {"Levels", true}, {"MaxLevels", 1}};
  auto made = at.resource(
      "ServiceRoot", {{"RedfishVersion", "1.15.0"},
                      {"UUID", uuid_of(board.id)},
                      {"ProtocolFeaturesSupported", value::object{{"ExpandQuery", expand}}},
                      {"Links", value::object{{"Sessions", at.link("SessionService/Sessions")}}}});
  for (const auto* name :
       {"Chassis", "Managers", "AccountService", "SessionService", "EventService", "UpdateService"})
    made.set(name, at.link(name));
  if (!board.nodes.empty())
    made.set("Systems", at.link("Systems"));
  return made;
}

value managers(const room& place, const site& controller, const page& at) {
  const auto id = controller.held.id;
  if (at.is({"Managers"}))
    return at.collection("Manager", {"BMC"});
  if (at.is({"Managers", "BMC"}))
    return at.part("Manager", id, manager_product,
                   {{"ManagerType", has_slots(controller) ? "EnclosureManager" : "BMC"},
                    {"ServiceEntryPointUUID", uuid_of(id)},
                    {"FirmwareVersion", firmware_of(place, id)},
                    {"EthernetInterfaces", at.link("EthernetInterfaces")},
                    {"Links", value::object{{"ManagerInChassis", at.link("/Chassis/Enclosure")}}}});
  if (at.is({"Managers", "BMC", "EthernetInterfaces"}))
    return at.collection("EthernetInterface", {"eth0"});
  if (at.is({"Managers", "BMC", "EthernetInterfaces", "eth0"}))
    return at.resource("EthernetInterface", {{"MACAddress", mac_of(id)}});
  return {};
}

/// `letter` is that of the slots' xnames.
std::size_t slot_count(const room& place, const site& controller, char letter) {
  const auto chassis = parent_of(controller.xname);
  auto count = slots_in_a_chassis;
  for (const auto* each : place.sites_of(chassis))
    if (each->xname[chassis.size()] == letter)
      count = std::max(count, ordinal_of(parent_of(each->xname)) + std::size_t{1});
  return count;
}

value slot(const room& place, const site& controller, char letter, const page& at) {
  if (at.number(1) >= slot_count(place, controller, letter))
    return {};
  hardware_id held = 0;
  for (const auto* each :
       place.sites_of(fmt::format("{}{}{}", parent_of(controller.xname), letter, at.number(1))))
    held |= each->held.id;
  return at.resource("Chassis", {{"ChassisType", "Blade"}, {"Status", status_of(held)}});
}

value supplies(const card& board, const page& at) {
  value::array listed;
  for (std::size_t bay = 0; bay < supplies_in_a_chassis; ++bay) {
    auto supply = at.part("Power", derive_id(board.id + bay, "supply"), supply_product,
                          {{"MemberId", std::to_string(bay)}, {"PowerCapacityWatts", 15000}});
    supply.set("@odata.id", fmt::format("{}#/PowerSupplies/{}", at.path(), bay)).erase("Id");
    listed.push_back(std::move(supply));
  }
  return at.resource("Power", {{"PowerSupplies", std::move(listed)}});
}

value chassis(const room& place, const site& controller, const page& at) {
  const auto& board = controller.held;
  const bool slots = has_slots(controller);
  if (at.is({"Chassis"})) {
    auto ids = slots ? numbered("Blade", slot_count(place, controller, 's'))
                     : numbered("Node", board.nodes.size());
    std::ranges::move(numbered("Perif", slots ? slot_count(place, controller, 'r') : 0),
                      std::back_inserter(ids));
    ids.emplace_back("Enclosure");
    return at.collection("Chassis", ids);
  }
  if (at.is({"Chassis", "Enclosure"})) {
    auto made = at.part("Chassis", derive_id(board.id, "enclosure"),
                        slots ? chassis_product : card_product, {{"ChassisType", "Enclosure"}});
    if (slots)
      made.set("Power", at.link("Power"));
    return made;
  }
  if (slots && at.is({"Chassis", "Enclosure", "Power"}))
    return supplies(board, at);
  if (slots && at.is({"Chassis", "Blade#"}))
    return slot(place, controller, 's', at);
  if (slots && at.is({"Chassis", "Perif#"}))
    return slot(place, controller, 'r', at);
  return {};
}

value firmware(const room& place, const card& board, const page& at) {
  if (at.is({"UpdateService"}))
    return at.resource("UpdateService", {{"FirmwareInventory", at.link("FirmwareInventory")}});
  if (at.is({"UpdateService", "FirmwareInventory"}))
    return at.collection("SoftwareInventory", {"BMC"});
  if (at.is({"UpdateService", "FirmwareInventory", "BMC"}))
    return at.resource("SoftwareInventory", {{"Version", firmware_of(place, board.id)}});
  return {};
}

}  // namespace

value render(const room& place, const site& controller, const page& at) {
  const auto& board = controller.held;
  if (at.is({}))
    return root(board, at);
  if (at.is_under({"Systems", "Node#"}) || at.is_under({"Chassis", "Node#"}))
    return at.number(1) < board.nodes.size() ? render_node(place, controller, at) : value{};
  if (at.is({"Systems"}) && !board.nodes.empty())
    return at.collection("ComputerSystem", numbered("Node", board.nodes.size()));
  if (at.is_under({"Managers"}))
    return managers(place, controller, at);
  if (at.is_under({"Chassis"}))
    return chassis(place, controller, at);
  return firmware(place, board, at);
}

}  // namespace muster::sim
