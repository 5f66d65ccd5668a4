// Reads and writes addresses, and computes those of liquid-cooled controllers from their xnames.
#include "messages/address.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>

#include "messages/text.hpp"
#include "messages/xname.hpp"

namespace muster {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t max_host_length = 253;

/// IPv4 is held in its mapped form, ::ffff:a.b.c.d.
using ip_bytes = std::array<std::uint8_t, 16>;
constexpr std::array<std::uint8_t, 12> mapped_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

bool is_mapped(const ip_bytes& bytes) {
  return std::equal(mapped_prefix.begin(), mapped_prefix.end(), bytes.begin());
}

std::optional<ip_bytes> parse_ip(std::string_view text) {
  if (text.size() >= INET6_ADDRSTRLEN || text.contains('\0'))
    return std::nullopt;
  const std::string terminated{text};
  ip_bytes bytes{};
  std::ranges::copy(mapped_prefix, bytes.begin());
  const int done = text.contains(':')
                       ? inet_pton(AF_INET6, terminated.c_str(), bytes.data())
                       : inet_pton(AF_INET, terminated.c_str(), &bytes[mapped_prefix.size()]);
  return done == 1 ? std::optional{bytes} : std::nullopt;
}

/// As a socket or a URL gives it: perhaps in brackets, perhaps with a zone.
std::optional<ip_bytes> parse_peer(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']'))
    text = text.substr(1, text.size() - 2);
  return parse_ip(text.contains(':') ? text.substr(0, text.find('%')) : text);
}

std::string format_ip(const ip_bytes& bytes) {
  if (is_mapped(bytes))
    return fmt::format("{}.{}.{}.{}", bytes[12], bytes[13], bytes[14], bytes[15]);
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

std::string format_mac(const std::array<unsigned, 6>& bytes) {
  return fmt::format("{:02x}:{:02x}:{:02x}:{:02x}:{:02x}:{:02x}", bytes[0], bytes[1], bytes[2],
                     bytes[3], bytes[4], bytes[5]);
}

std::optional<unsigned> parse_byte(std::string_view hex) {
  unsigned byte = 0;
  const auto [end, fault] = std::from_chars(hex.begin(), hex.end(), byte, 16);
  if (hex.size() > 2 || fault != std::errc{} || end != hex.end())
    return std::nullopt;
  return byte;
}

bool is_alphanumeric(char letter) {
  return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z');
}

std::optional<std::string> normalize_host(std::string_view host) {
  if (const auto percent = host.find('%'); percent != npos && host.contains(':')) {
    auto zone = host.substr(percent + 1);
    if (zone.size() > 2 && zone.starts_with("25"))  // The percent sign, escaped for a URL.
      zone.remove_prefix(2);
    const auto ip = normalize_ip(host.substr(0, percent));
    if (!ip || !ip->contains(':') || !is_host_name(zone))
      return std::nullopt;
    return fmt::format("{}%{}", *ip, zone);
  }
  if (const auto bytes = parse_ip(host))
    return format_ip(*bytes);
  if (host.ends_with('.'))
    host.remove_suffix(1);
  // Resolvers read 010.1 and 0x7f000001 as addresses, so a name may not end in a number.
  auto name = to_lower(host);
  const auto last = std::string_view{name}.substr(name.rfind('.') + 1);
  if (!is_host_name(name) || last.find_first_not_of("0123456789") == npos || last.starts_with("0x"))
    return std::nullopt;
  return name;
}

result<endpoint> parse_authority(std::string_view text, std::optional<std::uint16_t> usual_port) {
  auto host = text;
  std::optional<std::string_view> port;
  if (const auto close = text.find(']'); text.starts_with('[') && close != npos) {
    const auto rest = text.substr(close + 1);
    if (rest.empty() || rest.starts_with(':'))
      host = text.substr(1, close - 1);
    if (rest.starts_with(':'))
      port = rest.substr(1);
  } else if (std::ranges::count(text, ':') == 1) {
    host = text.substr(0, text.find(':'));
    port = text.substr(host.size() + 1);
  }
  auto normal = normalize_host(host);
  if (!normal)
    return fail("'{}' is neither a host name nor an IP address",
                printable(host.substr(0, max_host_length)));
  if (!port && usual_port)
    return endpoint{std::move(*normal), *usual_port};
  const auto number = parse_unsigned(port.value_or(""));
  if (!number || *number > UINT16_MAX)
    return fail("'{}' needs a port from 0 to 65535, as in HOST:PORT",
                printable(text.substr(0, max_host_length)));
  return endpoint{std::move(*normal), static_cast<std::uint16_t>(*number)};
}

struct scheme {
  std::string_view name;
  std::uint16_t usual_port = 0;
};

constexpr std::array<scheme, 3> schemes{{{"https", 443}, {"http", 80}, {"ipmi", 623}}};

struct origin {
  const scheme* spoken = nullptr;
  endpoint where;
};

result<origin> parse_origin(std::string_view address) {
  auto rest = trim(address);
  if (rest.contains('@'))  // Not quoted, since it may hold a password.
    return fail("an address may not hold a user name or a password");
  const auto shown = [&] { return printable(trim(address).substr(0, max_host_length)); };
  const auto* spoken = schemes.begin();
  if (const auto end = rest.find("://"); end != npos) {
    spoken = std::ranges::find(schemes, to_lower(rest.substr(0, end)), &scheme::name);
    if (spoken == schemes.end())
      return fail("'{}' is not an https, http or ipmi URL", shown());
    rest.remove_prefix(end + 3);
  }
  const auto authority = rest.substr(0, rest.find('/'));
  const auto path = to_lower(rest.substr(authority.size()));
  if (!path.empty() && path != "/" && path != "/redfish" && !path.starts_with("/redfish/"))
    return fail("'{}' may have no path but /redfish/v1", shown());
  auto where = parse_authority(authority, spoken->usual_port);
  if (!where)
    return pass(where);
  if (where->port == 0)
    return fail("'{}' needs a port from 1 to 65535", shown());
  return origin{spoken, std::move(*where)};
}

/// Where a controller sits in a liquid-cooled cabinet, in the terms of its two addresses.
struct cabinet_slot {
  unsigned chassis = 0;
  unsigned slot_byte = 0;
  unsigned card_byte = 0;
  unsigned offset = 0;
};

constexpr unsigned controllers_per_chassis = 25;

std::optional<cabinet_slot> slot_of(std::string_view xname) {
  const auto type = type_of(xname);
  const auto parent = parent_of(xname);
  if (type == xname_type::chassis_bmc)
    return cabinet_slot{.chassis = ordinal_of(parent)};
  const auto card = ordinal_of(xname);
  const auto slot = ordinal_of(parent);
  const auto chassis = ordinal_of(parent_of(parent));
  if (type == xname_type::node_bmc && slot < 8 && card < 2)
    return cabinet_slot{chassis, 48 + slot, 16 * card, 1 + 2 * slot + card};
  if (type == xname_type::router_bmc && slot < 8 && card == 0)
    return cabinet_slot{chassis, 96 + slot, 0, 17 + slot};
  return std::nullopt;
}

}  // namespace

