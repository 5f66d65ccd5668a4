// A switch's interfaces: their names, link states and MTUs.
#include <set>
#include <utility>

#include "runtime/snmp/mapping.hpp"

namespace muster::snmp {
namespace {

link_state link_of(const tables& main, const object_id& index) {
  enum status : std::int64_t { up = 1, down = 2, dormant = 5, absent = 6, lower_layer_down = 7 };
  const auto now = number_in(main.at(mib::if_status, index)).value_or(0);
  if (now == up)
    return link_state::up;
  if (number_in(main.at(mib::if_wanted_status, index)) == down)
    return link_state::disabled;
  const bool is_down = now == down || now == dormant || now == absent || now == lower_layer_down;
  return is_down ? link_state::down : link_state::unknown;
}

std::string name_of_interface(const tables& main, const object_id& index) {
  auto name = text_in(main.at(mib::if_name, index));
  // A walk that broke off must not make a port go by its other name.
  const bool has_none = main.is_whole(mib::if_name) || main[mib::if_name].contains(index);
  return name.empty() && has_none ? text_in(main.at(mib::if_description, index)) : name;
}

/// Junos learns on a logical unit such as ge-0/0/5.0, but the cable is in ge-0/0/5.
std::string without_unit(const std::string& name) {
  const auto dot = name.rfind('.');
  return dot != std::string::npos && parse_unsigned(name.substr(dot + 1)) ? name.substr(0, dot)
                                                                          : name;
}

}  // namespace

std::vector<switch_port> ports_in(const tables& main) {
  std::set<object_id> indexes;
  for (const auto& names : {mib::if_name, mib::if_description})
    for (const auto& [index, name] : main[names])
      if (index.size() == 1)
        indexes.insert(index);
  std::vector<switch_port> ports;
  for (const auto& index : indexes) {
    switch_port port{.name = name_of_interface(main, index),
                     .index = index[0],
                     .link = link_of(main, index),
                     .description = text_in(main.at(mib::if_alias, index))};
    const auto mtu = number_in(main.at(mib::if_mtu, index)).value_or(0);
    if (mtu > 0 && std::in_range<std::uint32_t>(mtu))
      port.mtu = static_cast<std::uint32_t>(mtu);
    if (!port.name.empty())
      ports.push_back(std::move(port));
  }
  return ports;
}

port_names::port_names(const tables& main, const std::vector<switch_port>& ports) {
  const bool has_units = main.is_from_juniper();
  for (const auto& port : ports) {
    const auto name = has_units ? without_unit(port.name) : port.name;
    by_interface_[port.index] = name;
    // Some switches give all their ports one description, which then names none of them.
    const auto [known, is_new] =
        by_label_.try_emplace(text_in(main.at(mib::if_description, {port.index})), name);
    if (!is_new && known->second != name)
      known->second.clear();
  }
  by_label_.erase("");
  for (const auto& port : ports)
    by_label_[port.name] = by_interface_[port.index];
}

std::string port_names::of_interface(std::optional<std::int64_t> index) const {
  const auto known = index ? by_interface_.find(*index) : by_interface_.end();
  return known != by_interface_.end() ? known->second : "";
}

std::string port_names::of_bridge_port(const tables& context, std::int64_t port) const {
  if (!std::in_range<std::uint32_t>(port))
    return "";
  return of_interface(
      number_in(context.at(mib::port_interface, {static_cast<std::uint32_t>(port)})));
}

std::string port_names::of_label(const std::string& label) const {
  const auto known = by_label_.find(label);
  return known != by_label_.end() ? known->second : "";
}

}  // namespace muster::snmp
