// Hears Redfish controllers announce themselves, on a thread of its own.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "messages/error.hpp"
#include "messages/observation.hpp"

namespace muster::ssdp {

struct options {
  /// Where unicast announcements arrive. Port 0 picks a free one.
  std::string host = "127.0.0.1";
  std::uint16_t port = 1900;
  /// The interfaces on which to join the multicast group, and to search.
  std::vector<std::string> interfaces;
  /// HOST:PORT of further responders, searched by unicast.
  std::vector<std::string> search_targets;
  /// Gets the announcements and search replies that have arrived since its last call. It runs on
  /// the listener's thread, and must not block.
  std::function<void(std::vector<announcement>)> heard;
};

class listener {
 public:
  /// Sends M-SEARCH as it starts, and repeats it twice, because datagrams get lost.
  static result<std::unique_ptr<listener>> start(options settings);
  virtual ~listener() = default;
  virtual std::uint16_t port() const = 0;
  /// The datagrams that were dropped as malformed.
  virtual std::uint64_t malformed() const = 0;
};

}  // namespace muster::ssdp
