#include "actors/cabling/rules/readings.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "messages/placement.hpp"
#include "messages/xname.hpp"
#include "storage/wiring.hpp"

namespace muster::cabling {
namespace {

using storage::transaction;
using mac_set = std::set<std::string>;

constexpr std::size_t max_ports = 4096;
constexpr std::size_t max_problems = 32;

const port_record* find_port(const std::vector<port_record>& ports, const std::string& name) {
  const auto found = std::ranges::find(ports, name, &port_record::name);
  return found == ports.end() ? nullptr : &*found;
}

/// Everything about the ports but their MACs and whether they are uplinks.
std::vector<port_record> ports_after(const std::vector<port_record>& before,
                                     const switch_reading& reading) {
  // A switch that is starting, or whose view is too narrow, answers and lists no port.
  auto ports = reading.partial || reading.ports.empty() ? before : std::vector<port_record>{};
  for (const auto& seen : reading.ports) {
    auto port = std::ranges::find(ports, seen.name, &port_record::name);
    if (port == ports.end() && ports.size() == max_ports)
      continue;
    if (port == ports.end())
      port = ports.insert(port, {.name = seen.name});
    port->link = seen.link == link_state::unknown ? port->link : seen.link;
    port->mtu = seen.mtu ? seen.mtu : port->mtu;
  }
  for (const auto& peer : reading.neighbours) {
    if (const auto port = std::ranges::find(ports, peer.port, &port_record::name);
        port != ports.end()) {
      // A partial reading may have the neighbour, and lack these columns.
      if (!reading.partial || !peer.system_name.empty())
        port->neighbour = peer.system_name;
      if (!reading.partial || !peer.remote_port.empty())
        port->neighbour_port = peer.remote_port;
    }
  }
  return ports;
}

bool is_down(const port_record& port) {
  return port.link == link_state::down || port.link == link_state::disabled;
}

class reader {
 public:
  reader(transaction& change, const std::string& xname, const switch_reading& reading)
      : change_{change}, xname_{xname}, reading_{reading}, plan_{change.plan()} {
    for (const auto& learned : reading.macs) {
      on_port_[learned.port].insert(learned.mac);
      anywhere_.insert(learned.mac);
    }
  }

  std::vector<port_record> read(const std::vector<port_record>& before, switch_news& news) {
    auto ports = ports_after(before, reading_);
    cables_ = storage::cables_at(*plan_, xname_, ports);
    for (std::size_t index = 0; index < ports.size(); ++index) {
      const auto* earlier = find_port(before, ports[index].name);
      read_macs(ports[index], earlier != nullptr ? *earlier : port_record{}, cables_[index]);
    }
    for (std::size_t index = 0; index < ports.size(); ++index) {
      add_edge(ports[index], cables_[index], news);
      if (cables_[index] != nullptr)
        judge_device(ports, ports[index], find_port(before, ports[index].name), *cables_[index],
                     news);
    }
    return ports;
  }

  void emit_changes(const std::vector<port_record>& before, const std::vector<port_record>& ports) {
    for (std::size_t index = 0; index < ports.size(); ++index) {
      const auto& port = ports[index];
      const auto* earlier = find_port(before, port.name);
      if (earlier == nullptr || *earlier == port)
        continue;
      value data = value::object{{"port", port.name},
                                 {"changes", differences(to_value(*earlier), to_value(port))}};
      std::vector about{xname_};
      if (cables_[index] != nullptr)
        data.set("device", about.emplace_back(cables_[index]->device));
      change_.emit(
          fmt::format("port.{}", earlier->link == port.link ? "changed" : name_of(port.link)),
          xname_, data, about);
    }
  }

 private:
  void read_macs(port_record& port, const port_record& earlier, const cable* wire) {
    const auto& present = on_port_[port.name];
    const bool crowded = present.size() > max_macs_on_edge_port;
    // An uplink stays one while the MACs behind it age out.
    port.uplink = storage::switch_called(*plan_, port.neighbour) != nullptr ||
                  (wire != nullptr ? is_switch(*type_of(wire->device))
                                   : crowded || (earlier.uplink && !is_down(port)));
    mac_set macs;
    if (!port.uplink && !is_down(port)) {
      const bool has_new = !crowded && !std::ranges::includes(earlier.macs, present);
      for (const auto& mac : earlier.macs)
        if (present.contains(mac) || (!anywhere_.contains(mac) && (reading_.partial || !has_new)))
          macs.insert(mac);
      if (has_new && macs.size() <= max_macs_on_edge_port)
        macs.insert(present.begin(), present.end());
    }
    port.macs = {macs.begin(), macs.end()};
  }

