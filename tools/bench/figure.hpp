// One measurement with its baseline and its target, and how it is printed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/value.hpp"

namespace muster::bench {

struct reading {
  double total = 0;
  /// The part of the total that the program takes with no work. Ratios leave it out.
  double start_up = 0;
};

struct target {
  /// `at_most` and `under` limit the total, and the others the ratio.
  enum class kind { none, at_most, under, times_at_most, times_at_least, times_faster };

  kind rule = kind::none;
  double limit = 0;
};

struct figure {
  std::string work;
  /// Empty for a count.
  std::string unit;
  reading measured;
  /// What the baseline is, or empty if there is none.
  std::string against;
  reading baseline;
  target goal;

  /// Measured over baseline, or the reverse for `times_faster`.
  std::optional<double> ratio() const;
  bool is_missed() const;
};

/// A few lines, for people.
std::string to_text(const figure& shown);
value to_row(const figure& shown);

double median(std::vector<double> samples);

}  // namespace muster::bench
