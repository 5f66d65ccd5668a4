// A worker's part in the agents' traffic. Heartbeats stop here, and equal messages travel as one.
#pragma once

#include <unordered_map>

#include "actors/cluster/rules/protocol.hpp"

namespace muster::cluster {

class relay {
 public:
  explicit relay(std::chrono::milliseconds heartbeat) : silence_{agent_silence(heartbeat)} {}

  /// Leaves in it only what is news to the hub.
  void sift(std::vector<link_arrival>& arrivals, instant now);
  /// The agents that have fallen silent since the last call.
  std::vector<link_arrival> sweep(instant now);
  std::size_t connected() const { return sessions_.size(); }

 private:
  struct session {
    std::string peer;
    std::string boot_id;
    instant due;
  };

  std::chrono::milliseconds silence_;
  std::unordered_map<std::string, session> sessions_;
};

/// Gathers frames under their bytes. Each agent's messages stay in their order.
class folder {
 public:
  void add(std::string frame, std::uint32_t kind, std::string node, std::string peer,
           std::uint64_t number = 0);
  void add(link_arrival arrival);
  bool empty() const { return folded_.empty(); }
  std::vector<folded_frame> take();

 private:
  std::vector<folded_frame> folded_;
  /// The latest place of each frame, and of each node.
  std::unordered_map<std::string, std::size_t> frames_;
  std::unordered_map<std::string, std::size_t> nodes_;
};

/// Each peer gets the prefix. What cannot be read is left out.
std::vector<link_arrival> unfold_arrivals(const std::vector<folded_frame>& folded,
                                          const std::string& prefix);

}  // namespace muster::cluster
