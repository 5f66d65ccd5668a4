// The xname grammar as one table: each type is its parent's name, a letter and a number.
#include "messages/xname.hpp"

#include <algorithm>

namespace muster {
namespace {

using enum xname_type;

constexpr std::uint32_t any = 999'999'999;
constexpr std::size_t max_digits = 9;
constexpr std::size_t max_xname_length = 128;
constexpr std::size_t type_count = names_of(xname_type{}).size();

struct rule {
  xname_type type;
  xname_type parent;
  char letter;
  std::uint32_t lowest;
  std::uint32_t highest;
  std::string_view sls_type;
};

constexpr std::array<rule, type_count> rules{{
    {xname_type::system, xname_type::system, 's', 0, 0, ""},
    {cdu, xname_type::system, 'd', 0, any, "comptype_cdu"},
    {cdu_mgmt_switch, cdu, 'w', 0, any, "comptype_cdu_mgmt_switch"},
    {cabinet, xname_type::system, 'x', 0, 9999, "comptype_cabinet"},
    {cabinet_bmc, cabinet, 'b', 0, 0, ""},
    {cabinet_cdu, cabinet, 'd', 0, 1, "comptype_cab_cdu"},
    {cec, cabinet, 'e', 0, 1, "comptype_cec"},
    {cabinet_pdu_controller, cabinet, 'm', 0, 3, "comptype_cab_pdu_controller"},
    {cabinet_pdu_nic, cabinet_pdu_controller, 'i', 0, 3, "comptype_cab_pdu_nic"},
    {cabinet_pdu, cabinet_pdu_controller, 'p', 0, 7, "comptype_cab_pdu"},
    {cabinet_pdu_outlet, cabinet_pdu, 'j', 1, any, "comptype_cab_pdu_outlet"},
    {cabinet_pdu_power_connector, cabinet_pdu, 'v', 1, any, "comptype_cab_pdu_pwr_connector"},
    {chassis, cabinet, 'c', 0, 7, "comptype_chassis"},
    {chassis_bmc, chassis, 'b', 0, 0, "comptype_chassis_bmc"},
    {chassis_bmc_nic, chassis_bmc, 'i', 0, 3, ""},
    {cmm_fpga, chassis, 'f', 0, 0, "comptype_cmm_fpga"},
    {cmm_rectifier, chassis, 't', 0, 9, "comptype_cmm_rectifier"},
    {mgmt_switch, chassis, 'w', 1, any, "comptype_mgmt_switch"},
    {mgmt_switch_connector, mgmt_switch, 'j', 1, any, "comptype_mgmt_switch_connector"},
    {mgmt_hl_switch_enclosure, chassis, 'h', 1, any, ""},
    {mgmt_hl_switch, mgmt_hl_switch_enclosure, 's', 1, 9, "comptype_hl_switch"},
    {compute_module, chassis, 's', 0, any, "comptype_compmod"},
    {node_power_connector, compute_module, 'v', 1, 2, "comptype_compmod_power_connector"},
    {node_enclosure, compute_module, 'e', 0, any, "comptype_node_enclosure"},
    {node_enclosure_power_supply, node_enclosure, 't', 0, any, ""},
    {node_bmc, compute_module, 'b', 0, any, "comptype_ncard"},
    {node_bmc_nic, node_bmc, 'i', 0, 3, "comptype_bmc_nic"},
    {node_fpga, node_bmc, 'f', 0, 0, "comptype_node_fpga"},
    {node, node_bmc, 'n', 0, any, "comptype_node"},
    {virtual_node, node, 'v', 0, any, "comptype_virtual_node"},
    {processor, node, 'p', 0, any, "comptype_node_processor"},
    {memory, node, 'd', 0, any, "comptype_dimm"},
    {node_accel, node, 'a', 0, any, "comptype_node_accel"},
    {node_accel_riser, node, 'r', 0, 7, ""},
    {node_nic, node, 'i', 0, any, "comptype_node_nic"},
    {node_hsn_nic, node, 'h', 0, any, "comptype_node_hsn_nic"},
    {storage_group, node, 'g', 0, any, ""},
    {drive, storage_group, 'k', 0, any, ""},
    {router_module, chassis, 'r', 0, any, "comptype_rtrmod"},
    {router_bmc, router_module, 'b', 0, any, "comptype_rtr_bmc"},
    {router_bmc_nic, router_bmc, 'i', 0, 3, "comptype_rtr_bmc_nic"},
    {router_fpga, router_module, 'f', 0, 1, "comptype_rtr_fpga"},
    {router_tor, router_module, 't', 0, any, ""},
    {router_tor_fpga, router_tor, 'f', 0, 1, "comptype_rtr_tor_fpga"},
    {router_power_connector, router_module, 'v', 1, 2, ""},
    {hsn_board, router_module, 'e', 0, any, "comptype_hsn_board"},
    {hsn_asic, router_module, 'a', 0, 3, "comptype_hsn_asic"},
    {hsn_link, hsn_asic, 'l', 0, any, "comptype_hsn_link"},
    {hsn_connector, router_module, 'j', 1, any, "comptype_hsn_connector"},
    {hsn_connector_port, hsn_connector, 'p', 0, 2, "comptype_hsn_connector_port"},
}};

constexpr std::size_t index_of(xname_type type) {
  return static_cast<std::size_t>(type);
}

static_assert(std::ranges::is_sorted(rules, {}, &rule::type));

/// By parent and letter. No type is the child `system`, so that stands for none.
constexpr auto children = [] {
  std::array<std::array<xname_type, 26>, type_count> table{};
  for (const auto& entry : rules)
    table[index_of(entry.parent)][entry.letter - 'a'] = entry.type;
  table[index_of(compute_module)]['j' - 'a'] = node_power_connector;  // Its older spelling.
  return table;
}();

const rule* child_of(xname_type parent, char letter) {
  if (letter < 'a' || letter > 'z')
    return nullptr;
  const auto child = children[index_of(parent)][letter - 'a'];
  return child == xname_type::system ? nullptr : &rules[index_of(child)];
}

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

std::string_view take_digits(std::string_view& text) {
  std::size_t end = 0;
  while (end < text.size() && is_digit(text[end]))
    ++end;
  const auto digits = text.substr(0, end);
  text.remove_prefix(end);
  return digits;
}

bool allows(const rule& entry, std::string_view digits) {
  if (digits.empty() || digits.size() > max_digits || (digits.size() > 1 && digits[0] == '0'))
    return false;
  std::uint32_t number = 0;
  for (const char digit : digits)
    number = number * 10 + static_cast<std::uint32_t>(digit - '0');
  return number >= entry.lowest && number <= entry.highest;
}

}  // namespace

result<std::string> normalize_xname(std::string_view text) {
  if (type_of(text))
    return std::string{text};
  const auto refuse = [&](const std::string& cause) {
    return fail("'{}' is not an xname: {}", printable(text.substr(0, max_xname_length)), cause);
  };
  if (text.size() > max_xname_length)
    return refuse("it is too long");
  const auto lowered = to_lower(trim(text));
  if (lowered.starts_with("s0") && lowered.find_first_not_of('0', 1) == std::string::npos)
    return "s0";
  if (!lowered.starts_with('x') && !lowered.starts_with('d'))
    return refuse("one starts with its cabinet, as in x1000c0s0b0n0");
  std::string normal;
  auto type = xname_type::system;
  for (std::string_view rest = lowered; !rest.empty();) {
    const auto letter = rest.substr(0, 1);
    const auto* entry = child_of(type, letter[0]);
    if (entry == nullptr)
      return refuse(
          fmt::format("'{}' cannot follow the {} {}", printable(letter), name_of(type), normal));
    rest.remove_prefix(1);
    auto digits = take_digits(rest);
    while (digits.size() > 1 && digits[0] == '0')
      digits.remove_prefix(1);
    if (digits.empty())
      return refuse(fmt::format("a number must follow '{}'", letter));
    type = entry->type;
    if (!allows(*entry, digits))
      return refuse(fmt::format("{} numbers run from {} to {}", name_of(type), entry->lowest,
                                entry->highest));
    normal.append(letter).append(digits);
  }
  return normal;
}

std::optional<xname_type> type_of(std::string_view xname) {
  if (xname.empty())
    return std::nullopt;
  auto type = xname_type::system;
  if (xname == "s0")
    return type;
  while (!xname.empty()) {
    const auto* entry = child_of(type, xname[0]);
    xname.remove_prefix(1);
    if (entry == nullptr || !allows(*entry, take_digits(xname)))
      return std::nullopt;
    type = entry->type;
  }
  return type;
}

std::string_view parent_of(std::string_view xname) {
  const auto letter = xname.find_last_not_of("0123456789");
  if (letter == std::string_view::npos || xname == "s0")
    return {};
  return letter == 0 ? "s0" : xname.substr(0, letter);
}

bool is_within(std::string_view xname, std::string_view ancestor) {
  if (ancestor == "s0")
    return true;
  return !ancestor.empty() && xname.starts_with(ancestor) &&
         (xname.size() == ancestor.size() || !is_digit(xname[ancestor.size()]));
}

std::string_view cabinet_of(std::string_view xname) {
  if (!xname.starts_with('x'))
    return {};
  auto rest = xname.substr(1);
  const auto digits = take_digits(rest);
  return digits.empty() ? std::string_view{} : xname.substr(0, digits.size() + 1);
}

std::uint32_t ordinal_of(std::string_view xname) {
  const auto digits = xname.substr(xname.find_last_not_of("0123456789") + 1);
  return static_cast<std::uint32_t>(parse_unsigned(digits).value_or(0));
}

bool is_controller(xname_type type) {
  return type == node_bmc || type == chassis_bmc || type == router_bmc ||
         type == cabinet_pdu_controller;
}

bool is_switch(xname_type type) {
  return type == mgmt_switch || type == mgmt_hl_switch || type == cdu_mgmt_switch;
}

std::string_view sls_type_of(xname_type type) {
  return rules[index_of(type)].sls_type;
}

bool is_cname(std::string_view text) {
  const auto take = [&](char letter, std::uint64_t highest) {
    if (!text.starts_with(letter))
      return false;
    auto rest = text.substr(1);
    const auto number = parse_unsigned(take_digits(rest));
    if (!number || *number > highest)
      return false;
    text = rest;
    return true;
  };
  if (!take('c', any) || !take('-', any))
    return false;
  if (take('c', 2) && take('s', 15) && !take('n', 3) && (take('a', 0) || take('g', 1)))
    take('l', 77);
  return text.empty();
}

}  // namespace muster
