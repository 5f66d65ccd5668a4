// Widths and speeds of InfiniBand links, and how far a cable carries them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "messages/names_of.hpp"

namespace muster::fabric {

/// The faster comes later.
enum class speed { unknown, sdr, ddr, qdr, fdr10, fdr, edr, hdr, ndr, xdr };
constexpr auto names_of(speed /*tag*/) {
  return name_list("unknown", "SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR");
}

struct rate {
  /// In lanes, or 0 if it is not known.
  std::uint8_t width = 0;
  speed lane = speed::unknown;

  bool empty() const { return width == 0 && lane == speed::unknown; }
  bool is_known() const { return width != 0 && lane != speed::unknown; }
  /// Of data, in each direction.
  double gbps() const;
  /// Narrower or slower, as far as both are known.
  bool falls_short_of(rate other) const;

  auto operator<=>(const rate&) const = default;
  static void fields(auto& self, auto&& field) {
    field("width", self.width);
    field("speed", self.lane);
  }
};

/// The lesser width and the lesser speed, of those that are known.
rate least_of(rate one, rate other);
rate most_of(rate one, rate other);

/// "4xHDR".
std::string to_string(rate shown);
/// Also "4x HDR", and "??" or "???" for a part that is not known.
std::optional<rate> parse_rate(std::string_view text);

enum class medium { unknown, copper, fibre, single_mode };
constexpr auto names_of(medium /*tag*/) {
  return name_list("unknown", "copper", "fibre", "single-mode");
}

/// In centimetres. Nothing if the speed or the medium is not known.
std::optional<std::uint32_t> longest_cable(speed lane, medium kind);

}  // namespace muster::fabric
