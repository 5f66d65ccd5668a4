// OpenCHAMI's form of an endpoint, in which the client tells what it has found there.
#include "actors/cray/rules/endpoints.hpp"
#include "actors/cray/rules/interfaces.hpp"

namespace muster::cray {
namespace {

constexpr std::size_t max_systems = 256;

/// A client gives a URL or a path.
std::string path_in(std::string_view uri) {
  const auto scheme = uri.find("://");
  const auto start = scheme == uri.npos ? 0 : uri.find('/', scheme + 3);
  return std::string{start == uri.npos ? "" : uri.substr(start)};
}

value read_nics(form& resource, const std::string& owner, pushed_hardware& into) {
  value nics;
  for (const auto& entry : resource.list("ethernet_interfaces")) {
    form nic{entry};
    const auto& text = nic.text("mac");
    // Controllers list ports whose MAC they do not know.
    const auto mac = normalize_mac(text).value_or("00:00:00:00:00:00");
    if (mac == "00:00:00:00:00:00" || mac == "ff:ff:ff:ff:ff:ff")
      continue;
    const auto path = path_in(nic.text("uri"));
    interface_record one{.owner = owner, .description = short_text(nic, "description")};
    if (const auto ip = normalize_ip(nic.text("ip")); ip && *ip != "0.0.0.0")
      one.addresses.push_back({*ip});
    nics.push(value::object{{"RedfishId", path.substr(path.rfind('/') + 1)},
                            {"@odata.id", path},
                            {"Description", one.description},
                            {"InterfaceEnabled", nic.flag("enabled").value_or(true)},
                            {"MACAddress", mac}});
    into.interfaces.emplace(mac, std::move(one));
    if (!nic.check())
      resource.take(result<bool>{pass(nic.check())});
  }
  return nics;
}

result<> add_note(form& resource, const std::string& xname, std::string_view subtype,
                  pushed_hardware& into) {
  const auto type = *type_of(xname);
  const auto path = path_in(resource.text("uri"));
  value info = value::object{{"Name", short_text(resource, "name")}};
  if (const auto actions = resource.words("actions"); !actions.empty()) {
    const auto name = fmt::format("{}.Reset", redfish_type_of(type));
    const value reset = value::object{{"ResetType@Redfish.AllowableValues", actions},
                                      {"target", path + "/Actions/" + name}};
    info.set("Actions", value::object{{"#" + name, reset}});
  }
  value facts = value::object{{"RedfishSubtype", subtype}, {"OdataID", path}};
  if (auto nics = read_nics(resource, xname, into); !nics.is_null()) {
    facts.set("MACAddr", nics.items()[0]["MACAddress"]);
    info.set("EthernetNICInfo", std::move(nics));
  }
  if (auto uuid = short_text(resource, "uuid"); !uuid.empty())
    facts.set("UUID", std::move(uuid));
  into.notes.emplace_back(xname, redfish_note{facts.set(info_key_of(type), std::move(info))});
  return resource.check();
}

hsm_state power_in(const form& system) {
  const auto& nested = form{system["power"]}["state"];
  const auto& text = (nested.is_null() ? system["power_state"] : nested).text();
  return is_among({"On", "PoweringOff"}, text)   ? hsm_state::on
         : is_among({"Off", "PoweringOn"}, text) ? hsm_state::off
                                                 : hsm_state::populated;
}

}  // namespace

result<pushed_hardware> read_pushed(const std::string& controller, const value& entry) {
  form given{entry};
  const auto& systems = given.list("Systems");
  const auto& managers = given.list("Managers");
  if (systems.size() > (type_of(controller) == xname_type::node_bmc ? max_systems : 0))
    return fail("only a NodeBMC has Systems, and at most {}", max_systems);
  if (!given.check())
    return pass(given.check());
  pushed_hardware found{.components = {{.xname = controller, .state = hsm_state::ready}}};
  if (!managers.empty()) {
    form manager{managers[0]};
    if (const auto noted = add_note(manager, controller, "BMC", found); !noted)
      return fail("Managers: {}", noted.error().message);
  }
  for (std::size_t ordinal = 0; ordinal < systems.size(); ++ordinal) {
    form system{systems[ordinal]};
    const auto xname = fmt::format("{}n{}", controller, ordinal);
    found.components.push_back({.xname = xname, .state = power_in(system)});
    if (const auto noted = add_note(system, xname, "Physical", found); !noted)
      return fail("system {}: {}", ordinal + 1, noted.error().message);
  }
  return found;
}

}  // namespace muster::cray
