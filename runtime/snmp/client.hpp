// Reads switches. Every call returns at once and is answered exactly once, on the client's own
// thread, within a deadline. A caller runs one call at a time for each switch, which bounds the
// queue. That thread owns Net-SNMP, so a process has one client at a time.
#pragma once

#include <chrono>
#include <expected>
#include <functional>
#include <memory>

#include "messages/observation.hpp"
#include "messages/switch_reading.hpp"
#include "runtime/snmp/target.hpp"

namespace muster::snmp {

struct options {
  /// For the answer to one request, which is sent up to `tries` times meanwhile.
  std::chrono::milliseconds request_timeout = std::chrono::seconds{6};
  int tries = 3;
  /// From a call's turn until it is answered with what has been read so far.
  std::chrono::milliseconds reading_timeout = std::chrono::minutes{5};
  /// Each takes a socket. Calls beyond this wait their turn.
  std::size_t switches_at_once = 1000;
};

using callback = std::function<void(std::expected<switch_reading, failure>)>;

class client {
 public:
  explicit client(options settings);
  /// Drops unfinished calls without answering them.
  ~client();

  /// Fails only if the switch gave nothing; otherwise the reading says whether it is partial.
  /// Nothing of a switch is remembered between calls, so its keys and engine id may change.
  void read(target to, callback done);

 private:
  struct implementation;
  std::unique_ptr<implementation> self_;
};

}  // namespace muster::snmp
