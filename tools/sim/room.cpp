// Builds a room from a plan, and finds things in it.
#include "tools/sim/room.hpp"

#include <utility>

#include "messages/address.hpp"
#include "messages/text.hpp"
#include "messages/xname.hpp"

namespace muster::sim {
namespace {

constexpr std::size_t max_nodes_on_a_card = 64;
/// In 127.77.0.0/16, for the controllers that the plan gives no loopback address.
constexpr unsigned spare_addresses = 65534;

bool is_loopback_v4(const std::string& host) {
  return host.starts_with("127.") && is_loopback(host);
}

std::string planned_address(const location& controller, std::string_view base) {
  const auto managed = endpoint_of(controller.address);
  for (const auto& host : {managed ? managed->host : "", controller.ip,
                           computed_ip(controller.xname, base).value_or("")})
    if (is_loopback_v4(host))
      return host;
  return {};
}

}  // namespace

result<room> room::build(const plan& design, const node_shape& shape, bool with_servers) {
  room made;
  made.shape_ = shape;
  if (const auto added = made.add_sites(design); !added)
    return pass(added);
  made.switches_ = wire_up(design, made);
  if (with_servers)
    made.add_servers();
  if (const auto assigned = made.assign_addresses(design); !assigned)
    return pass(assigned);
  for (auto* each : made.in_order_)
    each->held = make_card(derive_id(0, each->xname), each->planned_nodes, shape);
  for (auto* each : made.servers_)
    each->leased_address = each->address;
  made.settle_addresses();
  return made;
}

void room::add_servers() {
  for (const auto& box : switches_)
    for (const auto& port : box.ports)
      if (port.device != nullptr && !port.node && port.device->planned_nodes > 0 &&
          !std::exchange(port.device->is_server, true))
        servers_.push_back(port.device);
}

void room::settle_addresses() {
  const auto wanted = [](const site* each) -> const std::string& {
    return each->held.uses_dhcp ? each->leased_address : each->held.static_ip;
  };
  for (auto* each : servers_)
    if (each->address != wanted(each))
      by_address_.erase(std::exchange(each->address, ""));
  for (auto* each : servers_)
    if (each->address.empty() && !wanted(each).empty() &&
        by_address_.emplace(wanted(each), each).second)
      each->address = wanted(each);
}

result<> room::add_sites(const plan& design) {
  for (const auto& place : design.locations) {
    if (!place.name.empty())
      xnames_[place.name] = place.xname;
    const auto type = type_of(place.xname).value_or(xname_type::system);
    if (type != xname_type::node && (!is_controller(type) || is_switch(type)))
      continue;
    const std::string controller{type == xname_type::node ? parent_of(place.xname) : place.xname};
    auto& entry = sites_[controller];
    if (!entry) {
      entry = std::make_unique<site>(site{.xname = controller});
      in_order_.push_back(entry.get());
    }
    const std::size_t nodes = type == xname_type::node ? ordinal_of(place.xname) + std::size_t{1}
                                                       : (type == xname_type::node_bmc ? 1 : 0);
    if (nodes > max_nodes_on_a_card)
      return fail("{}: a simulated card holds at most {} nodes", place.xname, max_nodes_on_a_card);
    entry->planned_nodes = std::max(entry->planned_nodes, nodes);
  }
  if (sites_.empty())
    return fail("the plan has no controller");
  return {};
}

result<> room::assign_addresses(const plan& design) {
  std::map<std::string_view, std::string_view> bases;
  for (const auto& place : design.locations)
    if (!place.controller_base.empty())
      bases[place.xname] = place.controller_base;
  for (const auto& place : design.locations) {
    const auto found = sites_.find(place.xname);
    // A server's planned address is for the hub to give it.
    if (found == sites_.end() || found->second->is_server)
      continue;
    auto& each = *found->second;
    each.address = planned_address(place, bases[cabinet_of(place.xname)]);
    if (!each.address.empty() && !by_address_.emplace(each.address, &each).second)
      return fail(
          "{} and {} are both at {}; simulated controllers share a port, so each needs an address "
          "of its own",
          by_address_[each.address]->xname, each.xname, each.address);
  }
  unsigned taken = 0;
  for (auto* each : in_order_) {
    while (each->address.empty()) {
      if (++taken > spare_addresses)
        return fail("more than {} controllers have no loopback address in the plan",
                    spare_addresses);
      auto address = fmt::format("127.77.{}.{}", taken / 256, taken % 256);
      if (by_address_.emplace(address, each).second)
        each->address = std::move(address);
    }
  }
  return {};
}

site* room::at_address(const std::string& address) const {
  const auto found = by_address_.find(address);
  return found != by_address_.end() ? found->second : nullptr;
}

std::vector<site*> room::sites_of(std::string_view xname) const {
  if (xname == "s0")
    return in_order_;
  for (auto above = xname; !above.empty(); above = parent_of(above))
    if (const auto found = sites_.find(above); found != sites_.end())
      return {found->second.get()};
  // A letter follows the xname of a place in the xnames within it, and letters sort after digits.
  std::vector<site*> within;
  for (auto next = sites_.lower_bound(std::string{xname} + 'a');
       next != sites_.end() && next->first.starts_with(xname); ++next)
    within.push_back(next->second.get());
  return within;
}

result<std::string> room::locate(std::string_view name) const {
  const auto named = xnames_.find(std::string{name});
  auto xname = named != xnames_.end() ? named->second : normalize_xname(name).value_or("");
  if (xname.empty() || sites_of(xname).empty())
    return fail(error_kind::not_found, "{} is not in the simulated room", printable(name));
  return xname;
}

std::string_view room::firmware_of(hardware_id id) const {
  const auto found = firmware_.find(id);
  return found != firmware_.end() ? std::string_view{found->second} : std::string_view{};
}

}  // namespace muster::sim
