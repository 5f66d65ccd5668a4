// Reads saved forwarding tables. All their forms have a heading with the switch's GUID, and then
// rows that begin with a LID in hexadecimal and a port in decimal.
#include "config/fabric/cursor.hpp"
#include "config/fabric/files.hpp"

namespace muster::fabric {
namespace {

std::optional<guid> switch_in(std::string_view line) {
  cursor at{line};
  guid id = 0;
  const bool is_heading =
      (at.take("Unicast lids") && at.seek(" guid")) || at.seek("dump_ucast_routes: Switch");
  return is_heading && at.number(id, 16) ? std::optional{id} : std::nullopt;
}

}  // namespace

result<> read_routes(std::string_view text, const std::string& file, std::vector<subnet>& subnets) {
  std::map<guid, std::string> tables;
  std::string* table = nullptr;
  bool is_multicast = false;
  fault_list faults{file};
  for_lines(text, [&](std::string_view line, std::uint32_t number) {
    cursor at{line};
    std::uint16_t lid = 0;
    std::uint8_t exit = no_route;
    if (const auto id = switch_in(line)) {
      table = &(tables[*id] = std::string(1, static_cast<char>(no_route)));
      is_multicast = false;
    } else if (is_multicast |= at.take("Multicast mlids"); is_multicast || !at.take("0x")) {
      return;
    } else if (table == nullptr) {
      faults.add(number, "a route comes before the heading of any switch");
    } else if (const bool has_lid = at.number(lid, 16) && lid <= last_unicast_lid;
               at.take(":"), has_lid && (at.number(exit) || at.take("UNREACHABLE"))) {
      table->resize(std::max<std::size_t>(table->size(), lid + 1), static_cast<char>(no_route));
      (*table)[lid] = static_cast<char>(exit);
    } else {
      faults.add(number, "a route is a unicast LID and a port of 0 to 255");
    }
  });
  if (auto outcome = faults.outcome(); !outcome)
    return outcome;
  if (tables.empty())
    return fail("{}: there is no forwarding table in it; is it the output of dump_fts or ibroute?",
                printable(file));
  bool fits = false;
  for (auto& net : subnets)
    for (auto& one : net.devices) {
      const auto found = tables.find(one.id);
      one.routes = found == tables.end() ? "" : found->second;
      fits |= !one.routes.empty();
    }
  if (!fits)
    return fail("{}: none of its switches is in this fabric", printable(file));
  return {};
}

}  // namespace muster::fabric
