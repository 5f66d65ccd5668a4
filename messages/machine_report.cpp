#include "messages/machine_report.hpp"

#include <algorithm>
#include <set>

#include "messages/address.hpp"
#include "messages/codec.hpp"
#include "messages/xname.hpp"

namespace muster {
namespace {

constexpr std::size_t max_text_bytes = 256;
constexpr std::size_t max_user_bytes = 16;
constexpr std::size_t min_boot_bytes = 16;
constexpr std::size_t max_controller_ports = 16;
constexpr std::size_t max_parts = 256;
constexpr std::size_t max_interfaces = 64;
constexpr std::size_t max_details = 16;

void tame(std::string& text) {
  text = printable(trim(text).substr(0, max_text_bytes));
}

result<> tame_mac(std::string& mac) {
  const auto normal = normalize_mac(mac);
  if (!normal)
    return fail("'{}' is not a MAC", printable(mac.substr(0, max_text_bytes)));
  mac = *normal;
  return {};
}

/// What SMBIOS tells of: the node's own board, its processors and its memory.
bool has_its_place(const part& found) {
  const auto type = type_of("x0c0s0b0n0" + found.location);
  return (found.kind == part_kind::node && found.location.empty()) ||
         (found.kind == part_kind::cpu && type == xname_type::processor) ||
         (found.kind == part_kind::dimm && type == xname_type::memory);
}

result<> tame(inventory& found) {
  if (found.parts.size() > max_parts || found.interfaces.size() > max_interfaces ||
      found.firmware.size() > max_details)
    return fail("a node has at most {} parts and {} interfaces", max_parts, max_interfaces);
  std::set<std::string> places;
  for (auto& one : found.parts) {
    for (auto* text : {&one.slot, &one.manufacturer, &one.model, &one.part_number, &one.serial})
      tame(*text);
    if (!has_its_place(one) || !places.insert(one.location).second ||
        !places.insert(fmt::format("{}/{}", name_of(one.kind), one.slot)).second)
      return fail("a {} cannot be at '{}'", name_of(one.kind), one.slot);
    value details;
    for (const auto& [name, detail] : one.details.members())
      if (detail.is_number() && is_host_name(name) && details.members().size() < max_details)
        details.set(name, detail);
    one.details = std::move(details);
  }
  for (auto& interface : found.interfaces) {
    tame(interface.name);
    if (auto sound = tame_mac(interface.mac); !sound)
      return sound;
  }
  std::erase_if(found.firmware, [](const auto& entry) { return !is_host_name(entry.first); });
  for (auto& [component, version] : found.firmware)
    tame(version);
  found.vacated.clear();
  return {};
}

}  // namespace

result<machine_report> read_report(std::string_view json) {
  const auto parsed = parse_json(json);
  if (!parsed)
    return pass(parsed);
  auto report = from_value<machine_report>(*parsed);
  if (!report)
    return fail("it is not a report of the discovery image");
  if (report->boot.size() < min_boot_bytes || report->user.size() > max_user_bytes ||
      report->user.contains(':') || printable(report->user) != report->user ||
      report->controller_ports.size() > max_controller_ports)
    return fail("its boot, user or controller ports are out of bounds");
  tame(report->fault);
  tame(report->configured);
  auto sound = tame_mac(report->mac);
  for (auto& port : report->controller_ports) {
    port.ip = port.ip == "0.0.0.0" ? "" : normalize_ip(port.ip).value_or("");
    sound = sound ? tame_mac(port.mac) : sound;
  }
  sound = sound ? tame(report->found) : sound;
  return sound ? std::move(report) : pass(sound);
}

}  // namespace muster
