// What the actor of one switch knows: how the counters of its links have risen, at both ends, and
// when the links went down. A link between two switches belongs to the one with the lower GUID.
#pragma once

#include <functional>

#include "config/fabric_settings.hpp"
#include "messages/fabric/graph.hpp"
#include "messages/fabric/records.hpp"

namespace muster::fabric {

struct link_reading {
  /// In `graph::links`.
  index link = 0;
  std::uint8_t number = 0;
  guid peer = 0;
  bool is_up = true;
  /// Its node is switched off, which is no flap.
  bool is_excused = false;
  /// At the switch and beyond. Empty where they could not be read.
  std::array<std::vector<std::uint32_t>, 2> counters;
};

struct link_verdict {
  index link = 0;
  problem kind = problem::errors;
  /// What is wrong at either end. Flapping is told at the first.
  std::array<std::string, 2> texts;
};

using switch_readings = std::map<guid, std::vector<link_reading>>;

switch_readings readings_of(const graph& whole,
                            const std::function<bool(const std::string&)>& is_off);
finding finding_of(const graph& whole, const link_verdict& verdict);

class switch_watch {
 public:
  explicit switch_watch(const fabric_settings& config) : config_{&config} {}

  std::vector<link_verdict> judge(const std::vector<link_reading>& readings, instant now);

 private:
  struct rise {
    instant when;
    std::size_t end = 0;
    std::size_t counter = 0;
    double amount = 0;
  };
  struct history {
    guid peer = 0;
    bool was_up = true;
    std::array<std::vector<std::uint32_t>, 2> last;
    std::array<instant, 2> last_read;
    std::vector<rise> rises;
  };

  void record(history& past, const link_reading& reading, instant now) const;
  void add_verdicts(const history& past, index link, std::vector<link_verdict>& out) const;
  double limit_of(std::size_t counter) const;
  static double sum_of(const history& past, std::size_t end, std::size_t counter);

  const fabric_settings* config_;
  /// By port.
  std::map<std::uint8_t, history> links_;
};

}  // namespace muster::fabric
