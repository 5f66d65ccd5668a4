// Hardware on the wrong port or on an unplanned one, and planned hardware that is missing.
#include <algorithm>
#include <set>
#include <unordered_map>

#include "messages/placement.hpp"
#include "messages/xname.hpp"
#include "storage/queries/cable_survey.hpp"

namespace muster::storage {
namespace {

using port_list = std::vector<const surveyed_port*>;

/// A node and its controller may share a port, whichever of them the plan names.
bool belongs(std::string_view owner, const surveyed_port& port) {
  return port.planned != nullptr &&
         (is_within(owner, port.planned->device) ||
          (is_within(port.planned->device, owner) && is_controller(*type_of(owner))));
}

class placement_check {
 public:
  placement_check(const cable_survey& survey, std::vector<finding>& found)
      : survey_{survey}, found_{found} {
    find_owners();
    for (const auto& [xname, ports] : survey.ports) {
      for (const auto& port : ports) {
        if (port.planned != nullptr)
          planned_[port.planned->device].push_back(&port);
        for (const auto& mac : port.seen.macs)
          seen_at_[mac].push_back(&port);
      }
    }
  }

  void run() {
    for (const auto& [xname, ports] : survey_.ports)
      for (const auto& port : ports)
        note_strays(port);
    for (const auto& [owner, port] : strays_)
      report_stray(owner, *port);
    for (const auto& [xname, ports] : survey_.ports)
      for (const auto& port : ports)
        port.planned != nullptr ? check_planned(port) : check_unplanned(port);
    for (const auto& place : survey_.plan->content().locations)
      if (is_node(place) && !survey_.view.get<node_record>(place.xname) &&
          !reported_.contains(place.xname) &&
          !reported_.contains(std::string{parent_of(place.xname)}))
        found_.push_back({"missing", place.xname, nullptr, "nothing has been discovered there"});
  }

 private:
  void find_owners() {
    const auto& plan = *survey_.plan;
    if (survey_.ports.empty())
      return;
    for (const auto& place : plan.content().locations) {
      owners_.emplace(place.mac, place.xname);
      if (is_controller(place))
        owners_.emplace(plan.computed_mac_of(place.xname).value_or(""), place.xname);
    }
    survey_.view.each<inventory>([&](std::string_view holder, const inventory& held) {
      for (const auto& interface : held.interfaces)
        if (!interface.host_link && !interface.guessed)
          owners_[interface.mac] = holder;
    });
    survey_.view.each<placement_record>(
        [&](std::string_view controller, const placement_record& placed) {
          owners_[placed.mac] = controller;
        });
  }

  std::string owner_of(const std::string& mac) const {
    const auto found = owners_.find(mac);
    return found == owners_.end() ? "" : found->second;
  }

  void note_strays(const surveyed_port& port) {
    for (const auto& mac : port.seen.macs) {
      const auto owner = owner_of(mac);
      if (owner.empty() || is_switch(*type_of(owner)) ||
          std::ranges::any_of(seen_at_.at(mac),
                              [&](auto* other) { return belongs(owner, *other); }))
        continue;
      // The plan need not have a node's every interface.
      const auto own = planned_.find(owner);
      if (port.planned != nullptr || type_of(owner) != xname_type::node ||
          (own != planned_.end() &&
           !std::ranges::all_of(own->second, [&](auto* its) { return holds(*its, owner); })))
        strays_.emplace(owner, &port);
    }
  }

  bool holds(const surveyed_port& port, const std::string& owner) const {
    return std::ranges::any_of(port.seen.macs, [&](auto& mac) { return owner_of(mac) == owner; });
  }

  void report_stray(const std::string& owner, const surveyed_port& port) {
    // A node that shares its controller's port is the same stray cable.
    if (const auto its = strays_.find(std::string{parent_of(owner)});
        its != strays_.end() && its->second == &port)
      return;
    finding found{port.planned != nullptr ? "wrong_port" : "unplanned_port", owner, &port,
                  "it is on " + survey_.describe(port)};
    if (port.planned != nullptr)
      found.detail += ", which is for " + survey_.label_of(port.planned->device);
    const auto own = planned_.find(owner);
    found.detail += own == planned_.end()
                        ? "; the plan has no cable for it"
                        : "; it belongs on " + survey_.describe(*own->second.front());
    if (const auto other =
            port.planned != nullptr ? strays_.find(port.planned->device) : strays_.end();
        other != strays_.end() && belongs(owner, *other->second)) {
      found.swapped_with = other->first;
      found.detail += "; the two cables are likely swapped";
    }
    report(std::move(found));
  }

  void check_planned(const surveyed_port& port) {
    const auto& device = port.planned->device;
    const auto* neighbour = switch_called(*survey_.plan, port.seen.neighbour);
    const auto controller = controller_behind(*port.planned);
    const bool answers =
        survey_.view.get<controller_record>(controller).value_or(controller_record{}).status ==
        reach::reachable;
    const bool is_down =
        port.seen.link == link_state::down || port.seen.link == link_state::disabled;
    const auto where = survey_.describe(port);
    // A node that is off has no link.
    const auto node = survey_.view.get<node_record>(device);
    if (neighbour != nullptr && neighbour->xname != device)
      report({"wrong_port", device, &port,
              fmt::format("{} is for it, and leads to {}", where,
                          survey_.label_of(neighbour->xname))});
    else if (strays_.contains(device) || (node && node->power == state::off))
      return;
    else if (is_down)
      report({answers ? "wrong_port" : "missing", device, &port,
              fmt::format("{} is {}{}", where, name_of(port.seen.link),
                          answers ? ", and yet it answers" : "")});
    else if (!controller.empty() && !answers && !port.seen.macs.empty() && !holds(port, device))
      report(
          {"missing", device, &port, fmt::format("{} has {} instead", where, strangers_on(port))});
  }

  std::string strangers_on(const surveyed_port& port) const {
    std::vector<std::string> names;
    names.reserve(port.seen.macs.size());
    for (const auto& mac : port.seen.macs)
      names.push_back(owner_of(mac).empty() ? "the undiscovered " + mac
                                            : survey_.label_of(owner_of(mac)));
    return join(names, ", ");
  }

  void check_unplanned(const surveyed_port& port) {
    if (!port.seen.macs.empty() &&
        std::ranges::all_of(port.seen.macs, [&](auto& mac) { return owner_of(mac).empty(); }))
      found_.push_back({"unplanned_port", "", &port,
                        fmt::format("{} has {}, and no cable in the plan", survey_.describe(port),
                                    join(port.seen.macs, ", "))});
  }

  void report(finding found) {
    reported_.insert(found.device);
    found_.push_back(std::move(found));
  }

  const cable_survey& survey_;
  std::vector<finding>& found_;
  /// By MAC.
  std::unordered_map<std::string, std::string> owners_;
  std::unordered_map<std::string, port_list> seen_at_;
  /// By device.
  std::map<std::string, port_list> planned_;
  std::map<std::string, const surveyed_port*> strays_;
  std::set<std::string> reported_;
};

}  // namespace

void check_placements(const cable_survey& survey, std::vector<finding>& found) {
  placement_check{survey, found}.run();
}

}  // namespace muster::storage
