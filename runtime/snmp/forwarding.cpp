// The MACs that a switch has learned, from all of its forwarding tables as one list.
#include <algorithm>
#include <set>
#include <span>
#include <tuple>

#include "runtime/snmp/mapping.hpp"

namespace muster::snmp {
namespace {

using vlan_id = std::optional<std::uint16_t>;

constexpr std::size_t mac_size = 6;

vlan_id as_vlan(std::optional<std::int64_t> number) {
  return number && is_vlan(*number) ? vlan_id{static_cast<std::uint16_t>(*number)} : std::nullopt;
}

/// Which VLAN a forwarding database belongs to.
class databases {
 public:
  explicit databases(const tables& main) {
    if (main.is_from_juniper())
      read_juniper(main);
    // The rest of a broken list might show that a database is shared.
    if (!vlans_.empty() || !main.is_whole(mib::vlan_database))
      return;
    for (const auto& [index, database] : main[mib::vlan_database])
      if (!index.empty()) {
        add(number_in(database), as_vlan(index.back()));
        listed_.insert(index.back());
      }
    numbered_by_vlan_ = !main.is_from_juniper();
  }

  vlan_id vlan_of(std::uint32_t database) const {
    if (const auto known = vlans_.find(database); known != vlans_.end())
      return known->second;
    const bool is_plausible = listed_.empty() || listed_.contains(database);
    return numbered_by_vlan_ && is_plausible ? as_vlan(database) : std::nullopt;
  }

 private:
  void read_juniper(const tables& main) {
    for (const auto& [index, database] : main[mib::juniper_database])
      add(number_in(database), as_vlan(number_in(main.at(mib::juniper_vlan, index))));
    for (const auto& [index, tag] : main[mib::juniper_ex_vlan])
      if (index.size() == 1)
        add(index[0], as_vlan(number_in(tag)));
  }

  void add(std::optional<std::int64_t> database, vlan_id vlan) {
    if (!database)
      return;
    const auto [known, is_new] = vlans_.try_emplace(*database, vlan);
    if (!is_new && known->second != vlan)
      known->second.reset();
  }

  /// Nothing for a database that several VLANs share.
  std::map<std::int64_t, vlan_id> vlans_;
  std::set<std::uint32_t> listed_;
  bool numbered_by_vlan_ = false;
};

/// The end of the index, since some switches put a length before it. Only a station's address.
std::optional<std::string> mac_in(const object_id& index) {
  if (index.size() < mac_size)
    return std::nullopt;
  const auto octets = std::span{index}.last(mac_size);
  const auto largest = std::ranges::max(octets);
  if (largest == 0 || largest > 0xff || (octets[0] & 1U) != 0)
    return std::nullopt;
  return to_hex(std::string(octets.begin(), octets.end()), ":");
}

/// Not only "learned" counts: some switches call every row "other".
bool is_station(const datum& status) {
  enum : std::int64_t { invalid = 2, self = 4 };
  return number_in(status) != invalid && number_in(status) != self;
}

void add_rows(forwarding_table& into, const tables& context, const column& ports,
              const column& statuses, const auto& name_of_port, const auto& vlan_of_row) {
  for (const auto& [index, cell] : context[ports]) {
    const auto mac = mac_in(index);
    const auto port = number_in(cell).value_or(0);
    if (!mac || port == 0 || !is_station(context.at(statuses, index)))
      continue;
    if (auto name = name_of_port(port); !name.empty())
      into.macs.push_back({*mac, std::move(name), vlan_of_row(index)});
    else
      into.has_unnamed_ports = true;
  }
}

/// The tables overlap. A row without a VLAN stays only if no other has that MAC on that port.
void sort_and_merge(std::vector<learned_mac>& macs) {
  std::ranges::sort(macs, [](const learned_mac& left, const learned_mac& right) {
    if (left.port != right.port)
      return natural_less(left.port, right.port);
    return std::forward_as_tuple(left.mac, !left.vlan, left.vlan) <
           std::forward_as_tuple(right.mac, !right.vlan, right.vlan);
  });
  std::vector<learned_mac> merged;
  for (auto& row : macs) {
    const bool repeats = !merged.empty() && merged.back().mac == row.mac &&
                         merged.back().port == row.port &&
                         (!row.vlan || merged.back().vlan == row.vlan);
    if (!repeats)
      merged.push_back(std::move(row));
  }
  macs = std::move(merged);
}

}  // namespace

forwarding_table macs_in(const gathered& found, const port_names& names) {
  forwarding_table all;
  const databases known{found.main};
  const auto main_port = [&](std::int64_t port) { return names.of_bridge_port(found.main, port); };
  add_rows(all, found.main, mib::q_bridge_port, mib::q_bridge_status, main_port,
           [&](const object_id& index) {
             return index.size() > mac_size ? known.vlan_of(index[0]) : std::nullopt;
           });
  add_rows(all, found.main, mib::bridge_port, mib::bridge_status, main_port,
           [](const object_id&) { return vlan_id{}; });
  for (const auto& [vlan, context] : found.by_vlan)
    add_rows(
        all, context, mib::bridge_port, mib::bridge_status,
        [&](std::int64_t port) { return names.of_bridge_port(context, port); },
        [&](const object_id&) { return vlan_id{vlan}; });
  sort_and_merge(all.macs);
  return all;
}

}  // namespace muster::snmp
