// Xnames: the names of places, such as x1000c0s3b0n1. Every function but `normalize_xname` takes
// the normal form, which is in lower case and has no leading zeros.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "messages/error.hpp"
#include "messages/names_of.hpp"

namespace muster {

// clang-format off
enum class xname_type {
  system, cdu, cdu_mgmt_switch, cabinet, cabinet_bmc, cabinet_cdu, cec,
  cabinet_pdu_controller, cabinet_pdu_nic, cabinet_pdu, cabinet_pdu_outlet,
  cabinet_pdu_power_connector,
  chassis, chassis_bmc, chassis_bmc_nic, cmm_fpga, cmm_rectifier,
  mgmt_switch, mgmt_switch_connector, mgmt_hl_switch_enclosure, mgmt_hl_switch,
  compute_module, node_power_connector, node_enclosure, node_enclosure_power_supply,
  node_bmc, node_bmc_nic, node_fpga, node, virtual_node, processor, memory, node_accel,
  node_accel_riser, node_nic, node_hsn_nic, storage_group, drive,
  router_module, router_bmc, router_bmc_nic, router_fpga, router_tor, router_tor_fpga,
  router_power_connector, hsn_board, hsn_asic, hsn_link, hsn_connector, hsn_connector_port
};

constexpr auto names_of(xname_type) {
  return name_list(
      "System", "CDU", "CDUMgmtSwitch", "Cabinet", "CabinetBMC", "CabinetCDU", "CEC",
      "CabinetPDUController", "CabinetPDUNic", "CabinetPDU", "CabinetPDUOutlet",
      "CabinetPDUPowerConnector",
      "Chassis", "ChassisBMC", "ChassisBMCNic", "CMMFpga", "CMMRectifier",
      "MgmtSwitch", "MgmtSwitchConnector", "MgmtHLSwitchEnclosure", "MgmtHLSwitch",
      "ComputeModule", "NodePowerConnector", "NodeEnclosure", "NodeEnclosurePowerSupply",
      "NodeBMC", "NodeBMCNic", "NodeFpga", "Node", "VirtualNode", "Processor", "Memory", "NodeAccel",
      "NodeAccelRiser", "NodeNic", "NodeHsnNic", "StorageGroup", "Drive",
      "RouterModule", "RouterBMC", "RouterBMCNic", "RouterFpga", "RouterTOR", "RouterTORFpga",
      "RouterPowerConnector", "HSNBoard", "HSNAsic", "HSNLink", "HSNConnector", "HSNConnectorPort");
}
// clang-format on

/// Takes any case, leading zeros and surrounding blanks.
result<std::string> normalize_xname(std::string_view text);

/// Nothing for text that is not an xname in normal form. Allocates nothing.
std::optional<xname_type> type_of(std::string_view xname);

/// s0 for a cabinet or a CDU, and empty for s0.
std::string_view parent_of(std::string_view xname);

/// A place is within itself, and everything is within s0.
bool is_within(std::string_view xname, std::string_view ancestor);

/// Empty for a place that is in no cabinet.
std::string_view cabinet_of(std::string_view xname);

/// The number after the last letter: 3 for x1000c0s3.
std::uint32_t ordinal_of(std::string_view xname);

bool is_controller(xname_type type);
/// A switch of the management network.
bool is_switch(xname_type type);

/// The Type of an SLS hardware entry, such as comptype_node. Empty where SLS has none.
std::string_view sls_type_of(xname_type type);

/// Whether this is a name from Cray's XT, XE and XC machines, such as c0-0c1s2n3.
bool is_cname(std::string_view text);

}  // namespace muster
