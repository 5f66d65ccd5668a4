// Parts, and what a node or a controller holds. Such a location is the holder of its parts.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "messages/names_of.hpp"
#include "messages/value.hpp"

namespace muster {

enum class state { empty, populated, off, on, standby, halt, ready };
constexpr auto names_of(state /*tag*/) {
  return name_list("Empty", "Populated", "Off", "On", "Standby", "Halt", "Ready");
}

enum class flag { ok, warning, alert };
constexpr auto names_of(flag /*tag*/) {
  return name_list("OK", "Warning", "Alert");
}

/// `node` and `controller` are the holder's own board. `gpu` is any accelerator.
enum class part_kind { node, cpu, gpu, dimm, drive, nic, controller, chassis, psu };
constexpr auto names_of(part_kind /*tag*/) {
  return name_list("node", "cpu", "gpu", "dimm", "drive", "nic", "controller", "chassis", "psu");
}

struct part {
  part_kind kind = part_kind::node;
  /// An xname when stored. In an observation it is what follows the holder's xname, such as "d3"
  /// or "g0k1", and empty for the holder's own board. A controller's enclosure is "e0", and the
  /// power supplies in that are "e0t0" and so on.
  std::string location;
  /// The controller's own id for the place, such as "DIMM.Socket.A1". It is unique among the
  /// holder's parts of this kind, and stays the same when the part or the whole node is replaced.
  std::string slot;
  std::string manufacturer;
  std::string model;
  std::string part_number;
  /// Empty if the device gave none, or a filler.
  std::string serial;
  /// Further facts by name, such as capacity_mib, cores, firmware and macs. Never a reading that
  /// changes by itself.
  value details;

  bool operator==(const part&) const = default;
  static void fields(auto& self, auto&& field) {
    field("kind", self.kind);
    field("location", self.location);
    field("slot", self.slot);
    field("manufacturer", self.manufacturer);
    field("model", self.model);
    field("part_number", self.part_number);
    field("serial", self.serial);
    field("details", self.details);
  }
};

struct network_interface {
  std::string mac;
  std::string name;
  /// The link between a host and its controller, whose MAC identifies nothing.
  bool host_link = false;
  /// Derived from the controller's MAC, because the system lists no interface.
  bool guessed = false;

  bool operator==(const network_interface&) const = default;
  static void fields(auto& self, auto&& field) {
    field("mac", self.mac);
    field("name", self.name);
    field("host_link", self.host_link);
    field("guessed", self.guessed);
  }
};

struct inventory {
  static constexpr std::string_view table = "inventory";

  /// Present parts only, by kind and then in the natural order of their locations.
  std::vector<part> parts;
  /// In the order of their MACs, each once.
  std::vector<network_interface> interfaces;
  /// Version by component.
  std::map<std::string, std::string> firmware;
  /// The locations of slots that once held a part, by "KIND/SLOT", so that they keep their xnames.
  std::map<std::string, std::string> vacated;

  bool operator==(const inventory&) const = default;
  static void fields(auto& self, auto&& field) {
    field("parts", self.parts);
    field("interfaces", self.interfaces);
    field("firmware", self.firmware);
    field("vacated", self.vacated);
  }
};

}  // namespace muster
