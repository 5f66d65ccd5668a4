#include "runtime/ipmi/socket.hpp"

#include <netdb.h>

#include <array>
#include <cstring>

namespace muster::ipmi {

std::string socket_address::text() const {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  ::getnameinfo(get(), size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  return bytes.ss_family == AF_INET6 ? fmt::format("[{}]:{}", host.data(), port.data())
                                     : fmt::format("{}:{}", host.data(), port.data());
}

std::optional<socket_address> resolve(const endpoint& where, bool may_look_up) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV | (may_look_up ? 0 : AI_NUMERICHOST),
                       .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(where.host.c_str(), std::to_string(where.port).c_str(), &hints, &found) != 0)
    return std::nullopt;
  // Many controllers that have both kinds of address take IPMI only over IPv4.
  const auto* chosen = found;
  for (const auto* each = found; each != nullptr; each = each->ai_next)
    if (each->ai_family == AF_INET && chosen->ai_family != AF_INET)
      chosen = each;
  socket_address address{.size = chosen->ai_addrlen};
  std::memcpy(&address.bytes, chosen->ai_addr, chosen->ai_addrlen);
  ::freeaddrinfo(found);
  return address;
}

int open_udp(int family) {
  return ::socket(family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

}  // namespace muster::ipmi
