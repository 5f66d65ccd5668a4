#include "runtime/snmp/target.hpp"

namespace muster::snmp {

constexpr std::size_t longest_community = 200;
constexpr std::size_t longest_name = 32;
constexpr std::size_t shortest_password = 8;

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
