// Decides which controllers may be visited now. A turn lasts until the visit's result is stored, so
// the limit also bounds the observations in memory and the updates that wait for the journal.
//
// Invariant: failing controllers, which hold a turn for a whole timeout, never have more than half.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "actors/hardware/rules/controller_protocol.hpp"

namespace muster::hardware {

class turns {
 public:
  explicit turns(std::size_t at_once) : at_once_{at_once} {}

  void take(const std::string& controller, const wish& wanted);
  void forget(const std::string& controller);
  /// The controllers whose turn begins now.
  std::vector<std::string> grant(instant now);
  /// Those whose turn began before `moment`.
  std::vector<std::string> held_since(instant moment) const;

  std::size_t running() const { return running_.size(); }
  std::size_t due(instant now) const;

 private:
  using queue = std::multimap<instant, std::string>;
  struct running_turn {
    instant since;
    urgency level;
  };

  void withdraw(const std::string& controller);
  void end(const std::string& controller);

  std::size_t at_once_;
  std::array<queue, 3> queues_;
  std::unordered_map<std::string, std::pair<urgency, queue::iterator>> waiting_;
  std::unordered_map<std::string, running_turn> running_;
  std::size_t failing_ = 0;
};

}  // namespace muster::hardware
