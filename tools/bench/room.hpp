// A running muster-sim, whose controllers have planned addresses on loopback.
#pragma once

#include "tools/bench/daemon.hpp"

namespace muster::bench {

inline constexpr std::size_t nodes_per_controller = 2;
/// With the node's own board.
inline constexpr std::size_t parts_per_node = 20;

/// Both count from 0, and fill cabinets in natural order.
std::string controller_xname(std::size_t index);
std::string node_xname(std::size_t index);
std::string node_name(std::size_t index);

struct request {
  std::string method;
  std::string url;
};
/// The requests to one controller, in order.
using visit = std::vector<request>;

class room {
 public:
  explicit room(std::size_t controllers);

  std::size_t controllers() const { return controllers_; }
  std::size_t nodes() const { return controllers_ * nodes_per_controller; }
  std::string user() const { return simulator_.description()["user"].text(); }
  std::string password() const { return simulator_.description()["password"].text(); }
  /// As CSV.
  std::string plan() const;

  /// One of muster-sim's commands.
  void order(std::vector<std::string> words) const;
  /// Has each controller make its key, which it does at first contact, and forgets that traffic.
  void warm_up() const;
  /// The simulator's counts of connections and requests, which then start again.
  value take_counts() const;
  /// The requests since the counts started.
  std::vector<visit> visits() const;

 private:
  std::string port_suffix() const;

  std::size_t controllers_;
  workspace files_;
  daemon simulator_;
};

}  // namespace muster::bench
