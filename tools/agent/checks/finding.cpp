#include "tools/agent/checks/finding.hpp"

#include <algorithm>
#include <cmath>

namespace muster::agent {

finding judged(bool holds, std::string observed, std::string expected) {
  auto detail = holds ? observed : fmt::format("{}, want {}", observed, expected);
  return {holds ? check_verdict::passed : check_verdict::failed, std::move(expected),
          std::move(observed), std::move(detail)};
}

finding not_applicable() {
  return {.applies = false};
}

finding unknown(const std::string& cause) {
  return {check_verdict::unknown, "readable data", "unknown", "unknown: " + cause};
}

finding timed_out(const std::string& cause) {
  return {check_verdict::timed_out, "an answer in time", "no answer", cause};
}

std::string size_text(double kb) {
  constexpr std::string_view prefixes = "kMGTPE";
  std::size_t power = 0;
  for (; kb >= 1024 && power + 1 < prefixes.size(); ++power)
    kb /= 1024;
  return fmt::format("{} {}B", std::round(kb * 100) / 100, prefixes[power]);
}

std::string some_of(std::vector<std::string> names) {
  constexpr std::size_t most = 5;
  std::ranges::sort(names, natural_less);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  const auto more = names.size() > most ? fmt::format(" and {} more", names.size() - most) : "";
  names.resize(std::min(names.size(), most));
  return join(names, ", ") + more;
}

}  // namespace muster::agent
