#include "tools/sim/fabric/faults.hpp"

#include <algorithm>

#include "config/fabric/files.hpp"
#include "messages/fabric/counters.hpp"
#include "runtime/process/command.hpp"
#include "tools/sim/fabric/ibsim.hpp"

namespace muster::sim {
namespace {

using words = std::vector<std::string>;

constexpr unsigned highest_priority = 15;

struct socket {
  fabric::device owner;
  std::uint8_t number = 0;

  std::string text() const { return fmt::format("\"{}\"[{}]", simulator_id(owner), number); }
};

/// As it was generated. The end that was named comes first.
using cable = std::array<socket, 2>;

result<fabric::subnet> design_in(const std::string& folder) {
  const auto text = fabric::read_capture(folder + "/net");
  return text ? fabric::read_dump(*text, "net")
              : fail(error_kind::unavailable, "no fabric is running in {}", folder);
}

result<fabric::device> device_named(const std::string& folder, std::string_view name) {
  const auto net = design_in(folder);
  if (!net)
    return pass(net);
  const auto found = fabric::graph{*net}.named(name);
  if (found.empty())
    return fail("the fabric has no host or switch '{}'", printable(name));
  return net->devices[found[0]];
}

result<cable> cable_named(const std::string& folder, std::string_view text) {
  const auto colon = text.rfind(':');
  const auto near = device_named(folder, text.substr(0, colon));
  if (!near)
    return pass(near);
  const auto number = colon != text.npos  ? parse_unsigned(text.substr(colon + 1)).value_or(0)
                      : near->is_switch() ? 0
                                          : 1;
  if (number == 0 || number > near->ports.size())
    return fail("'{}' is no link; that is a host, or SWITCH:PORT with a port up to {}",
                printable(text), near->ports.size());
  const auto& own = near->ports[number - 1];
  return cable{{{*near, own.number}, {*design_in(folder)->find(own.peer), own.peer_port}}};
}

result<> tell(const std::string& folder, const std::string& commands) {
  const auto answer = tell_simulator(folder, commands);
  return answer ? result<>{} : pass(answer);
}

result<std::string> run_on(const std::string& folder, words arguments) {
  const auto program = arguments[0];
  arguments.insert(arguments.begin(), folder + "/run");
  const auto ended =
      run_command(arguments, {.max_output = fabric::max_file_bytes, .drops_errors = true});
  if (!ended || ended->status != 0)
    return fail(error_kind::unavailable, "{} has failed; is infiniband-diags installed?", program);
  return ended->output;
}

/// ibsim's console has no command for a width, so that is set as on a real switch: to one lane, or
/// back to what was generated.
result<> set_widths(const std::string& folder, const words& links, bool narrows) {
  const auto listing = run_on(folder, {"ibnetdiscover"});
  const auto net = listing ? fabric::read_dump(*listing, "ibnetdiscover") : pass(listing);
  for (const auto& name : links) {
    const auto ends = net ? cable_named(folder, name) : pass(net);
    if (!ends)
      return pass(ends);
    const auto& [design, number] = (*ends)[(*ends)[0].owner.is_switch() ? 0 : 1];
    const auto* owner = net->find(design.id);
    const auto* now = owner == nullptr ? nullptr : owner->port_at(number);
    const auto lanes = narrows ? 1 : design.port_at(number)->active.width;
    if (now == nullptr && narrows)
      return fail(error_kind::conflict, "{} is down, or cannot be reached", name);
    if (now == nullptr || now->active.width == lanes)
      continue;
    const auto* enabled = lanes == 1   ? "1"
                          : lanes == 2 ? "17"
                          : lanes == 4 ? "3"
                          : lanes == 8 ? "7"
                                       : "15";
    if (const auto done = run_on(folder, {"ibportstate", std::to_string(owner->lid),
                                          std::to_string(number), "width", enabled});
        !done)
      return pass(done);
  }
  return {};
}

result<> degrade(const std::string& folder, const words& given) {
  return set_widths(folder, given, true);
}

result<> pull(const std::string& folder, const words& given) {
  if (const auto whole = device_named(folder, given[0]))
    return tell(folder, fmt::format("Unlink \"{}\"", simulator_id(*whole)));
  const auto ends = cable_named(folder, given[0]);
  return ends ? tell(folder, "Unlink " + (*ends)[0].text()) : pass(ends);
}

/// Only ReLink sends a trap.
std::string connect(const socket& one, const socket& other) {
  return fmt::format("Unlink {0}\nUnlink {1}\nLink {0} {1}\nUnlink {0}\nReLink {0}\n", one.text(),
                     other.text());
}

result<> mend(const std::string& folder, const words& given) {
  words links{given[0]};
  std::string commands;
  if (const auto whole = device_named(folder, given[0])) {
    commands = fmt::format("Error \"{}\" 0\n", simulator_id(*whole));
    links.clear();
    for (const auto& own : whole->ports)
      links.push_back(fmt::format("{}:{}", given[0], own.number));
  }
  for (const auto& name : links) {
    const auto ends = cable_named(folder, name);
    if (!ends)
      return pass(ends);
    for (const auto& end : *ends)
      for (const auto& kind : fabric::counter_kinds)
        commands += fmt::format("PerformanceSet {} PortCounters.{}=0\n", end.text(), kind.name);
    commands += connect((*ends)[0], (*ends)[1]);
  }
  const auto done = tell(folder, commands);
  return done ? set_widths(folder, links, false) : done;
}

result<> swap(const std::string& folder, const words& given) {
  const auto one = cable_named(folder, given[0]);
  const auto other = cable_named(folder, given[1]);
  if (!one || !other)
    return pass(one ? other : one);
  return tell(folder, connect((*one)[0], (*other)[1]) + connect((*other)[0], (*one)[1]));
}

result<> count(const std::string& folder, const words& given) {
  const auto ends = cable_named(folder, given[0]);
  const auto* const kind = std::ranges::find_if(fabric::counter_kinds, [&](const auto& any) {
    return equal_ignoring_case(any.name, given[1]);
  });
  if (!ends || kind == fabric::counter_kinds.end() || !parse_unsigned(given[2]))
    return ends ? fail("give a counter, such as SymbolErrorCounter, and a number") : pass(ends);
  return tell(folder, fmt::format("PerformanceSet {} PortCounters.{}={}", (*ends)[0].text(),
                                  kind->name, given[2]));
}

result<> silence(const std::string& folder, const words& given) {
  const auto whole = device_named(folder, given[0]);
  return whole ? tell(folder, fmt::format("Error \"{}\" 100", simulator_id(*whole))) : pass(whole);
}

result<> change_manager(const std::string& folder, const words& given) {
  const auto on = device_named(folder, given[0]);
  if (!on || on->host.empty())
    return on ? fail("a manager runs on a host") : pass(on);
  const auto priority = given.size() > 1 ? parse_unsigned(given[1]) : std::nullopt;
  if (given.size() > 1 && priority.value_or(highest_priority + 1) > highest_priority)
    return fail("a priority is from 0 to {}", highest_priority);
  return set_manager(folder, on->host, priority);
}

constexpr auto orders = std::to_array<fabric_order>(
    {{"pull", "LINK", "Pull a cable, or all those of a switch", pull},
     {"degrade", "LINK", "Narrow a link to one lane", degrade},
     {"count", "LINK COUNTER VALUE", "Set an error counter at that end of a link", count},
     {"swap", "LINK OTHER", "Swap the far ends of two cables", swap},
     {"silence", "DEVICE", "Make a host or a switch stop answering", silence},
     {"mend", "LINK", "Put a link, or all those of a switch, back as they were", mend},
     {"start-manager", "HOST PRIORITY", "Start an OpenSM", change_manager},
     {"kill-manager", "HOST", "Kill an OpenSM", change_manager}});

}  // namespace

std::span<const fabric_order> fabric_orders() {
  return orders;
}

}  // namespace muster::sim
