// Places on a path through the switches at which a frame that fitted so far would be dropped.
#include <algorithm>

#include "messages/plan_rules.hpp"
#include "messages/xname.hpp"
#include "storage/queries/cable_survey.hpp"

namespace muster::storage {
namespace {

/// Makers count up to this many bytes of headers into a port's MTU, or leave them out.
constexpr std::uint32_t header_bytes = 36;

bool is_smaller(const surveyed_port& port, std::uint32_t mtu) {
  return *port.seen.mtu + header_bytes < mtu;
}

bool carries(const surveyed_port& port) {
  return port.seen.mtu > 0U && port.seen.link == link_state::up;
}

std::string peer_of(const cable_survey& survey, const surveyed_port& port) {
  if (const auto* neighbour = switch_called(*survey.plan, port.seen.neighbour))
    return neighbour->xname;
  return port.planned != nullptr && is_switch(*type_of(port.planned->device)) ? port.planned->device
                                                                              : "";
}

/// By LLDP's name for it, or else the only port there that leads back.
const surveyed_port* other_end(const cable_survey& survey, const surveyed_port& port) {
  const auto peer = survey.ports.find(peer_of(survey, port));
  if (peer == survey.ports.end())
    return nullptr;
  std::vector<const surveyed_port*> back;
  for (const auto& other : peer->second) {
    if (equal_ignoring_case(other.seen.name, port.seen.neighbour_port))
      return &other;
    if (peer_of(survey, other) == port.switch_xname)
      back.push_back(&other);
  }
  return back.size() == 1 ? back[0] : nullptr;
}

/// The network with an MTU that holds the device's planned address.
const network* network_of(const plan_index& plan, const std::string& device) {
  const auto ip = endpoint_of(address_of(*plan.at(device))).value_or(endpoint{}).host;
  const auto& networks = plan.content().networks;
  const auto found = std::ranges::find_if(networks, [&](const network& net) {
    return net.mtu && std::ranges::any_of(net.ranges, [&](auto& text) {
             const auto range = ip_range::parse(text);
             return range && range->contains(ip);
           });
  });
  return found == networks.end() ? nullptr : &*found;
}

/// The most that a switch has to pass on, and who wants that.
struct demand {
  std::uint32_t mtu = 0;
  std::string by;
};

demand check_edges(const cable_survey& survey, const std::vector<surveyed_port>& ports,
                   std::vector<finding>& found) {
  demand most;
  for (const auto& port : ports) {
    if (!carries(port) || port.seen.uplink || port.planned == nullptr)
      continue;
    const auto* net = network_of(*survey.plan, port.planned->device);
    const demand wanted =
        net != nullptr ? demand{*net->mtu, fmt::format("the network {} has {}",
                                                       printable(net->name), *net->mtu)}
                       : demand{*port.seen.mtu,
                                fmt::format("{} has {}", survey.describe(port), *port.seen.mtu)};
    if (is_smaller(port, wanted.mtu))
      found.push_back({"mtu", port.planned->device, &port,
                       fmt::format("{} has the MTU {}, and {}", survey.describe(port),
                                   *port.seen.mtu, wanted.by)});
    if (wanted.mtu > most.mtu)
      most = wanted;
  }
  return most;
}

}  // namespace

void check_mtus(const cable_survey& survey, std::vector<finding>& found) {
  std::map<std::string, demand> demands;
  for (const auto& [xname, ports] : survey.ports)
    demands[xname] = check_edges(survey, ports, found);
  for (const auto& [xname, ports] : survey.ports) {
    for (const auto& port : ports) {
      if (!carries(port) || !port.seen.uplink)
        continue;
      auto wanted = demands[xname];
      const auto* other = other_end(survey, port);
      if (other != nullptr && carries(*other) && is_smaller(port, *other->seen.mtu))
        wanted = {*other->seen.mtu, fmt::format("{} at its other end has {}",
                                                survey.describe(*other), *other->seen.mtu)};
      if (is_smaller(port, wanted.mtu))
        found.push_back({"mtu", xname, &port,
                         fmt::format("the uplink {} has the MTU {}, and {}", survey.describe(port),
                                     *port.seen.mtu, wanted.by)});
    }
  }
}

}  // namespace muster::storage
