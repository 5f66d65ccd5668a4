// Generated subnets that a test damages by hand.
#pragma once

#include <algorithm>

#include "config/fabric/files.hpp"
#include "messages/fabric/checks.hpp"
#include "messages/fabric/views.hpp"
#include "tools/sim/fabric/shapes.hpp"

namespace muster::test {

/// With all ports active.
inline fabric::subnet generated(const std::string& shape, unsigned hosts = 2, unsigned cables = 1) {
  auto net = sim::make_fabric({shape, hosts, cables}).value();
  net.name = "ib0";
  for (auto& one : net.devices)
    for (auto& own : one.ports)
      own.state = fabric::port_state::active;
  return net;
}

inline fabric::device& named(fabric::subnet& net, std::string_view name) {
  return net.devices[fabric::graph{net}.named(name).at(0)];
}

/// Changes both ends of a link.
inline void at_link(fabric::subnet& net, std::string_view name, std::uint8_t number,
                    const auto& change) {
  auto& near = named(net, name).port_for(number);
  change(net.find(near.peer)->port_for(near.peer_port));
  change(near);
}

/// As a scan shows it.
inline void unplug(fabric::subnet& net, std::string_view name, std::uint8_t number) {
  at_link(net, name, number, [](fabric::port& end) {
    end = {.number = end.number, .state = fabric::port_state::down};
  });
  std::erase_if(net.devices, [](const fabric::device& one) {
    return std::ranges::all_of(one.ports, [](auto& own) { return own.peer == 0; });
  });
}

/// A line "KIND: TEXT" for each finding.
inline std::string checked(const fabric::subnet& net, const fabric::expectations& wanted = {}) {
  std::vector<std::string> lines;
  for (const auto& one : check_subnet(fabric::graph{net}, wanted))
    lines.push_back(fmt::format("{}: {}", name_of(one.kind), one.text));
  return join(lines, "\n");
}

}  // namespace muster::test
