#include "messages/fabric/rates.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace muster::fabric {
namespace {

struct generation {
  double lane_gbps;
  std::uint32_t copper_cm;
  std::uint32_t fibre_m;
};

constexpr auto generations = std::to_array<generation>({{0, 0, 0},
                                                        {2, 1500, 300},
                                                        {4, 1000, 300},
                                                        {8, 700, 300},
                                                        {10, 500, 100},
                                                        {14.0625 * 64 / 66, 300, 300},
                                                        {25, 500, 100},
                                                        {50, 250, 150},
                                                        {100, 300, 50},
                                                        {200, 150, 50}});
constexpr std::uint32_t single_mode_m = 2000;

const generation& generation_of(speed lane) {
  return generations[static_cast<std::size_t>(lane)];
}

template <class T>
T least_known(T one, T other) {
  return one == T{} ? other : other == T{} ? one : std::min(one, other);
}

}  // namespace

double rate::gbps() const {
  return width * generation_of(lane).lane_gbps;
}

bool rate::falls_short_of(rate other) const {
  return (width != 0 && width < other.width) || (lane != speed::unknown && lane < other.lane);
}

rate least_of(rate one, rate other) {
  return {least_known(one.width, other.width), least_known(one.lane, other.lane)};
}

rate most_of(rate one, rate other) {
  return {std::max(one.width, other.width), std::max(one.lane, other.lane)};
}

std::string to_string(rate shown) {
  return fmt::format("{}{}", shown.width == 0 ? "??" : fmt::format("{}x", shown.width),
                     shown.lane == speed::unknown ? "???" : name_of(shown.lane));
}

std::optional<rate> parse_rate(std::string_view text) {
  text = trim(text);
  rate read;
  if (text.starts_with("??")) {
    text.remove_prefix(2);
  } else {
    const auto cross = text.find_first_of("xX");
    const auto lanes = parse_unsigned(trim(text.substr(0, cross))).value_or(0);
    if (cross == text.npos || (lanes != 1 && lanes != 2 && lanes != 4 && lanes != 8 && lanes != 12))
      return std::nullopt;
    read.width = static_cast<std::uint8_t>(lanes);
    text.remove_prefix(cross + 1);
  }
  const auto lane = trim(text) == "???" ? speed::unknown : parse_enum<speed>(trim(text));
  return lane ? std::optional{rate{read.width, *lane}} : std::nullopt;
}

std::optional<std::uint32_t> longest_cable(speed lane, medium kind) {
  if (lane == speed::unknown || kind == medium::unknown)
    return std::nullopt;
  const auto& known = generation_of(lane);
  return kind == medium::copper ? known.copper_cm
                                : 100 * (kind == medium::fibre ? known.fibre_m : single_mode_m);
}

}  // namespace muster::fabric
