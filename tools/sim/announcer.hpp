// The controllers' side of SSDP: announcements and replies to searches, each sent from its
// controller's own address, at a pace that an ordinary receive buffer can take.
#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "runtime/udp/udp.hpp"
#include "tools/sim/room.hpp"

namespace muster::sim {

class announcer {
 public:
  enum class word { alive, byebye, reply };

  /// `listener` is HOST:PORT on loopback, or empty if nobody is to be told unasked.
  static result<announcer> open(const room& place, const std::string& listener,
                                std::chrono::seconds max_age);

  /// Where searches are answered.
  std::uint16_t port() const { return socket_.address().port(); }
  void announce(std::vector<const site*> speakers, word what);
  /// Takes in searches and sends a few datagrams. Returns when to call it again.
  std::chrono::milliseconds step(std::uint16_t https_port);

 private:
  struct round {
    std::vector<const site*> speakers;
    word what = word::alive;
    udp_address to;
    std::size_t sent = 0;
  };

  announcer(const room& place, udp_socket socket, std::chrono::seconds max_age)
      : room_{&place}, socket_{std::move(socket)}, max_age_{max_age} {}
  void take_searches();
  std::string datagram(const site& speaker, word what, std::uint16_t https_port) const;

  const room* room_;
  udp_socket socket_;
  std::chrono::seconds max_age_;
  std::optional<udp_address> listener_;
  std::deque<round> rounds_;
};

}  // namespace muster::sim
