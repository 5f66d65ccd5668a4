#include "actors/fabric/rules/memory.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "messages/fabric/checks.hpp"

namespace muster::fabric {
namespace {

const port* port_in(const subnet& net, guid id, std::uint8_t number) {
  const auto* owner = net.find(id);
  return owner == nullptr ? nullptr : owner->port_at(number);
}

/// When most of a fabric goes at once, it is more likely our own switch that is cut off.
void doubt_mass_loss(const subnet& known, subnet& scan) {
  std::size_t before = 0;
  std::size_t gone = 0;
  bool has_lost_a_switch = false;
  for (const auto& one : known.devices) {
    const bool is_gone = !one.absent && scan.find(one.id) == nullptr;
    before += one.absent ? 0 : 1;
    gone += is_gone ? 1 : 0;
    has_lost_a_switch |= is_gone && one.is_switch();
  }
  if (has_lost_a_switch && 2 * gone > before && !scan.head.is_partial())
    scan.head.dead_spots.push_back(
        {.detail = fmt::format("{} of {} devices are out of sight", gone, before)});
}

/// Both ends of a link come to the same conclusion.
void recall_link(const subnet& scan, guid owner, const port& was, port& is) {
  const auto* near = port_in(scan, owner, was.number);
  const auto* far = port_in(scan, was.peer, was.peer_port);
  if (near != nullptr && near->peer != 0) {
    if (near->peer == was.peer && near->peer_port == was.peer_port)
      is.expected = most_of(is.expected, was.expected);
  } else if (far != nullptr && far->peer != 0) {
    is = {is.number, is.id, is.lid, is.lmc, port_state::down};
  } else {
    const auto is_down = [](const port* end) {
      return end != nullptr && end->state == port_state::down;
    };
    is = was;
    is.missing |= !scan.head.is_partial() || is_down(near) || is_down(far);
    is.state = is.missing ? port_state::down : was.state;
  }
}

void drop_loose_devices(subnet& net) {
  std::erase_if(net.devices, [](const device& one) {
    return one.absent && std::ranges::all_of(one.ports, [](auto& own) { return own.peer == 0; });
  });
}

}  // namespace

subnet merge_scan(const subnet& known, subnet scan) {
  doubt_mass_loss(known, scan);
  auto net = scan;
  net.name = known.name;
  net.head.last_master = known.head.last_master;
  net.head.failed_master = known.head.failed_master;
  net.head.failed_over = known.head.failed_over;
  for (auto& one : net.devices)
    for (auto& own : one.ports)
      own.expected = own.peer == 0 ? rate{} : most_of(own.expected, own.active);
  for (const auto& one : known.devices)
    if (scan.find(one.id) == nullptr) {
      net.devices.push_back(one);
      net.devices.back().absent |= !scan.head.is_partial();
      net.devices.back().routes.clear();
    }
  net.sort();
  for (const auto& one : known.devices)
    for (const auto& was : one.ports)
      if (was.peer != 0)
        recall_link(scan, one.id, was, net.find(one.id)->port_for(was.number));
  if (scan.head.is_partial() && known.head.managers && net.head.managers) {
    const auto is_master = [](const manager& one) { return one.state == manager_state::master; };
    const bool sees_master = std::ranges::any_of(*net.head.managers, is_master);
    for (const auto& one : *known.head.managers)
      if (scan.find(one.device_id) == nullptr && !(sees_master && is_master(one)))
        net.head.managers->push_back(one);
  }
  drop_loose_devices(net);
  return net;
}

void follow_master(subnet& net, const std::vector<std::string>& allowed, timestamp now,
                   std::chrono::microseconds window) {
  auto& head = net.head;
  const auto managers = head.managers.value_or(std::vector<manager>{});
  const auto answers = [&](const manager& one) {
    return std::ranges::count(managers, one.port_id, &manager::port_id) > 0;
  };
  if (std::ranges::count(managers, manager_state::master, &manager::state) == 1) {
    if (head.last_master && !answers(*head.last_master) &&
        is_allowed(graph{net}, *head.last_master, allowed)) {
      head.failed_master = head.last_master;
      head.failed_over = now;
    }
    head.last_master = *std::ranges::find(managers, manager_state::master, &manager::state);
  }
  if (head.failed_master && (answers(*head.failed_master) || now - *head.failed_over > window)) {
    head.failed_master.reset();
    head.failed_over.reset();
  }
}

void forget_missing(subnet& net) {
  for (auto& one : net.devices)
    for (auto& own : one.ports)
      if (own.missing)
        own = {own.number, own.id, own.lid, own.lmc, port_state::down};
  drop_loose_devices(net);
}

std::optional<finding> widespread_fault(const subnet& net, const findings& found) {
  constexpr std::size_t few_nodes = 8;
  std::set<std::string_view> nodes;
  std::set<std::string_view> sick;
  for (const auto& one : net.devices)
    if (!one.node.empty())
      nodes.insert(one.node);
  // A planned cable also names a node of which no adapter is known.
  for (const auto& one : found)
    if (one.kind == problem::missing)
      nodes.insert(one.nodes.begin(), one.nodes.end());
  for (const auto& one : found)
    for (const auto& node : one.nodes)
      if (spoils_link(one.kind) && nodes.contains(node))
        sick.insert(node);
  if (sick.size() <= std::max(few_nodes, nodes.size() / 2))
    return std::nullopt;
  return finding{problem::widespread,
                 net.name,
                 "more than half of the nodes have a bad link, so no further one is held",
                 {},
                 net.name};
}

void settling::filter(findings& found, const findings& open, instant now) {
  std::set<std::string> known;
  for (const auto& one : open)
    known.insert(one.key());
  const auto earlier = std::exchange(first_seen_, {});
  std::erase_if(found, [&](const finding& one) {
    if ((one.kind != problem::stuck_in_init && one.kind != problem::unreachable &&
         one.kind != problem::no_lid && one.kind != problem::partition) ||
        known.contains(one.key()))
      return false;
    const auto seen = earlier.find(one.key());
    if (seen != earlier.end() && now - seen->second >= delay_)
      return false;
    first_seen_.emplace(one.key(), seen == earlier.end() ? now : seen->second);
    return true;
  });
}

}  // namespace muster::fabric
