// The socket calls.
#include "runtime/udp/udp.hpp"

#include <arpa/inet.h>
#include <net/if.h>
#include <netdb.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <system_error>
#include <utility>

#include "messages/address.hpp"

namespace muster {
namespace {

/// A whole machine room answers a search within two seconds.
constexpr int receive_buffer_bytes = 32 << 20;
/// As the UPnP architecture advises.
constexpr int multicast_hops = 2;

const sockaddr_in& as_v4(const udp_address& address) {
  return reinterpret_cast<const sockaddr_in&>(address.bytes);
}

const sockaddr_in6& as_v6(const udp_address& address) {
  return reinterpret_cast<const sockaddr_in6&>(address.bytes);
}

bool set(int socket, int level, int option, const auto& setting) {
  return ::setsockopt(socket, level, option, &setting, sizeof setting) == 0;
}

std::string last_error() {
  return std::system_category().message(errno);
}

}  // namespace

result<udp_address> udp_address::resolve(const std::string& host, std::uint16_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (const int fault = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found))
    return fail("cannot resolve {}: {}", host, ::gai_strerror(fault));
  udp_address address{.size = found->ai_addrlen};
  std::memcpy(&address.bytes, found->ai_addr, found->ai_addrlen);
  ::freeaddrinfo(found);
  return address;
}

std::string udp_address::ip() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (family() == AF_INET)
    return ::inet_ntop(AF_INET, &as_v4(*this).sin_addr, text.data(), text.size());
  ::inet_ntop(AF_INET6, &as_v6(*this).sin6_addr, text.data(), text.size());
  return normalize_ip(text.data()).value_or("");
}

std::uint16_t udp_address::port() const {
  return ntohs(family() == AF_INET ? as_v4(*this).sin_port : as_v6(*this).sin6_port);
}

std::string udp_address::zone() const {
  std::array<char, IF_NAMESIZE> name{};
  if (family() == AF_INET6 && as_v6(*this).sin6_scope_id != 0)
    ::if_indextoname(as_v6(*this).sin6_scope_id, name.data());
  return name.data();
}

result<udp_socket> udp_socket::open(const binding& where) {
  const int socket = ::socket(where.address.family(), SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  udp_socket made{socket};
  const auto refusal = [&] {
    const auto cause = last_error();
    return fail(error_kind::unavailable, "cannot listen for {} on {}: {}", where.purpose,
                where.interface.empty()
                    ? to_string(endpoint{where.address.ip(), where.address.port()})
                    : where.interface,
                cause);
  };
  if (socket < 0)
    return refusal();
  // Only root may exceed net.core.rmem_max.
  if (!set(socket, SOL_SOCKET, SO_RCVBUFFORCE, receive_buffer_bytes))
    set(socket, SOL_SOCKET, SO_RCVBUF, receive_buffer_bytes);
  set(socket, SOL_SOCKET, SO_REUSEADDR, int{where.shared});
  // By default, a socket hears every group that any program on the host has joined.
  set(socket, IPPROTO_IP, IP_MULTICAST_ALL, 0);
  set(socket, IPPROTO_IPV6, IPV6_MULTICAST_ALL, 0);
  set(socket, IPPROTO_IP, IP_MULTICAST_TTL, multicast_hops);
  if (!where.interface.empty()) {
    set(socket, IPPROTO_IPV6, IPV6_V6ONLY, 1);
    if (::setsockopt(socket, SOL_SOCKET, SO_BINDTODEVICE, where.interface.c_str(),
                     where.interface.size()) != 0)
      return refusal();
  }
  if (::bind(socket, reinterpret_cast<const sockaddr*>(&where.address.bytes), where.address.size) !=
      0)
    return refusal();
  return made;
}

udp_socket::udp_socket(udp_socket&& other) noexcept
    : descriptor_{std::exchange(other.descriptor_, -1)} {}

udp_socket& udp_socket::operator=(udp_socket&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

udp_socket::~udp_socket() {
  if (descriptor_ >= 0)
    ::close(descriptor_);
}

udp_address udp_socket::address() const {
  udp_address own;
  ::getsockname(descriptor_, reinterpret_cast<sockaddr*>(&own.bytes), &own.size);
  return own;
}

result<> udp_socket::join(const udp_address& group, const std::string& interface) const {
  const group_req membership{::if_nametoindex(interface.c_str()), group.bytes};
  if (!set(descriptor_, group.family() == AF_INET ? IPPROTO_IP : IPPROTO_IPV6, MCAST_JOIN_GROUP,
           membership))
    return fail(error_kind::unavailable, "cannot join the SSDP group on {}: {}", interface,
                last_error());
  return {};
}

void udp_socket::send(std::string_view datagram, const udp_address& to,
                      const std::string& source) const {
  auto name = to.bytes;
  iovec payload{const_cast<char*>(datagram.data()), datagram.size()};
  msghdr header{.msg_name = &name, .msg_namelen = to.size, .msg_iov = &payload, .msg_iovlen = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(in_pktinfo))> control{};
  if (in_pktinfo origin{}; ::inet_pton(AF_INET, source.c_str(), &origin.ipi_spec_dst) == 1) {
    header.msg_control = control.data();
    header.msg_controllen = control.size();
    auto* entry = reinterpret_cast<cmsghdr*>(control.data());
    entry->cmsg_len = CMSG_LEN(sizeof origin);
    entry->cmsg_level = IPPROTO_IP;
    entry->cmsg_type = IP_PKTINFO;
    std::memcpy(CMSG_DATA(entry), &origin, sizeof origin);
  }
  ::sendmsg(descriptor_, &header, MSG_NOSIGNAL);
}

std::optional<std::string_view> udp_socket::receive(std::span<char> buffer,
                                                    udp_address& from) const {
  from.size = sizeof from.bytes;
  const auto size = ::recvfrom(descriptor_, buffer.data(), buffer.size(), 0,
                               reinterpret_cast<sockaddr*>(&from.bytes), &from.size);
  if (size < 0)
    return std::nullopt;
  return std::string_view{buffer.data(), static_cast<std::size_t>(size)};
}

}  // namespace muster
