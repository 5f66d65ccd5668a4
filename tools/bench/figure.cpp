// Judges figures and spells them out.
#include "tools/bench/figure.hpp"

#include <algorithm>
#include <cmath>

namespace muster::bench {
namespace {

using enum target::kind;

std::string amount(double number, const std::string& unit) {
  const auto digits = number >= 100 ? fmt::format("{:.0f}", number) : fmt::format("{:.3g}", number);
  return unit.empty() ? digits : digits + " " + unit;
}

std::string describe(const reading& taken, const std::string& unit) {
  return amount(taken.total, unit) +
         (taken.start_up > 0 ? fmt::format(" ({} of it start-up)", amount(taken.start_up, unit))
                             : "");
}

std::string describe(const target& goal, const std::string& unit) {
  switch (goal.rule) {
    case at_most:
      return "at most " + amount(goal.limit, unit);
    case under:
      return "under " + amount(goal.limit, unit);
    case times_at_most:
      return "at most " + amount(goal.limit, "times");
    case times_at_least:
      return "at least " + amount(goal.limit, "times");
    case times_faster:
      return "at least " + amount(goal.limit, "times faster");
    default:
      return "none";
  }
}

value to_row(const reading& taken) {
  return value::object{{"total", taken.total}, {"start_up", taken.start_up}};
}

}  // namespace

std::optional<double> figure::ratio() const {
  const auto ours = measured.total - measured.start_up;
  const auto theirs = baseline.total - baseline.start_up;
  const auto quotient = goal.rule == times_faster ? theirs / ours : ours / theirs;
  return !against.empty() && std::isfinite(quotient) && quotient >= 0 ? std::optional{quotient}
                                                                      : std::nullopt;
}

bool figure::is_missed() const {
  switch (goal.rule) {
    case at_most:
      return measured.total > goal.limit;
    case under:
      return measured.total >= goal.limit;
    case times_at_most:
      return !ratio() || *ratio() > goal.limit;
    case times_at_least:
    case times_faster:
      return !ratio() || *ratio() < goal.limit;
    default:
      return false;
  }
}

std::string to_text(const figure& shown) {
  auto text =
      fmt::format("  {}\n    measured  {}\n", shown.work, describe(shown.measured, shown.unit));
  if (!shown.against.empty())
    text +=
        fmt::format("    baseline  {}: {}\n", describe(shown.baseline, shown.unit), shown.against);
  if (const auto ratio = shown.ratio())
    text += fmt::format("    ratio     {:.2f}\n", *ratio);
  if (shown.goal.rule != none)
    text += fmt::format("    target    {}: {}\n", describe(shown.goal, shown.unit),
                        shown.is_missed() ? "MISSED" : "met");
  return text;
}

value to_row(const figure& shown) {
  const bool has_target = shown.goal.rule != none;
  return value::object{
      {"work", shown.work},
      {"unit", shown.unit},
      {"measured", to_row(shown.measured)},
      {"baseline",
       shown.against.empty() ? value{} : to_row(shown.baseline).set("name", shown.against)},
      {"ratio", shown.ratio()},
      {"target", has_target ? describe(shown.goal, shown.unit) : value{}},
      {"met", has_target ? !shown.is_missed() : value{}}};
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples.at(samples.size() / 2);
}

}  // namespace muster::bench
