#include "messages/fabric/records.hpp"

#include <algorithm>

namespace muster::fabric {

severity severity_of(problem kind) {
  switch (kind) {
    using enum problem;
    case unnamed:
    case host_on_spine:
    case stray_link:
    case imbalance:
      return severity::notice;
    case drops:
    case saturated:
    case unplanned:
    case cable_too_long:
    case duplicate_description:
    case no_lid:
    case uneven_uplinks:
    case no_standby:
    case failover:
    case partial:
      return severity::warning;
    default:
      return severity::error;
  }
}

void sort_findings(findings& all) {
  std::ranges::sort(all, [](const finding& a, const finding& b) {
    const auto rank = [](const finding& one) { return std::pair{severity_of(one.kind), one.kind}; };
    return rank(a) != rank(b) ? rank(a) < rank(b) : natural_less(a.text, b.text);
  });
}

}  // namespace muster::fabric