std::optional<std::string> normalize_mac(std::string_view text) {
  text = trim(text);
  if (text.size() > 17)
    return std::nullopt;
  const auto separator = text.find_first_of(":-. ");
  const auto groups = split(text, separator == npos ? ':' : text[separator]);
  if (6 % groups.size() != 0)
    return std::nullopt;
  const std::size_t per_group = 6 / groups.size();
  std::array<unsigned, 6> bytes{};
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    const auto group = groups[index / per_group];
    if (per_group > 1 && group.size() != 2 * per_group)
      return std::nullopt;
    const auto byte = parse_byte(per_group == 1 ? group : group.substr(index % per_group * 2, 2));
    if (!byte)
      return std::nullopt;
    bytes[index] = *byte;
  }
  return format_mac(bytes);
}

std::optional<std::string> normalize_ip(std::string_view text) {
  const auto bytes = parse_ip(trim(text));
  return bytes ? std::optional{format_ip(*bytes)} : std::nullopt;
}

bool is_host_name(std::string_view text) {
  return !text.empty() && text.size() <= max_host_length && is_alphanumeric(text.front()) &&
         is_alphanumeric(text.back()) && !text.contains("..") &&
         std::ranges::all_of(text, [](char letter) {
           return is_alphanumeric(letter) || letter == '-' || letter == '_' || letter == '.';
         });
}

bool is_loopback(std::string_view host) {
  const auto bytes = parse_peer(host);
  if (!bytes)
    return equal_ignoring_case(host, "localhost");
  return is_mapped(*bytes) ? (*bytes)[12] == 127 : format_ip(*bytes) == "::1";
}