  void add_edge(const port_record& port, const cable* wire, switch_news& news) {
    const auto& present = on_port_[port.name];
    if (port.macs.empty() || present.size() > max_macs_on_edge_port)
      return;
    edge_port edge{.name = port.name};
    if (wire != nullptr) {
      edge.device = wire->device;
      edge.controller = storage::controller_behind(*wire);
    }
    for (const auto& mac : port.macs)
      (present.contains(mac) ? edge.present : edge.aged).push_back(mac);
    news.ports.push_back(std::move(edge));
  }

  /// A port that somebody has shut down says nothing about what is plugged into it.
  bool are_others_down(const std::vector<port_record>& ports, const cable& own) const {
    return std::ranges::all_of(plan_->content().cables, [&](const cable& wire) {
      if (&wire == &own || !is_within(wire.device, own.device))
        return true;
      const auto other =
          change_.unchecked().get<switch_record>(wire.switch_xname).value_or(switch_record{});
      const bool is_here = wire.switch_xname == xname_;
      const auto* port = storage::port_named(is_here ? ports : other.ports, wire.port);
      return (is_here || other.status == reach::reachable) && port != nullptr &&
             port->link == link_state::down;
    });
  }

  void judge_device(const std::vector<port_record>& ports, const port_record& port,
                    const port_record* earlier, const cable& wire, switch_news& news) {
    const auto& controller = wire.device;
    const auto& view = change_.unchecked();
    const auto status =
        view.get<controller_record>(controller).value_or(controller_record{}).status;
    const auto seen = std::ranges::find(reading_.ports, port.name, &switch_port::name);
    const bool is_down_now = seen != reading_.ports.end() && seen->link == link_state::down;
    if (status == reach::unreachable && is_down_now && are_others_down(ports, wire))
      news.unplugged.push_back(controller);
    const auto has_returned = [&] {
      const auto placed = view.get<placement_record>(controller);
      return placed && on_port_[port.name].contains(placed->mac);
    };
    if (status == reach::absent ? has_returned()
                                : status == reach::reachable && is_down_now && earlier != nullptr &&
                                      earlier->link != port.link)
      news.worth_a_poll.push_back(controller);
  }

  transaction& change_;
  const std::string& xname_;
  const switch_reading& reading_;
  std::shared_ptr<const storage::plan_index> plan_;
  std::map<std::string, mac_set> on_port_;
  mac_set anywhere_;
  std::vector<const cable*> cables_;
};

void note_failure(switch_record& record, const failure& cause) {
  const auto status = cause.kind == failure_kind::unreachable ? reach::unreachable
                      : cause.kind == failure_kind::login     ? reach::refused
                                                              : reach::faulty;
  // The ways of being silent alternate, and each would be an event.
  if (status != reach::unreachable || record.status != status)
    record.reason = cause.reason;
  record.status = status;
}

bool has_same_names(const std::vector<port_record>& left, const std::vector<port_record>& right) {
  return std::ranges::equal(left, right, {}, &port_record::name, &port_record::name);
}

}  // namespace

result<switch_news> record_reading(transaction& change, const std::string& xname,
                                   const std::expected<switch_reading, failure>& read) {
  if (!change.has<location>(xname))
    return fail(error_kind::not_found, "it has left the plan");
  const auto was = change.get<switch_record>(xname).value_or(switch_record{});
  auto is = was;
  switch_news news{.label = change.plan()->label_of(xname)};
  std::optional<reader> ports;
  if (read) {
    is = {.status = reach::reachable,
          .system_name =
              read->partial && read->system_name.empty() ? was.system_name : read->system_name,
          .problems = read->problems,
          .ports = ports.emplace(change, xname, *read).read(was.ports, news)};
    is.problems.resize(std::min(is.problems.size(), max_problems));
    news.fault = read->partial ? "the reading is partial: " + join(is.problems, "; ") : "";
  } else {
    note_failure(is, read.error());
    news.fault = read.error().reason;
  }
  news.status = is.status;
  change.put(xname, is);
  if (was.status != is.status || was.reason != is.reason || was.system_name != is.system_name ||
      was.problems != is.problems || !has_same_names(was.ports, is.ports)) {
    change.emit(fmt::format("switch.{}", was.status == is.status ? "changed" : name_of(is.status)),
                xname, to_value(is).set("ports", is.ports.size()));
    change.lead();
  }
  if (ports)
    ports->emit_changes(was.ports, is.ports);
  return news;
}

}  // namespace muster::cabling
