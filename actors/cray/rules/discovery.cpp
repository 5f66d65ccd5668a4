#include "actors/cray/rules/discovery.hpp"

#include <algorithm>

#include "actors/cray/rules/hardware_items.hpp"
#include "messages/part_rules.hpp"

namespace muster::cray {
namespace {

constexpr std::size_t max_resources = 2048;

std::string path_of(const value& link) {
  auto path = link["@odata.id"].text();
  if (path.ends_with('/'))
    path.pop_back();
  return path;
}

bool is_absent(const value& resource) {
  return resource["Status"]["State"] == "Absent";
}

const part* part_at(const inventory& held, std::string_view xname) {
  const auto found = std::ranges::find(held.parts, xname, &part::location);
  return found == held.parts.end() ? nullptr : &*found;
}

value describe_nic(const value& nic) {
  value shown = value::object{{"RedfishId", nic["Id"].text()}, {"@odata.id", path_of(nic)}};
  for (const auto& [from, to] :
       {std::pair{"Description", "Description"}, {"FQDN", "FQDN"}, {"HostName", "Hostname"}})
    if (!nic[from].text().empty())
      shown.set(to, nic[from]);
  if (nic["InterfaceEnabled"].type() == value::kind::boolean)
    shown.set("InterfaceEnabled", nic["InterfaceEnabled"]);
  for (const auto* key : {"MACAddress", "PermanentMACAddress"})
    if (const auto mac = normalize_mac(nic[key].text()))
      shown.set(key, *mac);
  return shown;
}

value actions_of(const value& resource, xname_type type) {
  const auto name = fmt::format("#{}.Reset", redfish_type_of(type));
  const auto& reset = resource["Actions"][name];
  if (reset.is_null())
    return {};
  constexpr std::string_view allowed = "ResetType@Redfish.AllowableValues";
  value actions = value::object{
      {name, value::object{{std::string{allowed}, reset[allowed].items()},
                           {"@Redfish.ActionInfo", reset["@Redfish.ActionInfo"].text()},
                           {"target", reset["target"].text()}}}};
  if (is_controller(type))
    actions.set("Oem", value::object{});
  return actions;
}

void note_resource(transaction& change, const std::string& xname, const redfish_resource& found,
                   const inventory& held) {
  const auto type = *type_of(xname);
  const auto& body = found.body;
  const auto* subtype = type == xname_type::node ? "SystemType"
                        : is_controller(type)    ? "ManagerType"
                                                 : "ChassisType";
  value facts = value::object{{"RedfishSubtype", body[subtype].text()}};
  const auto port = std::ranges::find(held.interfaces, false, &network_interface::host_link);
  if (is_controller(type) && port != held.interfaces.end())
    facts.set("MACAddr", port->mac);
  if (!body["UUID"].text().empty() && (type == xname_type::node || is_controller(type)))
    facts.set("UUID", body["UUID"]);
  value info = value::object{{"Name", body["Name"].text()}};
  if (auto actions = actions_of(body, type); !actions.is_null())
    info.set("Actions", std::move(actions));
  value nics;
  for (const auto& nic : found.interfaces)
    nics.push(describe_nic(nic));
  if (!nics.is_null())
    info.set("EthernetNICInfo", std::move(nics));
  if (!found.power.is_null())
    info.set("PowerURL", path_of(found.power));
  if (const auto& controls = found.power["PowerControl"]; !controls.items().empty())
    info.set("PowerControl", controls);
  change.put(
      xname,
      redfish_note{facts.set("OdataID", path_of(body)).set(info_key_of(type), std::move(info))});
  change.put(xname, note_from_redfish(type, body, true));
}

/// A member that is no part of Muster's, being absent or an FPGA, takes the first free xname.
void note_members(transaction& change, const std::string& node, const inventory& held,
                  const value::array& members, char letter) {
  std::uint32_t next = 0;
  for (const auto& member : members) {
    const auto known = std::ranges::find_if(held.parts, [&](const part& one) {
      return one.slot == member["Id"].text() && (one.kind == part_kind::dimm) == (letter == 'd') &&
             one.kind >= part_kind::cpu && one.kind <= part_kind::dimm;
    });
    const bool is_part = known != held.parts.end();
    auto xname = is_part ? known->location : "";
    while (xname.empty() || (!is_part && part_at(held, xname) != nullptr))
      xname = fmt::format("{}{}{}", node, letter, next++);
    const bool is_present = is_part || (letter == 'p' && !is_absent(member));
    auto note = note_from_redfish(*type_of(xname), member, is_present);
    note.untracked = is_present && !is_part;
    change.put(xname, note);
  }
}

const redfish_resource* system_of(const redfish_tree& tree, const controller_record& seen,
                                  const std::string& node, const inventory& held) {
  const auto ordinal = ordinal_of(node);
  for (const auto& system : tree.systems)
    if (ordinal < seen.node_ids.size()
            ? seen.node_ids[ordinal] == path_of(system.body)
            : tree.systems.size() == 1 ||
                  trim(system.body["SerialNumber"].text()) == own_serial(held, node))
      return &system;
  return nullptr;
}

std::string arch_of(const inventory& held) {
  for (const auto& one : held.parts)
    if (const auto name = to_lower(one.details["architecture"].text());
        one.kind == part_kind::cpu && !name.empty())
      return name.starts_with("x86") ? "X86" : name.starts_with("arm") ? "ARM" : "Other";
  return "UNKNOWN";
}

/// What is said of a component already stays.
void describe_component(transaction& change, const std::string& xname, const std::string& arch,
                        std::optional<hsm_state> state) {
  const auto was = read_component(change, xname);
  const auto& said = was.details();
  store_posted(change, {.xname = xname,
                        .state = state,
                        .net_type = said.net_type.empty() ? "Sling" : "",
                        .arch = said.arch.empty() || said.arch == "UNKNOWN" ? arch : ""});
}

/// Returns the architecture of the nodes.
std::string note_nodes(transaction& change, const std::string& controller,
                       const controller_record& seen, const redfish_tree& tree) {
  std::string arch = "X86";
  const auto plan = change.plan();
  for (const auto& node : plan->within(controller)) {
    const auto held = change.get<inventory>(node.xname).value_or(inventory{});
    if (!storage::is_node(node) || held.parts.empty())
      continue;
    arch = arch_of(held);
    describe_component(change, node.xname, arch, std::nullopt);
    const auto* system = system_of(tree, seen, node.xname, held);
    if (system == nullptr)
      continue;
    erase_notes_within(change, node.xname);
    note_resource(change, node.xname, *system, held);
    note_members(change, node.xname, held, system->processors, 'p');
    note_members(change, node.xname, held, system->memory, 'd');
  }
  return arch;
}

void note_hardware(transaction& change, const std::string& controller,
                   const controller_record& seen, const redfish_tree& tree) {
  const auto arch = note_nodes(change, controller, seen, tree);
  const auto held = change.get<inventory>(controller).value_or(inventory{});
  describe_component(change, controller, arch, hsm_state::ready);
  if (!tree.managers.empty()) {
    const auto bmc = std::ranges::find_if(
        tree.managers, [](auto& one) { return one.body["ManagerType"] == "BMC"; });
    note_resource(change, controller, bmc == tree.managers.end() ? tree.managers[0] : *bmc, held);
  }
  const auto* enclosure = part_at(held, enclosure_of(controller));
  if (enclosure == nullptr || !change.has<location>(enclosure->location))
    return;
  describe_component(change, enclosure->location, arch, hsm_state::on);
  const auto chassis = std::ranges::find_if(tree.chassis, [&](const value& one) {
    return tree.chassis.size() == 1 || (trim(one["SerialNumber"].text()) == enclosure->serial &&
                                        trim(one["Model"].text()) == enclosure->model);
  });
  if (chassis != tree.chassis.end())
    note_resource(change, enclosure->location, {*chassis}, held);
}

}  // namespace

bool is_discovery_due(const snapshot& view, std::string_view controller) {
  const auto wanted = view.get<endpoint_record>(controller);
  return wanted && view.get<location>(controller) &&
         (wanted->is_pending() ||
          (wanted->adopts &&
           view.get<controller_record>(controller).value_or(controller_record{}).status ==
               reach::reachable));
}

result<std::uint64_t> adopt_nodes(transaction& change, const surroundings& hub,
                                  const texts& controllers) {
  plan_edit edit{change, hub};
  std::vector<posted_component> found;
  for (const auto& controller : controllers) {
    const auto seen = change.get<controller_record>(controller).value_or(controller_record{});
    const auto* place = edit.find(controller);
    if (place == nullptr || seen.status != reach::reachable ||
        !change.has<endpoint_record>(controller))
      continue;
    std::string hardware_class = "River";
    for (const auto* above : {edit.find(cabinet_of(controller)), place})
      if (above != nullptr && !above->hardware_class.empty())
        hardware_class = above->hardware_class;
    auto xnames = seen.unplanned;
    if (const auto enclosure = enclosure_of(controller);
        part_at(change.get<inventory>(controller).value_or(inventory{}), enclosure) != nullptr)
      xnames.push_back(enclosure);
    std::erase_if(
        xnames, [&](const auto& xname) { return !type_of(xname) || edit.find(xname) != nullptr; });
    xnames.push_back(controller);
    for (auto& xname : xnames)
      found.push_back({.xname = std::move(xname), .hardware_class = hardware_class});
  }
  plan_components(edit, found);
  if (const auto planned = edit.commit(); !planned)
    return pass(planned);
  return change.get<revision_record>("plan").value_or(revision_record{}).number;
}

redfish_tree read_tree(const std::function<value(const std::string&)>& get) {
  std::size_t reads = 0;
  const auto follow = [&](const value& link) {
    const auto path = path_of(link);
    const bool is_plain =
        std::ranges::all_of(path, [](char letter) { return letter > ' ' && letter <= '~'; });
    auto body =
        path.starts_with("/redfish/") && is_plain && ++reads <= max_resources ? get(path) : value{};
    return body.is_object() ? body.set("@odata.id", path) : value{};
  };
  const auto members_of = [&](const value& link) {
    value::array members;
    const auto collection = follow(link);
    for (const auto& member : collection["Members"].items())
      if (auto body = follow(member); body.is_object())
        members.push_back(std::move(body));
    std::ranges::sort(members, natural_less, path_of);
    return members;
  };
  redfish_tree tree{.root = get("/redfish/v1")};
  for (const auto& [key, list] :
       {std::pair{"Systems", &tree.systems}, {"Managers", &tree.managers}})
    for (const auto& body : members_of(tree.root[key]))
      list->push_back({body, members_of(body["EthernetInterfaces"]), members_of(body["Processors"]),
                       members_of(body["Memory"])});
  tree.chassis = members_of(tree.root["Chassis"]);
  for (auto& system : tree.systems)
    for (const auto& chassis : tree.chassis)
      if (chassis["Id"] == system.body["Id"])
        system.power = follow(chassis["Power"]);
  return tree;
}

void finish_discovery(transaction& change, const discovery& ended, timestamp now) {
  const auto& [controller, asked, has_answered, tree] = ended;
  auto record = change.get<endpoint_record>(controller);
  if (!record)
    return;
  const auto seen = change.get<controller_record>(controller).value_or(controller_record{});
  record->answered = std::max(record->answered, std::min(asked, record->asked));
  record->adopts = record->adopts && (!has_answered || record->is_pending());
  record->attempted = now;
  if (!tree.root["RedfishVersion"].text().empty())
    record->redfish_version = tree.root["RedfishVersion"].text();
  if (!tree.root["UUID"].text().empty())
    record->given.set("UUID", tree.root["UUID"]);
  change.put(controller, *record);
  change.emit("endpoint.discovered", controller, value::object{{"status", name_of(seen.status)}});
  change.lead();
  if (seen.status == reach::reachable && change.has<location>(controller))
    note_hardware(change, controller, seen, tree);
}

}  // namespace muster::cray
