// One run: ten minutes of faults, and then calm until the store agrees with the room.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace muster::faults {

struct run_report {
  /// Empty if all promises were kept.
  std::string violation;
  /// Of every event.
  std::uint64_t digest = 0;
  std::map<std::string, std::uint64_t, std::less<>> tally;
};

run_report simulate(std::uint64_t seed, bool is_traced = false);

}  // namespace muster::faults
