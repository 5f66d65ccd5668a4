// IPv4 addresses as numbers, for the arithmetic of subnets and pools.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "messages/error.hpp"

namespace muster {

std::optional<std::uint32_t> parse_ipv4(std::string_view text);
std::string ipv4_text(std::uint32_t address);

/// Both ends belong to it.
struct ipv4_span {
  std::uint32_t first = 0;
  std::uint32_t last = 0;

  bool contains(std::uint32_t address) const { return first <= address && address <= last; }
  auto operator<=>(const ipv4_span&) const = default;
};

/// FIRST-LAST.
result<ipv4_span> parse_pool(std::string_view text);

/// ADDRESS/LENGTH, in which host bits may be set. Nothing for IPv6.
std::optional<ipv4_span> parse_subnet(std::string_view cidr);

}  // namespace muster