result<ip_range> ip_range::parse(std::string_view cidr) {
  cidr = trim(cidr);
  const auto slash = cidr.find('/');
  const auto bytes = parse_ip(cidr.substr(0, slash));
  const bool v4 = bytes && is_mapped(*bytes);
  const std::uint64_t bits = v4 ? 32 : 128;
  const auto length = slash == npos ? bits : parse_unsigned(cidr.substr(slash + 1));
  if (!bytes || !length || *length > bits)
    return fail("'{}' is not an address range such as 192.0.2.0/24",
                printable(cidr.substr(0, max_host_length)));
  ip_range range;
  range.bytes_ = *bytes;
  range.v4_ = v4;
  range.prefix_length_ = static_cast<unsigned>(*length);
  return range;
}

bool ip_range::contains(std::string_view ip) const {
  const auto other = parse_peer(ip);
  if (!other || is_mapped(*other) != v4_)
    return false;
  const unsigned bits = prefix_length_ + (v4_ ? 96 : 0);
  const unsigned whole = bits / 8;
  return std::equal(bytes_.begin(), bytes_.begin() + whole, other->begin()) &&
         (bits % 8 == 0 || (bytes_[whole] ^ (*other)[whole]) >> (8 - bits % 8) == 0);
}

std::optional<std::string> ip_range::address_at(std::uint32_t offset) const {
  auto sum = bytes_;
  std::uint64_t carry = offset;
  for (auto byte = sum.rbegin(); byte != sum.rend(); ++byte) {
    carry += *byte;
    *byte = static_cast<std::uint8_t>(carry);
    carry >>= 8U;
  }
  auto address = format_ip(sum);
  return contains(address) ? std::optional{std::move(address)} : std::nullopt;
}

std::string ip_range::to_string() const {
  return fmt::format("{}/{}", format_ip(bytes_), prefix_length_);
}

result<endpoint> parse_endpoint(std::string_view host_port) {
  return parse_authority(trim(host_port), std::nullopt);
}

std::string to_string(const endpoint& where) {
  return where.host.contains(':') ? fmt::format("[{}]:{}", where.host, where.port)
                                  : fmt::format("{}:{}", where.host, where.port);
}

result<std::string> origin_of(std::string_view address) {
  const auto parsed = parse_origin(address);
  if (!parsed)
    return pass(parsed);
  auto authority = to_string(parsed->where);
  if (const auto percent = authority.find('%'); percent != npos)
    authority.insert(percent + 1, "25");
  if (parsed->where.port == parsed->spoken->usual_port)
    authority.erase(authority.rfind(':'));
  return fmt::format("{}://{}", parsed->spoken->name, authority);
}

bool is_ipmi(std::string_view origin) {
  return origin.starts_with("ipmi://");
}

result<endpoint> endpoint_of(std::string_view address) {
  auto parsed = parse_origin(address);
  if (!parsed)
    return pass(parsed);
  return std::move(parsed->where);
}

std::optional<std::string> computed_mac(std::string_view controller_xname,
                                        std::string_view mac_prefix) {
  const auto slot = slot_of(controller_xname);
  const auto prefix = parse_byte(mac_prefix.empty() ? "02" : mac_prefix);
  if (!slot || !prefix)
    return std::nullopt;
  const auto cabinet = ordinal_of(cabinet_of(controller_xname));
  return format_mac(
      {*prefix, cabinet >> 8U, cabinet & 0xffU, slot->chassis, slot->slot_byte, slot->card_byte});
}

std::optional<std::string> computed_ip(std::string_view controller_xname,
                                       std::string_view controller_base) {
  if (controller_base.empty())
    return std::nullopt;
  const auto slot = slot_of(controller_xname);
  const auto base = ip_range::parse(controller_base);
  if (!slot || !base || !base->is_v4())
    return std::nullopt;
  return base->address_at(controllers_per_chassis * slot->chassis + slot->offset);
}

std::optional<std::string> mac_of_eui64(std::string_view ipv6) {
  const auto parsed = parse_peer(ipv6);
  if (!parsed || is_mapped(*parsed))
    return std::nullopt;
  const auto& bytes = *parsed;
  if (bytes[11] != 0xff || bytes[12] != 0xfe)
    return std::nullopt;
  return format_mac({bytes[8] ^ 0x02U, bytes[9], bytes[10], bytes[13], bytes[14], bytes[15]});
}

}  // namespace muster
