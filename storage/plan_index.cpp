#include "storage/plan_index.hpp"

#include <algorithm>

#include "messages/xname.hpp"
#include "storage/snapshot.hpp"

namespace muster::storage {
namespace {

template <class T>
std::vector<T> in_natural_order(const snapshot& view) {
  std::vector<std::pair<std::string, std::size_t>> order;
  view.scan(T::table, "", [&](const stored_version& found) {
    order.emplace_back(found.key, order.size());
    return true;
  });
  std::ranges::sort(order, [](auto& a, auto& b) { return natural_less(a.first, b.first); });
  std::vector<std::size_t> rank(order.size());
  for (std::size_t index = 0; index < order.size(); ++index)
    rank[order[index].second] = index;
  std::vector<T> records(order.size());
  auto next = rank.begin();
  view.each<T>([&](std::string_view, T record) { records[*next++] = std::move(record); });
  return records;
}

}  // namespace

plan_index::plan_index(const snapshot& view, std::uint64_t revision)
    : revision_{revision},
      plan_{in_natural_order<location>(view), in_natural_order<cable>(view),
            in_natural_order<network>(view)} {
  const auto add_management = [this](const std::string& cidr) {
    if (const auto range = ip_range::parse(cidr))
      management_.push_back(*range);
  };
  for (const auto& place : plan_.locations) {
    by_xname_.emplace(place.xname, &place);
    if (!place.name.empty())
      by_name_.emplace(to_lower(place.name), &place);
    for (const auto& alias : place.aliases)
      by_name_.emplace(to_lower(alias), &place);
    if (place.nid)
      by_nid_.emplace(*place.nid, &place);
    if (!place.controller_base.empty())
      add_management(place.controller_base);
  }
  for (const auto& net : plan_.networks)
    if (net.management)
      std::ranges::for_each(net.ranges, add_management);
}

const location* plan_index::at(std::string_view xname) const {
  const auto found = by_xname_.find(xname);
  return found == by_xname_.end() ? nullptr : found->second;
}

const location* plan_index::find(std::string_view name) const {
  if (const auto* place = at(name))
    return place;
  const auto lowered = to_lower(name);
  if (const auto found = by_name_.find(lowered); found != by_name_.end())
    return found->second;
  if (const auto nid = parse_unsigned(lowered.substr(lowered.starts_with("nid") ? 3 : 0))) {
    const auto found = by_nid_.find(*nid);
    return found == by_nid_.end() ? nullptr : found->second;
  }
  const auto xname = normalize_xname(name);
  return xname ? at(*xname) : nullptr;
}

std::span<const location> plan_index::within(std::string_view xname) const {
  if (xname == "s0")
    return plan_.locations;
  // In natural order, what is inside a location follows it directly.
  const auto first =
      std::ranges::lower_bound(plan_.locations, xname, natural_less, &location::xname);
  const auto last = std::find_if_not(first, plan_.locations.end(), [&](const location& place) {
    return is_within(place.xname, xname);
  });
  return {first, last};
}

std::string plan_index::label_of(std::string_view xname) const {
  const auto* place = at(xname);
  return place != nullptr && !place->name.empty() ? place->name : std::string{xname};
}

std::optional<std::string> plan_index::computed_ip_of(std::string_view controller) const {
  const auto* cabinet = at(cabinet_of(controller));
  if (cabinet == nullptr || cabinet->controller_base.empty())
    return std::nullopt;
  return computed_ip(controller, cabinet->controller_base);
}

std::optional<std::string> plan_index::computed_mac_of(std::string_view controller) const {
  const auto* cabinet = at(cabinet_of(controller));
  return computed_mac(controller, cabinet == nullptr ? "" : cabinet->mac_prefix);
}

bool plan_index::predicts(const location& controller, std::string_view ip) const {
  if (ip == controller.ip || ip == computed_ip_of(controller.xname))
    return true;
  // Anybody can put a MAC into an address of their own, so this holds only on the local link.
  const auto mac = ip.starts_with("fe80::") ? mac_of_eui64(ip) : std::nullopt;
  return mac && (mac == controller.mac || mac == computed_mac_of(controller.xname));
}

bool plan_index::is_management(std::string_view ip) const {
  return std::ranges::any_of(management_, [&](const auto& range) { return range.contains(ip); });
}

bool is_node(const location& place) {
  return type_of(place.xname) == xname_type::node;
}

bool is_controller(const location& place) {
  const auto type = type_of(place.xname);
  return type && muster::is_controller(*type);
}

std::string holder_of(std::string_view part_location) {
  for (auto place = part_location; place.starts_with('x'); place = parent_of(place)) {
    const auto type = type_of(place);
    if (type == xname_type::node || (type && muster::is_controller(*type)))
      return std::string{place};
    // An enclosure stands beside its controller, under the same number.
    if (type == xname_type::node_enclosure || type == xname_type::hsn_board)
      return std::string{place}.replace(parent_of(place).size(), 1, "b");
    if (type == xname_type::chassis)
      return std::string{place} + "b0";
  }
  return {};
}

}  // namespace muster::storage
