// A relay on loopback between FreeIPMI and one controller. FreeIPMI repeats every request whose
// reply is late, under a new sequence number, and cannot be told not to. For a reset that would be
// a second reset, so the gate holds the repetitions back.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "runtime/ipmi/socket.hpp"

namespace muster::ipmi {

class gate {
 public:
  explicit gate(const socket_address& controller);
  ~gate();

  bool works() const { return thread_.joinable(); }
  /// What FreeIPMI is to talk to.
  const socket_address& entrance() const { return entrance_; }

  /// Lets the next datagram through to the controller, and none after it.
  void pass_only_one() { mode_ = mode::one; }
  /// Drops what was held back.
  void pass_all();

 private:
  enum class mode { all, one, none };

  void run(const std::stop_token& stop);
  void forward();

  descriptor inner_{open_udp(AF_INET)};
  descriptor outer_;
  descriptor wake_;
  socket_address entrance_;
  std::atomic<mode> mode_ = mode::all;
  std::mutex forwarding_;
  std::optional<socket_address> library_;
  std::jthread thread_;
};

}  // namespace muster::ipmi
