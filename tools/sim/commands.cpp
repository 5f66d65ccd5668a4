// A SET is a nodeset. A cabinet or a slot in it stands for all that it holds, and a node for its
// controller, except to `power`.
#include "tools/sim/commands.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <set>

#include "messages/nodeset.hpp"
#include "messages/text.hpp"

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

result<news> slow(room& place, const order& given) {
  const auto delay = parse_unsigned(given.arguments[1]);
  if (!delay || *delay > max_delay_ms)
    return fail("'{}' is not a number of milliseconds up to {}", printable(given.arguments[1]),
                max_delay_ms);
  return for_controllers(
      place, given, [&](site& each, news&) { each.delay = std::chrono::milliseconds{*delay}; });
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

constexpr std::array<command, 11> commands{{
    {"pull", "LOCATION", "", "Take out a blade, a controller, a node or a part", pull},
    {"insert", "LOCATION", "--new", "Put back what was pulled, or with --new put in new hardware",
     insert},
    {"swap", "LOCATION", "", "Replace hardware by new hardware", replace},
    {"move", "FROM TO", "", "Move hardware, in exchange for what is there", relocate},
    {"firmware", "LOCATION VERSION", "", "Set the firmware of a controller, a node or a part",
     firmware},
    {"power", "SET STATE", "", "Turn nodes on or off", power},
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
