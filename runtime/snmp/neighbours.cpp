// A switch's LLDP neighbours, each with the local port on which it was heard.
#include <arpa/inet.h>

#include <algorithm>

#include <fmt/core.h>

#include "messages/address.hpp"
#include "runtime/snmp/mapping.hpp"

namespace muster::snmp {
namespace {

/// A neighbour's chassis and its port number their kinds of id differently.
struct id_columns {
  column id;
  column kind;
  std::int64_t mac_kind;
  std::int64_t address_kind;
};

constexpr id_columns chassis_id{mib::peer_chassis, mib::peer_chassis_kind, 4, 5};
constexpr id_columns port_id{mib::peer_port, mib::peer_port_kind, 3, 4};

/// The first byte is IANA's number for the family.
std::optional<std::string> address_in(const std::string& bytes) {
  const bool is_v4 = bytes.size() == 5 && bytes[0] == 1;
  if (!is_v4 && (bytes.size() != 17 || bytes[0] != 2))
    return std::nullopt;
  char text[INET6_ADDRSTRLEN];
  return ::inet_ntop(is_v4 ? AF_INET : AF_INET6, &bytes[1], text, sizeof text);
}

std::string id_in(const tables& main, const id_columns& columns, const object_id& index) {
  const auto& cell = main.at(columns.id, index);
  const auto* bytes = std::get_if<std::string>(&cell);
  if (bytes == nullptr)
    return "";
  const auto kind = number_in(main.at(columns.kind, index));
  if (kind == columns.mac_kind && bytes->size() == 6)
    return to_hex(*bytes, ":");
  if (const auto mac = normalize_mac(*bytes); mac && kind == columns.mac_kind)
    return *mac;
  if (const auto address = address_in(*bytes); address && kind == columns.address_kind)
    return *address;
  const auto unpadded = bytes->substr(0, bytes->find_last_not_of('\0') + 1);
  return printable(unpadded) == unpadded ? text_in(cell) : to_hex(*bytes, ":");
}

/// LLDP's number for a port should be the bridge port, but is often the interface or neither. So
/// the port's own label goes first.
std::string local_port(const tables& main, const port_names& names, std::uint32_t number) {
  const auto as_interface = names.of_interface(number);
  for (const auto& name :
       {names.of_label(text_in(main.at(mib::lldp_port, {number}))),
        names.of_label(text_in(main.at(mib::lldp_port_description, {number}))),
        main.is_from_juniper() ? as_interface : names.of_bridge_port(main, number)})
    if (!name.empty())
      return name;
  return main.is_whole(mib::port_interface) ? as_interface : "";
}

}  // namespace

std::string to_hex(std::string_view bytes, std::string_view separator) {
  std::string text;
  for (const unsigned char byte : bytes)
    text += fmt::format("{}{:02x}", text.empty() ? "" : separator, byte);
  return text;
}

std::vector<switch_neighbour> neighbours_in(const tables& main, const port_names& names) {
  // A switch may list one neighbour under several time marks. The latest comes last.
  std::map<object_id, object_id> latest;
  for (const auto& [index, chassis] : main[mib::peer_chassis])
    if (index.size() >= 2)
      latest[{index.end() - 2, index.end()}] = index;
  std::vector<switch_neighbour> all;
  all.reserve(latest.size());
  for (const auto& [port_and_serial, index] : latest)
    all.push_back({.port = local_port(main, names, port_and_serial[0]),
                   .system_name = text_in(main.at(mib::peer_name, index)),
                   .chassis = id_in(main, chassis_id, index),
                   .remote_port = id_in(main, port_id, index),
                   .remote_description = text_in(main.at(mib::peer_port_description, index))});
  std::ranges::stable_sort(all, natural_less, &switch_neighbour::port);
  return all;
}

}  // namespace muster::snmp
