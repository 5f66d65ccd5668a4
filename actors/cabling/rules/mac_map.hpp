// Which MAC is on which port, by the latest reading of each switch.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "actors/cabling/rules/switch_machine.hpp"

namespace muster::cabling {

/// A planned port on which a machine has been seen.
struct port_match {
  /// "SWITCH port NAME", for people.
  std::string port;
  std::string controller;
  /// Which of the controller's own MACs is meant.
  std::string controller_mac;
  /// All that the port has now.
  std::vector<std::string> macs;

  bool operator==(const port_match&) const = default;
};

class mac_map {
 public:
  /// The switches that are polled. What others have said is forgotten.
  void expect(const std::vector<std::string>& xnames);
  /// Returns the MACs that the switch has or had.
  std::set<std::string> take(switch_read read);

  /// Only readings that began at `since` or later count. The host's MAC is used if no switch has
  /// one of the controller's on a planned port. The error says what is awaited.
  std::expected<port_match, std::string> locate(const std::vector<std::string>& controller_macs,
                                                const std::string& host_mac, instant since) const;

 private:
  struct entry {
    const switch_read* from;
    const edge_port* port;
    bool is_present;
  };

  std::vector<entry> entries_of(const std::string& mac, instant since) const;
  void forget(const switch_read& read);
  void summarise();

  /// Nothing for one that has not been read yet.
  std::map<std::string, std::optional<switch_read>> switches_;
  std::unordered_multimap<std::string, entry> entries_;
  /// When the oldest of the readings began; nothing while a switch has none.
  std::optional<instant> oldest_;
  std::string unread_;
};

}  // namespace muster::cabling
