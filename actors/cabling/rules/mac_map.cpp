#include "actors/cabling/rules/mac_map.hpp"

#include <algorithm>

#include "messages/nodeset.hpp"

namespace muster::cabling {
namespace {

std::string describe(const switch_read& from, const edge_port& port) {
  return fmt::format("{} port {}", from.news.label, printable(port.name));
}

void each_mac(const switch_read& read, const auto& visit) {
  for (const auto& port : read.news.ports)
    for (const auto* macs : {&port.present, &port.aged})
      for (const auto& mac : *macs)
        visit(mac, port, macs == &port.present);
}

}  // namespace

void mac_map::expect(const std::vector<std::string>& xnames) {
  std::erase_if(switches_, [&](const auto& known) {
    const bool leaves = std::ranges::count(xnames, known.first) == 0;
    if (leaves && known.second)
      forget(*known.second);
    return leaves;
  });
  for (const auto& xname : xnames)
    switches_.try_emplace(xname);
  summarise();
}

void mac_map::forget(const switch_read& read) {
  each_mac(read, [&](auto& mac, auto&, bool) {
    for (auto [at, end] = entries_.equal_range(mac); at != end;)
      at = at->second.from == &read ? entries_.erase(at) : std::next(at);
  });
}

std::set<std::string> mac_map::take(switch_read read) {
  std::set<std::string> touched;
  auto& known = switches_.at(read.xname);
  if (known) {
    forget(*known);
    each_mac(*known, [&](auto& mac, auto&, bool) { touched.insert(mac); });
  }
  each_mac(known.emplace(std::move(read)), [&](auto& mac, auto& port, bool is_present) {
    entries_.emplace(mac, entry{&*known, &port, is_present});
    touched.insert(mac);
  });
  summarise();
  return touched;
}

void mac_map::summarise() {
  oldest_ = instant::max();
  std::vector<std::string> unread;
  for (const auto& [xname, read] : switches_) {
    oldest_ = read && oldest_ ? std::optional{std::min(*oldest_, read->began)} : std::nullopt;
    if (read && !read->news.fault.empty())
      unread.push_back(read->news.label);
  }
  unread_ =
      unread.empty() ? "" : fmt::format("; {} cannot be read, see `muster switches`", fold(unread));
}

/// Where a MAC is present, if anywhere; else where it has aged out.
std::vector<mac_map::entry> mac_map::entries_of(const std::string& mac, instant since) const {
  std::vector<entry> found;
  for (auto [at, end] = entries_.equal_range(mac); at != end; ++at)
    if (at->second.from->began >= since)
      found.push_back(at->second);
  if (std::ranges::any_of(found, &entry::is_present))
    std::erase_if(found, [](const entry& one) { return !one.is_present; });
  std::ranges::sort(found, {},
                    [](const entry& one) { return std::tie(one.from->xname, one.port->name); });
  return found;
}

std::expected<port_match, std::string> mac_map::locate(
    const std::vector<std::string>& controller_macs, const std::string& host_mac,
    instant since) const {
  const bool all_read = oldest_ && *oldest_ >= since;
  std::optional<port_match> match;
  std::string unplanned;
  auto macs = controller_macs;
  if (all_read && !host_mac.empty() && !macs.empty())
    macs.push_back(host_mac);
  for (const auto& mac : macs) {
    if (match && mac == host_mac)
      break;
    for (const auto& [from, port, is_present] : entries_of(mac, since)) {
      const auto where = describe(*from, *port);
      if (port->controller.empty() && unplanned.empty())
        unplanned = fmt::format("{} is on {}, where the plan has {}", mac, where,
                                port->device.empty() ? "no cable" : port->device);
      if (port->controller.empty() || !(is_present || all_read))
        continue;
      if (match && match->controller != port->controller)
        return std::unexpected{fmt::format("it shows both on {} and on {}", match->port, where)};
      if (!match)
        match = {where, port->controller, mac == host_mac ? macs.front() : mac, port->present};
    }
  }
  if (match)
    return std::move(*match);
  if (switches_.empty())
    return std::unexpected{"the plan has no switch with an address"};
  if (!all_read)
    return std::unexpected{"the switches are being read"};
  return std::unexpected{
      (unplanned.empty() ? "no switch has " + join(controller_macs, " or ") + " on an edge port"
                         : unplanned) +
      unread_};
}

}  // namespace muster::cabling
