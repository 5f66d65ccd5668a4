#include "runtime/snmp/target.hpp"

#include <netdb.h>

namespace muster::snmp {
namespace {

constexpr std::size_t longest_community = 200;
constexpr std::size_t longest_name = 32;
constexpr std::size_t shortest_password = 8;

template <named_enum E>
result<E> protocol_named(std::string_view what, std::string_view given) {
  const auto plain = [](std::string_view name) {
    auto text = to_lower(name);
    std::erase(text, '-');
    return text == "sha1" ? "sha" : text == "aes128" ? "aes" : text;
  };
  std::vector<std::string> known;
  for (const auto name : names_of(E{})) {
    if (plain(name) == plain(given))
      return *parse_enum<E>(name);
    known.emplace_back(name);
  }
  return fail("{} is one of {}", what, join(known, ", "));
}

}  // namespace

result<auth_protocol> auth_named(std::string_view name) {
  return protocol_named<auth_protocol>("auth", name);
}

result<privacy_protocol> privacy_named(std::string_view name) {
  return protocol_named<privacy_protocol>("priv", name);
}

/// IPv4 goes first, since few switches answer SNMP over IPv6.
result<std::string> look_up(const std::string& host) {
  const addrinfo wanted{.ai_socktype = SOCK_DGRAM};
  addrinfo* all = nullptr;
  if (const int fault = ::getaddrinfo(host.c_str(), nullptr, &wanted, &all); fault != 0)
    return fail(error_kind::unavailable, "cannot look up {}: {}", host, ::gai_strerror(fault));
  const auto* chosen = all;
  for (const auto* one = all; one != nullptr && chosen->ai_family != AF_INET; one = one->ai_next)
    if (one->ai_family == AF_INET)
      chosen = one;
  char address[NI_MAXHOST] = "";
  ::getnameinfo(chosen->ai_addr, chosen->ai_addrlen, address, sizeof address, nullptr, 0,
                NI_NUMERICHOST);
  ::freeaddrinfo(all);
  return address;
}

result<> check(const target& to) {
  const auto& host = to.address.host;
  if (!normalize_ip(host.substr(0, host.find('%'))))
    return fail("'{}' is not an IP address", printable(host));
  if (to.address.port == 0)
    return fail("a switch cannot be on port 0");
  if (!to.v3) {
    if (to.community.empty() || to.community.size() > longest_community)
      return fail("a community has 1 to {} characters", longest_community);
    return {};
  }
  if (to.v3->name.empty() || to.v3->name.size() > longest_name || to.v3->name.contains('\0'))
    return fail("an SNMPv3 user's name has 1 to {} characters", longest_name);
  if (to.v3->context.size() > longest_name || to.v3->context.contains('\0'))
    return fail("an SNMPv3 context has at most {} characters", longest_name);
  if (to.v3->auth_password.size() < shortest_password ||
      to.v3->privacy_password.size() < shortest_password)
    return fail("an SNMPv3 password has at least {} characters", shortest_password);
  return {};
}

}  // namespace muster::snmp
