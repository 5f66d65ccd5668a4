// The error counters of a port. They stop at their maximum, and anyone may reset them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace muster::fabric {

struct counter_kind {
  std::string_view name;
  unsigned bits;
  /// The rise within one window that is still normal.
  std::uint32_t limit;
  /// Otherwise it tells of congestion, rerouting, partitions or an earlier hop.
  bool blames_link = false;

  constexpr std::uint32_t most() const { return (1U << bits) - 1; }
};

inline constexpr auto counter_kinds = std::to_array<counter_kind>({
    {"SymbolErrorCounter", 16, 10, true},
    {"LinkErrorRecoveryCounter", 8, 10, true},
    {"LinkDownedCounter", 8, 0, true},
    {"PortRcvErrors", 16, 10, true},
    {"PortRcvRemotePhysicalErrors", 16, 100},
    {"PortRcvSwitchRelayErrors", 16, 100},
    {"PortXmitDiscards", 16, 100},
    {"PortXmitConstraintErrors", 8, 100},
    {"PortRcvConstraintErrors", 8, 100},
    {"LocalLinkIntegrityErrors", 4, 10, true},
    {"ExcessiveBufferOverrunErrors", 4, 10, true},
    {"VL15Dropped", 16, 100},
});
inline constexpr std::size_t link_downed_counter = 2;

}  // namespace muster::fabric
