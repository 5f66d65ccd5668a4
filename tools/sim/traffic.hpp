// Counts what the controllers are asked, and keeps the requests in a few bytes each for replay.
#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "messages/http.hpp"
#include "messages/value.hpp"
#include "tools/sim/room.hpp"

namespace muster::sim {

class traffic {
 public:
  void count(const site& controller, const http_request& request);
  /// A connection counts once it has carried a request.
  value summary() const;
  /// "METHOD URL" for each request in order, one a line.
  result<std::string> urls(std::uint16_t port) const;

 private:
  struct tally {
    std::uint64_t connections = 0;
    std::uint64_t requests = 0;
  };

  std::unordered_map<const site*, tally> tallies_;
  /// Each "METHOD PATH" once.
  std::unordered_set<std::string> lines_;
  std::deque<std::pair<const site*, const std::string*>> log_;
  bool overflowed_ = false;
};

}  // namespace muster::sim
