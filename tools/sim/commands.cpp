// A SET is a nodeset. A cabinet or a slot in it stands for all that it holds, and a node for its
// controller, except to the commands about power.
#include "tools/sim/commands.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <set>

#include "messages/nodeset.hpp"
#include "messages/text.hpp"
#include "messages/xname.hpp"

namespace muster::sim {
namespace {

constexpr std::uint64_t max_set_size = 1'000'000;
constexpr std::uint64_t max_delay_ms = 3'600'000;
constexpr std::uint64_t max_watts = 65'000;

result<news> for_controllers(const room& place, const order& given,
                             const std::function<void(site&, news&)>& act) {
  const auto xnames = xnames_in(place, given.arguments[0]);
  if (!xnames)
    return pass(xnames);
  news told;
  std::set<const site*> seen;
  for (const auto& xname : *xnames)
    for (auto* each : place.sites_of(xname))
      if (seen.insert(each).second)
        act(*each, told);
  return told;
}

result<news> for_nodes(const room& place, const order& given,
                       const std::function<void(power_control&)>& act) {
  const auto xnames = xnames_in(place, given.arguments[0]);
  if (!xnames)
    return pass(xnames);
  for (const auto& xname : *xnames)
    for (auto* each : place.sites_of(xname))
      for (std::size_t ordinal = 0; ordinal < each->held.nodes.size(); ++ordinal)
        if (is_within(fmt::format("{}n{}", each->xname, ordinal), xname))
          act(each->held.nodes[ordinal].power);
  return news{};
}

result<news> at_location(const room& place, const std::string& name,
                         const std::function<result<news>(const std::string&)>& act) {
  const auto xname = place.locate(name);
  return xname ? act(*xname) : pass(xname);
}

result<news> pull(room& place, const order& given) {
  return at_location(place, given.arguments[0], [&](auto& xname) { return place.pull(xname); });
}

result<news> insert(room& place, const order& given) {
  return at_location(place, given.arguments[0],
                     [&](auto& xname) { return place.insert(xname, given.flag); });
}

result<news> replace(room& place, const order& given) {
  return at_location(place, given.arguments[0], [&](auto& xname) { return place.swap(xname); });
}

result<news> relocate(room& place, const order& given) {
  return at_location(place, given.arguments[0], [&](auto& from) {
    return at_location(place, given.arguments[1], [&](auto& to) { return place.move(from, to); });
  });
}

result<news> firmware(room& place, const order& given) {
  return at_location(place, given.arguments[0],
                     [&](auto& xname) { return place.set_firmware(xname, given.arguments[1]); });
}

result<std::chrono::milliseconds> delay_in(const std::string& text) {
  const auto delay = parse_unsigned(text);
  if (!delay || *delay > max_delay_ms)
    return fail("'{}' is not a number of milliseconds up to {}", printable(text), max_delay_ms);
  return std::chrono::milliseconds{*delay};
}

result<news> slow(room& place, const order& given) {
  const auto delay = delay_in(given.arguments[1]);
  if (!delay)
    return pass(delay);
  return for_controllers(place, given, [&](site& each, news&) { each.delay = *delay; });
}

result<news> silence(room& place, const order& given) {
  return for_controllers(place, given, [](site& each, news&) { each.silent = true; });
}

result<news> resume(room& place, const order& given) {
  return for_controllers(place, given, [](site& each, news& told) {
    if (each.silent)
      told.arrived.push_back(&each);
    each.silent = false;
    each.delay = {};
  });
}

result<news> announce(room& place, const order& given) {
  return for_controllers(place, given, [&](site& each, news& told) {
    (given.flag ? told.leaving : told.arrived).push_back(&each);
  });
}

result<news> recertify(room& place, const order& given) {
  return for_controllers(place, given, [](site& each, news&) { ++each.held.certificates; });
}

result<news> power(room& place, const order& given) {
  const auto& wanted = given.arguments[1];
  if (wanted != "on" && wanted != "off")
    return fail("'{}' is neither on nor off", printable(wanted));
  const auto xnames = xnames_in(place, given.arguments[0]);
  if (!xnames)
    return pass(xnames);
  news told;
  for (const auto& xname : *xnames)
    std::ranges::copy(place.power(xname, wanted == "on").changed, std::back_inserter(told.changed));
  return told;
}

result<news> set_watts(room& place, const order& given) {
  const auto watts = parse_unsigned(given.arguments[1]);
  if (!watts || *watts > max_watts)
    return fail("'{}' is not a number of watts up to {}", printable(given.arguments[1]), max_watts);
  return for_nodes(place, given,
                   [&](power_control& each) { each.watts = static_cast<std::uint32_t>(*watts); });
}

result<news> reset_types(room& place, const order& given) {
  const auto style = parse_enum<reset_style>(given.arguments[1]);
  if (!style)
    return fail("'{}' is none of listed, linked, unlisted and cray", printable(given.arguments[1]));
  return for_controllers(place, given, [&](site& each, news&) { each.style = *style; });
}

result<news> ignore_shutdown(room& place, const order& given) {
  return for_nodes(place, given, [&](power_control& each) { each.ignores_shutdown = !given.flag; });
}

result<news> power_delay(room& place, const order& given) {
  const auto delay = delay_in(given.arguments[1]);
  if (!delay)
    return pass(delay);
  return for_nodes(place, given, [&](power_control& each) { each.delay = *delay; });
}

result<news> lose_reply(room& place, const order& given) {
  return for_nodes(place, given, [](power_control& each) { each.loses_reply = true; });
}

result<switch_socket*> port_of(room& place, const std::string& name) {
  const auto xname = place.locate(name);
  if (!xname)
    return pass(xname);
  const auto sites = place.sites_of(*xname);
  for (auto& box : place.switches())
    for (auto& port : box.ports)
      if (sites.size() == 1 && port.device == sites[0] && !port.node)
        return &port;
  return fail(error_kind::not_found, "{} is not one controller on a simulated switch", *xname);
}

result<switch_box*> switch_named(room& place, std::string_view name) {
  for (auto& box : place.switches())
    if (box.xname == name || box.name == name)
      return &box;
  return fail(error_kind::not_found, "{} is not a simulated switch", printable(name));
}

result<news> unplug(room& place, const order& given) {
  const auto port = port_of(place, given.arguments[0]);
  if (!port)
    return pass(port);
  (*port)->plugged = (*port)->device->plugged = given.flag;
  return news{};
}

result<news> cross(room& place, const order& given) {
  const auto one = port_of(place, given.arguments[0]);
  const auto other = port_of(place, given.arguments[1]);
  if (!one || !other)
    return pass(one ? other : one);
  std::swap((*one)->device, (*other)->device);
  std::swap((*one)->plugged, (*other)->plugged);
  return news{};
}

result<news> switch_off(room& place, const order& given) {
  const auto names = nodeset::parse(given.arguments[0]);
  if (!names || names->size() > max_set_size)
    return names ? fail("a set has at most {} names", max_set_size) : pass(names);
  std::vector<result<switch_box*>> boxes;
  names->for_each([&](std::string_view name) { boxes.push_back(switch_named(place, name)); });
  if (const auto unknown = std::ranges::find(boxes, false, &result<switch_box*>::has_value);
      unknown != boxes.end())
    return pass(*unknown);
  for (const auto& box : boxes)
    (*box)->on = given.flag;
  return news{};
}

result<news> set_mtu(room& place, const order& given) {
  const auto box = switch_named(place, given.arguments[0]);
  if (!box)
    return pass(box);
  const auto port = std::ranges::find((*box)->ports, given.arguments[1], &switch_socket::name);
  const auto mtu = parse_unsigned(given.arguments[2]);
  if (port == (*box)->ports.end() || !mtu || *mtu > 65535)
    return fail("name a port of {} as the plan does, or uplink, and an MTU up to 65535",
                (*box)->name);
  port->mtu = static_cast<std::uint32_t>(*mtu);
  return news{};
}

result<news> use_dhcp(room& place, const order& given) {
  return for_controllers(place, given,
                         [](site& each, news&) { each.held.uses_dhcp = each.held.id != 0; });
}

result<news> refuse_setup(room& place, const order& given) {
  return for_controllers(place, given,
                         [&](site& each, news&) { each.refuses_setup = !given.flag; });
}

constexpr std::array<command, 22> commands{{
    {"pull", "LOCATION", "", "Take out a blade, a controller, a node or a part", pull},
    {"insert", "LOCATION", "--new", "Put back what was pulled, or with --new put in new hardware",
     insert},
    {"swap", "LOCATION", "", "Replace hardware by new hardware", replace},
    {"move", "FROM TO", "", "Move hardware, in exchange for what is there", relocate},
    {"firmware", "LOCATION VERSION", "", "Set the firmware of a controller, a node or a part",
     firmware},
    {"power", "SET STATE", "", "Turn nodes on or off", power},
    {"watts", "SET WATTS", "", "Set what nodes draw while they are on", set_watts},
    {"reset-types", "SET STYLE", "",
     "Have controllers offer resets as listed, linked, unlisted or cray", reset_types},
    {"ignore-shutdown", "SET", "--undo", "Make nodes take no notice of a graceful shutdown",
     ignore_shutdown},
    {"power-delay", "SET MS", "", "Delay the effect of the nodes' resets", power_delay},
    {"lose-reply", "SET", "", "Carry out each node's next reset, and never answer it", lose_reply},
    {"slow", "SET MS", "", "Delay every reply of some controllers", slow},
    {"silence", "SET", "", "Make controllers answer nothing", silence},
    {"resume", "SET", "", "Undo slow and silence", resume},
    {"announce", "SET", "--byebye",
     "Make controllers announce themselves, or with --byebye their leaving", announce},
    {"recertify", "SET", "", "Give controllers new keys and certificates", recertify},
    {"unplug", "CONTROLLER", "--undo", "Pull a controller's cable out of its switch", unplug},
    {"cross", "ONE OTHER", "", "Exchange the switch ports of two controllers", cross},
    {"silence-switch", "SWITCHES", "--undo", "Make switches answer nothing", switch_off},
    {"mtu", "SWITCH PORT MTU", "", "Set the MTU of a switch's port", set_mtu},
    {"dhcp", "SET", "", "Have the controllers of servers take a lease", use_dhcp},
    {"refuse-setup", "SET", "--undo", "Make the controllers of servers refuse their hosts' changes",
     refuse_setup},
}};

}  // namespace

result<std::vector<std::string>> xnames_in(const room& place, const std::string& expression) {
  const auto names = nodeset::parse(expression);
  if (!names)
    return pass(names);
  if (names->empty() || names->size() > max_set_size)
    return fail("a set must have from 1 to {} names", max_set_size);
  result<std::vector<std::string>> xnames;
  names->for_each([&](std::string_view name) {
    if (!xnames)
      return;
    if (auto found = place.locate(name))
      xnames->push_back(std::move(*found));
    else
      xnames = pass(found);
  });
  return xnames;
}

std::span<const command> all_commands() {
  return commands;
}

result<news> carry_out(room& place, const order& given) {
  const auto found = std::ranges::find(commands, given.name, &command::name);
  if (found == commands.end())
    return fail("there is no command {}", printable(given.name));
  if (given.arguments.size() != split(found->arguments, ' ').size())
    return fail("usage: {} {}", found->name, found->arguments);
  return found->run(place, given);
}

}  // namespace muster::sim
