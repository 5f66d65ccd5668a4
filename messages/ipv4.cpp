#include "messages/ipv4.hpp"

#include "messages/text.hpp"

namespace muster {

std::optional<std::uint32_t> parse_ipv4(std::string_view text) {
  const auto pieces = split(text, '.');
  if (pieces.size() != 4)
    return std::nullopt;
  std::uint32_t address = 0;
  for (const auto piece : pieces) {
    const auto byte = parse_unsigned(piece);
    if (!byte || *byte > 255 || (piece.size() > 1 && piece[0] == '0'))
      return std::nullopt;
    address = address << 8 | static_cast<std::uint32_t>(*byte);
  }
  return address;
}

std::string ipv4_text(std::uint32_t address) {
  return fmt::format("{}.{}.{}.{}", address >> 24, address >> 16 & 255, address >> 8 & 255,
                     address & 255);
}

result<ipv4_span> parse_pool(std::string_view text) {
  const auto ends = split(text, '-');
  const auto first = ends.size() == 2 ? parse_ipv4(trim(ends[0])) : std::nullopt;
  const auto last = ends.size() == 2 ? parse_ipv4(trim(ends[1])) : std::nullopt;
  if (!first || !last || *first > *last)
    return fail("'{}' is not a pool of IPv4 addresses, as in 10.1.0.100-10.1.0.200",
                printable(text));
  return ipv4_span{*first, *last};
}

std::optional<ipv4_span> parse_subnet(std::string_view cidr) {
  const auto pieces = split(cidr, '/');
  const auto address = pieces.size() == 2 ? parse_ipv4(pieces[0]) : std::nullopt;
  const auto length = pieces.size() == 2 ? parse_unsigned(pieces[1]) : std::nullopt;
  if (!address || !length || *length > 32)
    return std::nullopt;
  const auto hosts = static_cast<std::uint32_t>((std::uint64_t{1} << (32 - *length)) - 1);
  return ipv4_span{*address & ~hosts, *address | hosts};
}

}  // namespace muster
