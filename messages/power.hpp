// What can be done to one node's power through its controller, in terms that know no protocol.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "messages/inventory.hpp"

namespace muster {

/// `shut_down` asks the operating system. `force_off` and `restart` do not.
enum class power_signal { on, shut_down, force_off, restart, nmi };
constexpr auto names_of(power_signal /*tag*/) {
  return name_list("on", "shut_down", "force_off", "restart", "nmi");
}

/// `none` takes an earlier choice back.
enum class boot_device { none, pxe, disk, cd, usb, http, bios };
constexpr auto names_of(boot_device /*tag*/) {
  return name_list("none", "pxe", "disk", "cd", "usb", "http", "bios");
}

struct power_reading {
  /// On, Off, Empty, or Populated if the controller does not say.
  state power = state::populated;
  /// It is on its way out of that state.
  bool changing = false;
  std::vector<power_signal> offered;
  /// Changes when the node restarts. Empty if the controller keeps no such thing.
  std::string boot_mark;
  /// The controller's own id for the node, which spares later calls the search.
  std::string id;

  bool offers(power_signal signal) const { return std::ranges::count(offered, signal) > 0; }

  static void fields(auto& self, auto&& field) {
    field("power", self.power);
    field("changing", self.changing);
    field("offered", self.offered);
    field("boot_mark", self.boot_mark);
    field("id", self.id);
  }
};

/// What came of a signal that went out. One that certainly did not is a `failure` instead.
struct receipt {
  enum class kind { accepted, declined, unknown };

  kind what = kind::accepted;
  std::string reason;

  friend constexpr auto names_of(kind /*tag*/) {
    return name_list("accepted", "declined", "unknown");
  }
  static void fields(auto& self, auto&& field) {
    field("what", self.what);
    field("reason", self.reason);
  }
};

}  // namespace muster
