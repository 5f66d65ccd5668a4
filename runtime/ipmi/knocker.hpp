// Finds out whether controllers answer at all, any number of them on one thread. FreeIPMI blocks a
// thread for each session, so only those that do answer are given one.
#pragma once

#include <sys/eventfd.h>

#include <chrono>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

#include "messages/time.hpp"
#include "runtime/ipmi/socket.hpp"

namespace muster::ipmi {

class knocker {
 public:
  /// Called on the knocker's thread, with whether the controller has answered.
  using handler = std::function<void(bool)>;

  explicit knocker(std::chrono::milliseconds patience);
  /// Drops what waits.
  ~knocker();

  /// From any thread. The caller bounds how many wait.
  void knock(const socket_address& at, handler done);

 private:
  struct door {
    socket_address address;
    std::vector<handler> waiting;
    std::uint64_t number = 0;
    unsigned knocks = 0;
  };
  struct turn {
    instant due;
    std::string door;
    std::uint64_t number = 0;
  };

  void run(const std::stop_token& stop);
  /// Returns whether more are queued.
  bool admit();
  void send(const std::string& key, door& to);
  void receive(int socket);
  void repeat();
  void conclude(const std::string& key, bool answered);

  std::chrono::microseconds interval_;
  descriptor v4_{open_udp(AF_INET)};
  descriptor v6_{open_udp(AF_INET6)};
  descriptor wake_{::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
  std::mutex mutex_;
  std::deque<std::pair<socket_address, handler>> queued_;

  // The thread's own.
  std::unordered_map<std::string, door> doors_;
  std::deque<turn> turns_;
  std::uint64_t last_number_ = 0;
  std::jthread thread_;
};

}  // namespace muster::ipmi
