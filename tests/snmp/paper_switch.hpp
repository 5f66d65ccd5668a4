// A switch that is only a list of rows, served in the order in which a test adds them.
#pragma once

#include <functional>

#include "runtime/snmp/survey.hpp"

namespace muster::test {

class paper_switch {
 public:
  /// Rows that are added from now on are in this VLAN's context.
  void enter_vlan(std::uint16_t vlan) { context_ = vlan; }
  void add(const snmp::column& which, const std::string& index, snmp::datum content);
  /// A named interface, and the bridge port that leads to it.
  void add_port(int bridge_port, int interface, const std::string& name);

  snmp::reply answer(const snmp::request& asked) const;
  std::expected<switch_reading, failure> try_reading(snmp::survey_limits limits = {});
  switch_reading read(snmp::survey_limits limits = {}) { return try_reading(limits).value(); }

  /// May answer in the switch's place.
  std::function<std::optional<snmp::reply>(const snmp::request&)> fault;
  std::vector<snmp::request> requests;

 private:
  std::optional<std::uint16_t> context_;
  std::map<std::optional<std::uint16_t>, std::vector<snmp::binding>> rows_;
};

bool is_about(const snmp::request& asked, const snmp::column& which);
snmp::reply silence();

/// "LAST_OCTET PORT VLAN" for each MAC, joined by commas.
std::string macs_of(const switch_reading& reading);

}  // namespace muster::test
