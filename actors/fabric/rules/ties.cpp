#include "actors/fabric/rules/ties.hpp"

#include "messages/host_adapters.hpp"
#include "messages/inventory.hpp"
#include "storage/plan_index.hpp"

namespace muster::fabric {
namespace {

/// A controller may list an InfiniBand port by a MAC, which is its GUID without two bytes in the
/// middle.
std::vector<guid> guids_from_mac(std::string_view text) {
  const auto mac = static_cast<std::uint64_t>(parse_guid(text).value_or(0));
  std::vector<guid> all;
  for (const std::uint64_t middle : {0x0300, 0xffff, 0xfffe})
    if (mac != 0)
      all.push_back(static_cast<guid>((mac >> 24U) << 40U | middle << 24U | (mac & 0xffffffU)));
  return all;
}

}  // namespace

const location* node_named(const storage::plan_index& plan, const std::string& host) {
  const auto* place = host.empty() || parse_unsigned(host) ? nullptr : plan.find(host);
  return place != nullptr && storage::is_node(*place) ? place : nullptr;
}

guid_owners::guid_owners(const storage::snapshot& view) {
  const auto plan = view.plan();
  const auto is_node = [&](std::string_view xname) {
    return plan->at(xname) != nullptr && storage::is_node(*plan->at(xname));
  };
  view.each<inventory>([&](std::string_view node, const inventory& held) {
    for (const auto& one : held.parts) {
      if (one.kind != part_kind::nic || !is_node(node))
        continue;
      for (const auto& text : one.details["guids"].items())
        add(parse_guid(text.text()).value_or(0), node, "inventory");
      for (const auto& text : one.details["macs"].items())
        for (const auto id : guids_from_mac(text.text()))
          add(id, node, "inventory");
    }
  });
  view.each<host_adapters>([&](std::string_view node, const host_adapters& seen) {
    for (const auto& one : seen.ports)
      for (const auto* text : {&one.address, &one.node_guid})
        if (one.kind == "InfiniBand" && is_node(node))
          add(parse_guid(*text).value_or(0), node, "agent");
  });
}

void guid_owners::add(guid id, std::string_view node, std::string_view source) {
  if (id == 0)
    return;
  auto& known = owners_.try_emplace(id, std::string{node}, source).first->second;
  // An agent speaks only for its own node, so it cannot take what a controller has shown elsewhere.
  if (known.node != node && known.source == source)
    known.node.clear();
}

void guid_owners::tie(subnet& net, const storage::plan_index& plan) const {
  for (auto& one : net.devices) {
    if (!one.is_host())
      continue;
    auto found = owners_.find(one.id);
    for (const auto& own : one.ports)
      found = found == owners_.end() ? owners_.find(own.id) : found;
    const auto* place = found == owners_.end() ? nullptr : plan.at(found->second.node);
    if (place != nullptr)
      one.tied_by = found->second.source;
    else
      place = node_named(plan, one.host);
    if (place != nullptr && storage::is_node(*place)) {
      one.node = place->xname;
      one.host = plan.label_of(place->xname);
    }
  }
}

}  // namespace muster::fabric
