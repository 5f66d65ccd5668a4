// What a reading of a switch does to its record, and what it says about the devices on its ports.
//
// Invariant: a failed or partial reading erases nothing, and neither does a MAC that ages out.
#pragma once

#include <expected>
#include <string>
#include <vector>

#include "messages/cabling.hpp"
#include "storage/transaction.hpp"

namespace muster::cabling {

/// A port with more leads to a switch, or to a host of virtual machines. It locates nothing.
inline constexpr std::size_t max_macs_on_edge_port = 8;

/// A port that is no uplink, and has MACs.
struct edge_port {
  std::string name;
  /// Where the plan's cable leads; empty without one.
  std::string device;
  std::string controller;
  /// In this reading, and sorted.
  std::vector<std::string> present;
  /// Only in earlier ones, while the link has stayed up.
  std::vector<std::string> aged;
};

struct switch_news {
  std::string label;
  reach status = reach::unseen;
  /// Empty if the whole switch was read.
  std::string fault;
  std::vector<edge_port> ports;
  /// Silent controllers whose planned ports are all down.
  std::vector<std::string> unplugged;
  /// Controllers whose port has just changed, or whose absent hardware shows there again.
  std::vector<std::string> worth_a_poll;
  /// The address that was read, from which its traps come too.
  std::string ip;
};

result<switch_news> record_reading(storage::transaction& change, const std::string& xname,
                                   const std::expected<switch_reading, failure>& read);

}  // namespace muster::cabling
