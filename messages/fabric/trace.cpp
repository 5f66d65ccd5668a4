// The way that a packet takes from one port to another.
#include <algorithm>
#include <set>

#include "messages/fabric/views.hpp"

namespace muster::fabric {
namespace {

struct station {
  index device = nowhere;
  /// Null for a switch.
  const link* over = nullptr;
  std::uint16_t lid = 0;
};

/// Of a host's ports it takes the first that has a link.
station find_station(const graph& whole, std::string_view text) {
  const auto lid = parse_unsigned(text.substr(to_lower(text).starts_with("lid:") ? 4 : 0));
  auto places = whole.named(text);
  const bool is_by_lid = places.empty() && lid && *lid <= last_unicast_lid && *lid > 0;
  for (index place = 0; is_by_lid && place < whole.size(); ++place)
    places.push_back(place);
  std::ranges::sort(places, natural_less, [&](index one) -> auto& { return whole.names[one]; });
  std::vector<station> found;
  for (const auto place : places) {
    const auto add = [&](const link* over, std::uint16_t base, std::uint8_t lmc) {
      if (!is_by_lid || (*lid >= base && *lid < base + (1U << lmc)))
        found.push_back({place, over, is_by_lid ? static_cast<std::uint16_t>(*lid) : base});
    };
    if (whole[place].is_switch())
      add(nullptr, whole[place].lid, whole[place].lmc);
    for (const auto& own : whole[place].ports)
      if (const auto* over = whole.link_at(place, own.number);
          over != nullptr && !whole[place].is_switch()) {
        add(over, own.lid, own.lmc);
        if (own.id != whole[place].id && parse_guid(text) == own.id)
          return found.back();
      }
  }
  std::ranges::stable_partition(found, [](auto& one) { return !one.over || !one.over->missing; });
  return found.empty() ? station{} : found.front();
}

class tracer {
 public:
  tracer(const graph& whole, const findings& open, station to)
      : whole_{whole}, open_{open}, to_{to}, switches_{whole, switch_graph::with::present_links} {
    is_routed_ =
        std::ranges::any_of(whole.net.devices, [](auto& one) { return !one.routes.empty(); });
    const auto last = switches_.vertex_of[to.over != nullptr ? to.over->a.device : to.device];
    distance_ = switches_.distances(last == nowhere ? std::vector<index>{} : std::vector{last});
  }

  value from(station start) {
    std::set<index> seen;
    auto at = start.device;
    bool has_arrived = at == to_.device && start.over == to_.over;
    for (const auto* over = start.over; !has_arrived && fault_.empty(); over = nullptr) {
      if (over == nullptr && !seen.insert(at).second)
        fault_ = "the route runs in a circle through " + whole_.names[at];
      else if (over = over != nullptr ? over : exit_of(at); over != nullptr)
        at = cross(*over, at);
      has_arrived = fault_.empty() && at == to_.device && (to_.over == nullptr || over == to_.over);
    }
    return value::object{{"subnet", whole_.net.name},
                         {"from", whole_.names[start.device]},
                         {"to", whole_.names[to_.device]},
                         {"lid", to_.lid},
                         {"routed", is_routed_},
                         {"reached", has_arrived},
                         {"fault", fault_.empty() ? value{} : fault_},
                         {"hops", hops_}};
  }

 private:
  const link* refuse(std::string why) {
    fault_ = std::move(why);
    return nullptr;
  }

  const link* exit_of(index at) {
    const auto& name = whole_.names[at];
    const auto& routes = whole_[at].routes;
    if (!whole_[at].is_switch())
      return refuse("the route ends at " + name);
    if (!is_routed_)
      return nearer_from(at);
    if (routes.empty())
      return refuse("the forwarding table of " + name + " is not known");
    const auto exit =
        to_.lid < routes.size() ? static_cast<std::uint8_t>(routes[to_.lid]) : no_route;
    if (exit == no_route && to_.over != nullptr && to_.over->missing)
      return refuse(whole_.text_of(*to_.over) + " is missing");
    if (exit == no_route || exit == 0)
      return refuse(fmt::format("{} has no route to LID {}", name, to_.lid));
    const auto* over = whole_.link_at(at, exit);
    return over != nullptr ? over : refuse(fmt::format("{} port {} has no link", name, exit));
  }

  const link* nearer_from(index at) {
    if (to_.over != nullptr && to_.over->a.device == at)
      return to_.over;
    for (const auto one : whole_.links_of[at]) {
      const auto next = switches_.vertex_of[whole_.links[one].end_beyond(at).device];
      if (!whole_.links[one].missing && next != nowhere &&
          distance_[next] < distance_[switches_.vertex_of[at]])
        return &whole_.links[one];
    }
    return refuse("no cable leads on from " + whole_.names[at]);
  }

  index cross(const link& over, index from) {
    const auto& near = over.end_at(from);
    const auto& far = over.end_beyond(from);
    value problems = value::array{};
    for (const auto& one : open_)
      if (one.subject == whole_.id_of(over))
        problems.push(name_of(one.kind));
    hops_.push(
        value::object{{"from", whole_.names[from]},
                      {"from_guid", guid_text(whole_[from].id)},
                      {"from_port", near.number},
                      {"to", whole_.names[far.device]},
                      {"to_guid", guid_text(whole_[far.device].id)},
                      {"to_port", far.number},
                      {"rate", to_string(over.active)},
                      {"state", over.state == port_state::unknown ? "up" : name_of(over.state)},
                      {"problems", problems}});
    if (over.missing || over.state == port_state::init)
      fault_ = whole_.text_of(over) + (over.missing ? " is missing" : " is not active");
    return far.device;
  }

  const graph& whole_;
  const findings& open_;
  station to_;
  switch_graph switches_;
  std::vector<index> distance_;
  bool is_routed_ = false;
  value hops_ = value::array{};
  std::string fault_;
};

}  // namespace

result<value> trace(const picture& whole, std::string_view from, std::string_view to) {
  bool knows_from = false;
  bool knows_to = false;
  for (const auto& net : whole.subnets) {
    const graph own{net};
    const auto start = find_station(own, from);
    const auto end = find_station(own, to);
    knows_from |= start.device != nowhere;
    knows_to |= end.device != nowhere;
    if (start.device != nowhere && end.device != nowhere)
      return tracer{own, whole.open, end}.from(start);
  }
  if (knows_from && knows_to)
    return fail(error_kind::not_found, "{} and {} share no subnet", printable(from), printable(to));
  return fail(error_kind::not_found, "the fabric has no host, switch, GUID or LID '{}'",
              printable(knows_from ? to : from));
}

}  // namespace muster::fabric
