// The columns that we read from a switch, and what their walks have gathered. Looking never fails:
// a cell that is missing or of another type reads as empty.
#pragma once

#include <string_view>

#include "runtime/snmp/walk.hpp"

namespace muster::snmp {

struct column {
  /// As in the MIB.
  std::string_view name;
  std::string_view id;
};

namespace mib {

inline constexpr column system_type{"sysObjectID", "1.3.6.1.2.1.1.2"};
inline constexpr column system_name{"sysName", "1.3.6.1.2.1.1.5"};

// By interface.
inline constexpr column if_name{"ifName", "1.3.6.1.2.1.31.1.1.1.1"};
inline constexpr column if_alias{"ifAlias", "1.3.6.1.2.1.31.1.1.1.18"};
inline constexpr column if_description{"ifDescr", "1.3.6.1.2.1.2.2.1.2"};
inline constexpr column if_mtu{"ifMtu", "1.3.6.1.2.1.2.2.1.4"};
inline constexpr column if_wanted_status{"ifAdminStatus", "1.3.6.1.2.1.2.2.1.7"};
inline constexpr column if_status{"ifOperStatus", "1.3.6.1.2.1.2.2.1.8"};

// By bridge port.
inline constexpr column port_interface{"dot1dBasePortIfIndex", "1.3.6.1.2.1.17.1.4.1.2"};
// By MAC.
inline constexpr column bridge_port{"dot1dTpFdbPort", "1.3.6.1.2.1.17.4.3.1.2"};
inline constexpr column bridge_status{"dot1dTpFdbStatus", "1.3.6.1.2.1.17.4.3.1.3"};
// By forwarding database and MAC.
inline constexpr column q_bridge_port{"dot1qTpFdbPort", "1.3.6.1.2.1.17.7.1.2.2.1.2"};
inline constexpr column q_bridge_status{"dot1qTpFdbStatus", "1.3.6.1.2.1.17.7.1.2.2.1.3"};
// By time mark and VLAN.
inline constexpr column vlan_database{"dot1qVlanFdbId", "1.3.6.1.2.1.17.7.1.4.2.1.3"};

// By domain and VLAN.
inline constexpr column cisco_vlan_state{"vtpVlanState", "1.3.6.1.4.1.9.9.46.1.3.1.1.2"};
// By Junos's own number for a VLAN, which older EX switches also give to its database.
inline constexpr column juniper_vlan{"jnxL2aldVlanTag", "1.3.6.1.4.1.2636.3.48.1.3.1.1.3"};
inline constexpr column juniper_database{"jnxL2aldVlanFdbId", "1.3.6.1.4.1.2636.3.48.1.3.1.1.5"};
inline constexpr column juniper_ex_vlan{"jnxExVlanTag", "1.3.6.1.4.1.2636.3.40.1.5.1.5.1.5"};

// By time mark, LLDP port and a serial number.
inline constexpr column peer_chassis_kind{"lldpRemChassisIdSubtype", "1.0.8802.1.1.2.1.4.1.1.4"};
inline constexpr column peer_chassis{"lldpRemChassisId", "1.0.8802.1.1.2.1.4.1.1.5"};
inline constexpr column peer_port_kind{"lldpRemPortIdSubtype", "1.0.8802.1.1.2.1.4.1.1.6"};
inline constexpr column peer_port{"lldpRemPortId", "1.0.8802.1.1.2.1.4.1.1.7"};
inline constexpr column peer_port_description{"lldpRemPortDesc", "1.0.8802.1.1.2.1.4.1.1.8"};
inline constexpr column peer_name{"lldpRemSysName", "1.0.8802.1.1.2.1.4.1.1.9"};
// By LLDP port.
inline constexpr column lldp_port{"lldpLocPortId", "1.0.8802.1.1.2.1.3.7.1.3"};
inline constexpr column lldp_port_description{"lldpLocPortDesc", "1.0.8802.1.1.2.1.3.7.1.4"};

}  // namespace mib

/// Takes our own dotted numbers, never outside input.
object_id parse_id(std::string_view dotted);

inline bool is_vlan(std::int64_t number) {
  return number >= 1 && number <= 4094;
}

std::optional<std::int64_t> number_in(const datum& cell);
/// Without the blanks and NULs with which some switches pad it.
std::string text_in(const datum& cell);

/// The columns of one context.
class tables {
 public:
  void put(const column& which, rows found, bool is_whole);

  const rows& operator[](const column& which) const;
  const datum& at(const column& which, const object_id& index) const;
  /// It was walked to its end, so a row that it lacks is not there.
  bool is_whole(const column& which) const;
  bool is_from_juniper() const;

 private:
  struct walked {
    rows found;
    bool is_whole = false;
  };
  std::map<std::string_view, walked> columns_;
};

struct gathered {
  tables main;
  /// From Cisco's contexts.
  std::map<std::uint16_t, tables> by_vlan;
};

}  // namespace muster::snmp
