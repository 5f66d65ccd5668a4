// From a switch's tables to ports, MACs and neighbours. A row that makes no sense is left out, and
// spoils no other.
#pragma once

#include "messages/switch_reading.hpp"
#include "runtime/snmp/tables.hpp"

namespace muster::snmp {

std::vector<switch_port> ports_in(const tables& main);

/// The name of the port that takes the cable, by each of the ways in which tables refer to it.
/// Empty if it is not known.
class port_names {
 public:
  port_names(const tables& main, const std::vector<switch_port>& ports);

  std::string of_interface(std::optional<std::int64_t> index) const;
  std::string of_bridge_port(const tables& context, std::int64_t port) const;
  /// Takes the short name or the long one.
  std::string of_label(const std::string& label) const;

 private:
  std::map<std::int64_t, std::string> by_interface_;
  std::map<std::string, std::string> by_label_;
};

struct forwarding_table {
  std::vector<learned_mac> macs;
  bool has_unnamed_ports = false;
};

forwarding_table macs_in(const gathered& found, const port_names& names);

std::vector<switch_neighbour> neighbours_in(const tables& main, const port_names& names);

/// Two digits a byte.
std::string to_hex(std::string_view bytes, std::string_view separator);

}  // namespace muster::snmp
