#include "messages/fabric/graph.hpp"

#include <algorithm>

namespace muster::fabric {
namespace {

/// A managed switch describes itself as "MF0;NAME:MODEL/U1", and a director's part as
/// "MF0;NAME:MODEL/L20/U2".
std::string short_name(const device& one) {
  const auto text = trim(one.alias.empty() ? one.description : one.alias);
  const auto colon = text.find(':');
  if (one.is_switch() && text.starts_with("MF0;") && colon != text.npos) {
    const auto part = text.substr(std::min(text.find('/', colon), text.size()));
    return fmt::format("{}{}", text.substr(4, colon - 4), part == "/U1" ? "" : part);
  }
  if (one.host.empty() || !one.alias.empty() || host_in(text) == one.host)
    return std::string{text};
  return is_factory_text(text) ? one.host : fmt::format("{} ({})", one.host, text);
}

}  // namespace

graph::graph(const subnet& source) : net{source}, links_of(size()), by_port_(size()) {
  pair_ports();
  name_devices();
}

void graph::pair_ports() {
  for (index own = 0; own < size(); ++own) {
    for (const auto& one : net.devices[own].ports) {
      const auto other = one.peer == 0 ? nowhere : find(one.peer);
      if (other == nowhere)
        continue;
      const auto* back = net.devices[other].port_at(one.peer_port);
      if (back != nullptr && (back->peer != net.devices[own].id || back->peer_port != one.number))
        back = nullptr;
      if (back != nullptr && std::pair{other, one.peer_port} < std::pair{own, one.number})
        continue;
      link made{{own, one.number, &one}, {other, one.peer_port, back}, one.active, one.state};
      if (back != nullptr) {
        made.active = least_of(one.active, back->active);
        made.state = std::min(one.state, back->state);
      }
      made.missing = one.missing;
      made.is_virtual = (*this)[own].is_aggregation_node() || (*this)[other].is_aggregation_node();
      if (!(*this)[own].is_switch() && (*this)[other].is_switch())
        std::swap(made.a, made.b);
      const auto place = static_cast<index>(links.size());
      for (const auto& end : {made.a, made.b}) {
        if (links_of[end.device].empty() || links_of[end.device].back() != place)
          links_of[end.device].push_back(place);
        auto& ports = by_port_[end.device];
        ports.resize(std::max<std::size_t>(ports.size(), end.number + 1), nowhere);
        if (end.at != nullptr || ports[end.number] == nowhere)
          ports[end.number] = place;
      }
      links.push_back(made);
    }
  }
}

void graph::name_devices() {
  names.reserve(size());
  std::unordered_map<std::string, index> uses;
  for (const auto& one : net.devices)
    ++uses[names.emplace_back(short_name(one))];
  for (index place = 0; place < size(); ++place)
    if (auto& name = names[place]; name.empty() || uses[name] > 1)
      name += (name.empty() ? "" : " ") + guid_text(net.devices[place].id);
}

index graph::find(guid id) const {
  const auto* found = net.find(id);
  return found == nullptr ? nowhere : static_cast<index>(found - net.devices.data());
}

std::vector<index> graph::named(std::string_view text) const {
  if (by_name_.empty()) {
    for (index place = 0; place < size(); ++place) {
      const auto& one = net.devices[place];
      std::vector<std::string> all{names[place], one.description, one.alias,
                                   one.host,     one.node,        guid_text(one.id)};
      for (const auto& own : one.ports)
        if (own.id != 0)
          all.push_back(guid_text(own.id));
      for (const auto& name : all)
        if (auto& places = by_name_[to_lower(trim(name))]; places.empty() || places.back() != place)
          places.push_back(place);
    }
    by_name_.erase("");
  }
  text = trim(text);
  auto found = by_name_.find(to_lower(text));
  if (const auto id = parse_guid(text);
      found == by_name_.end() && id && (text.size() >= 16 || to_lower(text).starts_with("0x")))
    found = by_name_.find(guid_text(*id));
  return found == by_name_.end() ? std::vector<index>{} : found->second;
}

const link* graph::link_at(index device, std::uint8_t number) const {
  const auto& ports = by_port_[device];
  return number < ports.size() && ports[number] != nowhere ? &links[ports[number]] : nullptr;
}

bool graph::joins_switches(const link& one) const {
  return (*this)[one.b.device].is_switch();
}

std::string graph::id_of(const link& one) const {
  return fmt::format("{}:{}", guid_text((*this)[one.a.device].id), one.a.number);
}

std::string graph::text_of(const link_end& end) const {
  return fmt::format("{} port {}", names[end.device], end.number);
}

std::string graph::text_of(const link& one) const {
  return text_of(one.a) + " to " + text_of(one.b);
}

std::string graph::text_of(const dead_spot& spot) const {
  if (spot.device_id == 0)
    return spot.detail;
  const auto* known =
      find(spot.device_id) == nowhere ? nullptr : link_at(find(spot.device_id), spot.number);
  return fmt::format(
      "no answer {} {} port {}{}{}", spot.number == 0 ? "from" : "behind", name_of(spot.device_id),
      spot.number,
      known == nullptr ? "" : ", from " + names[known->end_beyond(find(spot.device_id)).device],
      spot.detail.empty() ? "" : " (" + spot.detail + ")");
}

std::string graph::name_of(guid id) const {
  return find(id) == nowhere ? guid_text(id) : names[find(id)];
}

switch_graph::switch_graph(const graph& whole, with which) : vertex_of(whole.size(), nowhere) {
  const bool takes_all = which == with::missing_links;
  for (index place = 0; place < whole.size(); ++place)
    if (whole[place].is_switch() && (takes_all || !whole[place].absent)) {
      vertex_of[place] = size();
      vertices.push_back({place});
    }
  for (const auto& one : whole.links) {
    const auto from = vertex_of[one.a.device];
    const auto to = vertex_of[one.b.device];
    if ((one.missing && !takes_all) || from == nowhere || from == to)
      continue;
    if (to != nowhere)
      join(from, to, one.active.gbps());
    else if (whole[one.b.device].is_host())
      vertices[from].hosts.push_back(one.active.gbps());
  }
}

void switch_graph::join(index one, index other, double gbps) {
  for (const auto& [from, to] : {std::pair{one, other}, std::pair{other, one}}) {
    auto& edges = vertices[from].edges;
    auto found = std::ranges::lower_bound(edges, to, {}, &edge::to);
    if (found == edges.end() || found->to != to)
      found = edges.insert(found, {to});
    ++found->cables;
    found->gbps += gbps;
  }
}

bool switch_graph::are_joined(index one, index other) const {
  return std::ranges::binary_search(edges_of(one), other, {}, &edge::to);
}

std::vector<index> switch_graph::distances(const std::vector<index>& sources) const {
  std::vector<index> distance(size(), nowhere);
  auto order = sources;
  order.reserve(size());
  for (const auto source : sources)
    distance[source] = 0;
  for (std::size_t next = 0; next < order.size(); ++next)
    for (const auto& out : edges_of(order[next]))
      if (distance[out.to] == nowhere) {
        distance[out.to] = distance[order[next]] + 1;
        order.push_back(out.to);
      }
  return distance;
}

index count_of(const std::vector<index>& parts) {
  return parts.empty() ? 0 : std::ranges::max(parts) + 1;
}

}  // namespace muster::fabric
