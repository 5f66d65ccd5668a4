// What the hub asks of muster-sweep on its standard input, and what that answers on its output.
#pragma once

#include "messages/fabric/model.hpp"

namespace muster::fabric {

/// One device as a light sweep looks at it.
struct lookout {
  /// The exit ports of a directed route, a byte each.
  std::string path;
  /// The ports to ask about, a byte each, and a digest of what they said in the heavy sweep.
  std::string ports;
  std::int64_t digest = 0;

  static void fields(auto& self, auto&& field) {
    field("path", self.path);
    field("ports", self.ports);
    field("digest", self.digest);
  }
};

struct sweep_order {
  /// The local adapter and port. Empty and 0 for the first that is active.
  std::string device;
  std::uint8_t port = 0;
  /// With these the sweep is light.
  std::vector<lookout> lookouts;
  bool reads_keys = false;

  static void fields(auto& self, auto&& field) {
    field("device", self.device);
    field("port", self.port);
    field("lookouts", self.lookouts);
    field("reads_keys", self.reads_keys);
  }
};

struct sweep_report {
  /// Why there is no result, or empty.
  std::string fault;
  bool has_no_adapter = false;
  /// Of a light sweep.
  bool has_changed = false;
  /// Of a heavy sweep.
  subnet found;
  std::vector<lookout> lookouts;

  static void fields(auto& self, auto&& field) {
    field("fault", self.fault);
    field("no_adapter", self.has_no_adapter);
    field("changed", self.has_changed);
    field("found", self.found);
    field("lookouts", self.lookouts);
  }
};

/// It comes before and after the report, since libraries and wrappers print too.
inline constexpr std::string_view report_mark = "\nmuster-sweep 1\n";

}  // namespace muster::fabric
