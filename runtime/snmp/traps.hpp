// Hears SNMP traps. Nothing in one is believed: it is only a reason to read the switch that sent
// it.
#pragma once

#include <functional>
#include <memory>
#include <set>

#include "messages/address.hpp"

namespace muster::snmp {

struct trap {
  /// It tells of a link or a restart. One of SNMPv3 is encrypted, and always counts.
  bool matters = false;
  /// For an inform of SNMPv2c, which is repeated until it gets this.
  std::string acknowledgement;
};

trap read_trap(std::string_view datagram);

class trap_listener {
 public:
  /// `heard` runs on the listener's thread, at most 20 times a second, with the senders' addresses.
  static result<std::unique_ptr<trap_listener>> start(
      const endpoint& where, std::function<void(std::set<std::string>)> heard);
  virtual ~trap_listener() = default;
  virtual endpoint address() const = 0;
};

}  // namespace muster::snmp
