#include "storage/wiring.hpp"

#include <algorithm>

#include "messages/xname.hpp"

namespace muster::storage {
namespace {

/// The letters, and the rest from the first digit on.
std::pair<std::string, std::string_view> halves_of(std::string_view port) {
  const auto digit = std::min(port.find_first_of("0123456789"), port.size());
  return {to_lower(trim(port.substr(0, digit))), port.substr(digit)};
}

/// Interfaces that have numbers too, and take no cable.
bool is_logical(std::string_view letters) {
  constexpr auto beginnings = name_list("vl", "lo", "po", "lag", "trk", "bond", "br", "nu", "tu");
  return letters != "port" && std::ranges::any_of(beginnings, [&](std::string_view beginning) {
           return letters.starts_with(beginning);
         });
}

}  // namespace

bool is_switch(const location& place) {
  return muster::is_switch(*type_of(place.xname));
}

const port_record* port_named(const std::vector<port_record>& ports, std::string_view name) {
  for (const auto& port : ports)
    if (equal_ignoring_case(port.name, name))
      return &port;
  const auto [letters, number] = halves_of(name);
  const port_record* found = nullptr;
  for (const auto& port : ports) {
    const auto [its_letters, its_number] = halves_of(port.name);
    if (number.empty() || its_number != number || is_logical(its_letters) ||
        !(its_letters.starts_with(letters) || letters.starts_with(its_letters)))
      continue;
    if (found != nullptr)
      return nullptr;
    found = &port;
  }
  return found;
}

std::vector<const cable*> cables_at(const plan_index& plan, std::string_view switch_xname,
                                    const std::vector<port_record>& ports) {
  std::vector<const cable*> cables(ports.size());
  for (const auto& wire : plan.content().cables) {
    const auto* port = wire.switch_xname == switch_xname ? port_named(ports, wire.port) : nullptr;
    if (port == nullptr)
      continue;
    // Of two spellings of one port, the switch's own counts.
    auto& entry = cables[static_cast<std::size_t>(port - ports.data())];
    if (entry == nullptr || equal_ignoring_case(wire.port, port->name))
      entry = &wire;
  }
  return cables;
}

const location* switch_called(const plan_index& plan, std::string_view system_name) {
  for (const auto name : {system_name, system_name.substr(0, system_name.find('.'))})
    if (const auto* found = plan.find(name); found != nullptr && is_switch(*found))
      return found;
  return nullptr;
}

std::string controller_behind(const cable& wire) {
  const auto type = *type_of(wire.device);
  if (type == xname_type::node)
    return std::string{parent_of(wire.device)};
  return muster::is_controller(type) ? wire.device : "";
}

}  // namespace muster::storage
