// A store that comes from a backup does not know what has happened since.
#pragma once

#include <cstdint>
#include <string_view>

namespace muster {

/// There from a restore until a person resumes the queue. Meanwhile the hub gives no node back to
/// the scheduler, and removes no scratch that it does not know.
struct restoration_record {
  static constexpr std::string_view table = "restoration";
  static constexpr std::string_view key = "open";

  /// The backup's last event.
  std::uint64_t seq = 0;

  static void fields(auto& self, auto&& field) { field("seq", self.seq); }
};

}  // namespace muster
