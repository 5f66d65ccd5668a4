// Network addresses as text, each with one normal form so that equal addresses compare equal.
// Nothing here looks up a name.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "messages/error.hpp"

namespace muster {

/// Takes colons, dashes, blanks, Cisco's dots or no separator. Gives aa:bb:cc:dd:ee:ff.
std::optional<std::string> normalize_mac(std::string_view text);

/// IPv4 or IPv6, without brackets or zone. An IPv4 address mapped into IPv6 comes back as IPv4.
std::optional<std::string> normalize_ip(std::string_view text);

/// Letters, digits, '-', '_' and '.', with a letter or digit at both ends; at most 253 of them.
bool is_host_name(std::string_view text);

/// localhost, 127.0.0.0/8 or ::1.
bool is_loopback(std::string_view host);

class ip_range {
 public:
  /// ADDRESS/LENGTH, or one address. Host bits may be set.
  static result<ip_range> parse(std::string_view cidr);

  /// False for whatever is not an address of the same family. A zone is ignored.
  bool contains(std::string_view ip) const;
  bool is_v4() const { return v4_; }
  unsigned prefix_length() const { return prefix_length_; }
  /// The address as written, host bits included, plus `offset`; nothing if that is out of range.
  std::optional<std::string> address_at(std::uint32_t offset) const;
  /// Keeps the host bits.
  std::string to_string() const;

 private:
  std::array<std::uint8_t, 16> bytes_{};
  bool v4_ = false;
  unsigned prefix_length_ = 0;
};

struct endpoint {
  /// An IPv6 address has no brackets here.
  std::string host;
  std::uint16_t port = 0;
  bool operator==(const endpoint&) const = default;

  static void fields(auto& self, auto&& field) {
    field("host", self.host);
    field("port", self.port);
  }
};

/// HOST:PORT or [IPV6]:PORT. The port may be 0.
result<endpoint> parse_endpoint(std::string_view host_port);
std::string to_string(const endpoint& where);

/// Turns HOST, HOST:PORT, an IPv6 address, or an https, http or ipmi URL whose path is empty or
/// within /redfish into scheme://host[:port]. The scheme defaults to https, and its usual port is
/// left out.
result<std::string> origin_of(std::string_view address);

/// Whether the controller at this origin is reached over IPMI instead of Redfish.
bool is_ipmi(std::string_view origin);

/// The host and port of anything that `origin_of` takes.
result<endpoint> endpoint_of(std::string_view address);

/// The MAC that a liquid-cooled cabinet gives to a chassis, node or router controller; nothing for
/// a place that such a cabinet does not have. An empty prefix means 02.
std::optional<std::string> computed_mac(std::string_view controller_xname,
                                        std::string_view mac_prefix);

/// Likewise its IPv4 address, counted from the cabinet's `controller_base`.
std::optional<std::string> computed_ip(std::string_view controller_xname,
                                       std::string_view controller_base);

/// The MAC from which an IPv6 address was made, if it was. Takes brackets and a zone.
std::optional<std::string> mac_of_eui64(std::string_view ipv6);

}  // namespace muster
