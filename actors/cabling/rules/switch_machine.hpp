// When to read one switch.
//
// Invariants: there is one reading at a time; a poke is answered by a reading that began after it.
#pragma once

#include <variant>

#include "actors/cabling/rules/readings.hpp"

namespace muster::cabling {

/// The time that was asked for with `wake_at` may have come.
struct alarm {};
struct poke {
  /// From a person or a change of settings, not from the network.
  bool is_trusted = false;
};
/// The reading is over, and stored.
struct reading_stored {
  result<switch_news> news;
};
using switch_input = std::variant<alarm, poke, reading_stored>;

/// To the supervisor.
struct switch_read {
  std::string xname;
  instant began;
  switch_news news;
};

/// A reading that could not be stored counts as a fault of the switch.
switch_news news_of(const std::string& xname, result<switch_news> stored);

class switch_machine {
 public:
  /// Traps and reports start a reading no sooner than this after the last one has ended.
  static constexpr std::chrono::milliseconds min_gap{500};
  /// Likewise for a switch that is failing, which may answer a wrong key with a trap.
  static constexpr std::chrono::seconds failing_gap{10};

  struct effects {
    bool read = false;
    std::optional<instant> wake_at;
    std::optional<switch_read> report;
  };

  switch_machine(std::string xname, std::chrono::microseconds interval)
      : xname_{std::move(xname)}, interval_{interval}, random_{std::hash<std::string>{}(xname_)} {}

  /// The first input starts the first reading.
  effects handle(switch_input input, instant now);

 private:
  std::string xname_;
  std::chrono::microseconds interval_;
  std::uint64_t random_;
  std::optional<instant> began_;
  instant due_ = instant::min();
  instant rests_until_ = instant::min();
  std::optional<instant> alarm_;
  std::optional<poke> poked_;
};

}  // namespace muster::cabling
