// The switches of a simulated room, and the cables between them and its controllers. No I/O.
#pragma once

#include <string>
#include <vector>

#include "messages/address.hpp"
#include "messages/plan.hpp"

namespace muster::sim {

struct site;
class room;

struct switch_socket {
  std::string name;
  std::uint32_t mtu = 1500;
  /// Null if the cable leads to nothing that is simulated.
  site* device = nullptr;
  /// Which of the device's nodes has the cable; none for the controller itself.
  std::optional<std::size_t> node;
  /// The name of the switch to which it leads instead.
  std::string neighbour;
  bool plugged = true;

  /// Of what is at the other end and has power; else empty.
  std::string mac(const room& place) const;
};

struct switch_box {
  std::string xname;
  std::string name;
  endpoint address;
  bool on = true;
  /// Those that the plan names, and last "uplink".
  std::vector<switch_socket> ports;
};

/// The planned switches that have an address and a port of their own on loopback.
std::vector<switch_box> wire_up(const plan& design, const room& place);

}  // namespace muster::sim
