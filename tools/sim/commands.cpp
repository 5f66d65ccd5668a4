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

constexpr std::array<command, 15> commands{{
    {"pull", "LOCATION", "", "Take out a blade, a controller, a node or a part", pull},
    {"insert", "LOCATION", "--new", "Put back what was pulled, or with --new put in new hardware",
     insert},
    {"swap", "LOCATION", "", "Replace hardware by new hardware", replace},
    {"move", "FROM TO", "", "Move hardware, in exchange for what is there", relocate},
    {"firmware", "LOCATION VERSION", "", "Set the firmware of a controller, a node or a part",
     firmware},
    {"power", "SET STATE", "", "Turn nodes on or off", power},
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
}};

}  // namespace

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
