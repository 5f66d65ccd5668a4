// One reading of one switch, with no I/O and no clock: which column to walk next, and what a failed
// walk means for the rest. One request is outstanding at a time.
#pragma once

#include <deque>

#include "messages/switch_reading.hpp"
#include "runtime/snmp/tables.hpp"

namespace muster::snmp {

struct survey_limits {
  /// Rows asked for at once. This many MACs fit into one Ethernet frame.
  unsigned repetitions = 40;
  std::size_t rows_in_column = 150'000;
  std::size_t rows_in_all = 600'000;
  /// Walks in a row that end in silence, after which the switch is given up.
  unsigned silences = 3;
};

class survey {
 public:
  survey(survey_limits limits, bool visits_vlan_contexts);

  bool has_ended() const { return steps_.empty(); }
  /// These three only before it has ended.
  request next() const;
  void take(reply answer);
  void run_out_of_time();

  /// A failure only if the switch gave nothing at all.
  std::expected<switch_reading, failure> outcome() const;

 private:
  struct step {
    column wanted;
    std::optional<std::uint16_t> vlan;
  };

  void begin_walk();
  void end_walk(const std::optional<failure>& fault);
  void follow_up(const step& done);
  void walk_next(std::initializer_list<column> columns, std::optional<std::uint16_t> vlan = {});
  void plan_vlan_contexts();
  void abandon(std::string_view why);

  survey_limits limits_;
  bool visits_vlan_contexts_;
  /// The first is being walked.
  std::deque<step> steps_;
  std::optional<walk> walk_;
  gathered found_;
  std::size_t rows_ = 0;
  unsigned silences_ = 0;
  bool has_answered_ = false;
  std::optional<failure> failure_;
  std::vector<std::string> problems_;
};

}  // namespace muster::snmp
