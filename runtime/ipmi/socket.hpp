// The little of UDP that the client does itself.
#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <optional>
#include <string>
#include <utility>

#include "messages/address.hpp"
#include "runtime/process/descriptor.hpp"

namespace muster::ipmi {

struct socket_address {
  sockaddr_storage bytes{};
  socklen_t size = sizeof bytes;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&bytes); }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&bytes); }
  /// ADDRESS:PORT in digits, as FreeIPMI takes it.
  std::string text() const;
};

/// It blocks only if it `may_look_up` a name.
std::optional<socket_address> resolve(const endpoint& where, bool may_look_up);

/// One that never blocks.
int open_udp(int family);

}  // namespace muster::ipmi
