// UDP sockets of either family that never block.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "messages/error.hpp"

namespace muster {

struct udp_address {
  sockaddr_storage bytes{};
  socklen_t size = sizeof bytes;

  /// Takes a host name too, and blocks to look it up.
  static result<udp_address> resolve(const std::string& host, std::uint16_t port);
  int family() const { return bytes.ss_family; }
  /// Without a zone.
  std::string ip() const;
  std::uint16_t port() const;
  /// The interface of a link-local IPv6 address.
  std::string zone() const;
};

class udp_socket {
 public:
  struct binding {
    udp_address address;
    /// If given, nothing is heard from or sent to any other.
    std::string interface;
    /// Other programs may listen on the port too.
    bool shared = false;
    /// For errors.
    std::string_view purpose = "SSDP";
  };

  static result<udp_socket> open(const binding& where);
  udp_socket(udp_socket&& other) noexcept;
  udp_socket& operator=(udp_socket&& other) noexcept;
  ~udp_socket();

  int descriptor() const { return descriptor_; }
  udp_address address() const;
  result<> join(const udp_address& group, const std::string& interface) const;

  /// A datagram that cannot be sent is lost, as any may be. `source` is one of our IPv4 addresses.
  void send(std::string_view datagram, const udp_address& to, const std::string& source = {}) const;
  /// Nothing if none is waiting. A datagram that is too long fills the buffer.
  std::optional<std::string_view> receive(std::span<char> buffer, udp_address& from) const;

 private:
  explicit udp_socket(int descriptor) : descriptor_{descriptor} {}
  int descriptor_;
};

}  // namespace muster
