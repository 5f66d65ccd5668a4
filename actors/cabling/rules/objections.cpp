#include "actors/cabling/rules/objections.hpp"

#include <algorithm>

#include "messages/address.hpp"
#include "messages/part_rules.hpp"

namespace muster::cabling {
namespace {

/// Anybody may name a controller's MAC, and would then be known as its node.
bool is_same_node(const occupant& here, const claim& asked) {
  return !asked.report || here.nodes.size() != 1 || here.serials.empty() ||
         here.node_macs.contains(asked.mac) ||
         here.serials.contains(to_lower(own_serial(asked.report->found, "")));
}

/// This controller has had the location since the old one fell silent, and no login has worked yet.
bool is_newcomer(storage::transaction& change, const occupant& here, const port_match& where) {
  if (!here.placed || here.placed->mac != where.controller_mac)
    return false;
  const auto lease = change.get<arrival_record>(where.controller_mac);
  return here.placed->first_login ||
         (lease && lease->is_new && lease->step == arrival_step::confirming);
}

bool has_gone_silent(const occupant& here, const port_match& where) {
  switch (here.record.status) {
    case reach::reachable:
    case reach::faulty:
      return false;
    case reach::refused:
      // IPMI has no key by which to tell a new controller at the old address.
      return is_ipmi(here.record.origin) && !here.controller_macs.empty() &&
             !here.controller_macs.contains(where.controller_mac) &&
             std::ranges::none_of(where.macs,
                                  [&](auto& mac) { return here.controller_macs.contains(mac); });
    case reach::untrusted:
      // The old controller may only have a new key.
      return !here.controller_macs.contains(where.controller_mac);
    default:
      return true;
  }
}

std::string stranger_on_port(const occupant& here, const machine_report& report,
                             const port_match& where) {
  for (const auto& mac : where.macs)
    if (mac != report.mac && !here.controller_macs.contains(mac) && !here.node_macs.contains(mac) &&
        std::ranges::count(report.controller_ports, mac, &lan_port::mac) == 0 &&
        std::ranges::count(report.found.interfaces, mac, &network_interface::mac) == 0)
      return mac;
  return "";
}

}  // namespace

bool is_own(const occupant& here, const claim& asked, const port_match& where) {
  return here.controller_macs.contains(where.controller_mac) ||
         (!asked.report && here.record.status == reach::reachable &&
          endpoint_of(here.record.origin).value_or(endpoint{}).host == asked.ip);
}

std::string objection_to(storage::transaction& change, const claim& asked, const findings& found,
                         const occupant& here) {
  const auto& where = *found.where;
  const bool is_one_machine = asked.report && here.nodes.size() < 2;
  auto others = found.rivals;
  if (is_one_machine)
    std::ranges::copy(found.siblings, std::back_inserter(others));
  if (!others.empty())
    return fmt::format("{} {} this location too", join(others, " and "),
                       others.size() == 1 ? "claims" : "claim");
  if (const auto other = where_placed(change, where.controller_mac);
      !other.empty() && other != where.controller)
    if (const occupant there{change, other}; there.record.status == reach::reachable)
      return fmt::format("its controller answers as that of {}; see `muster plan verify`",
                         there.label());
  if (here.record.status == reach::reachable && is_own(here, asked, where))
    return is_same_node(here, asked)
               ? ""
               : "its controller is known here, with a node of another serial";
  if (!here.is_empty && !has_gone_silent(here, where) && !is_newcomer(change, here, where))
    return "the controller that is recorded there still answers";
  const auto stranger = is_one_machine ? stranger_on_port(here, *asked.report, where) : "";
  return stranger.empty() ? "" : stranger + " is on that port too";
}

}  // namespace muster::cabling
