// What can be told from one picture of a subnet. Counters and flapping take several.
#pragma once

#include <functional>

#include "messages/fabric/records.hpp"
#include "messages/fabric/shape.hpp"

namespace muster::fabric {

struct expectations {
  /// The planned cables of this subnet.
  std::vector<planned_cable> plan;
  /// GUIDs and names of the devices that may run a manager. Empty for any.
  std::vector<std::string> managers;
  std::vector<partition> partitions;
  /// Whether a node is switched off, so that its link is not missed. It may be empty.
  std::function<bool(const std::string& xname)> is_off;
  /// The xname of a host, or "", for a planned adapter that is not known. It may be empty too.
  std::function<std::string(const std::string& host)> node_named;
};

/// All the checks below, sorted.
findings check_subnet(const graph& whole, const expectations& wanted);

void check_links(const graph& whole, const expectations& wanted, findings& out);
void check_identities(const graph& whole, findings& out);
void check_tree(const graph& whole, const shape& form, findings& out);
void check_managers(const graph& whole, const expectations& wanted, findings& out);
void check_routes(const graph& whole, const shape& form, findings& out);
/// Of the ports whose key tables were read.
void check_partitions(const graph& whole, const std::vector<partition>& wanted, findings& out);

/// Its text begins with both ends of the link.
finding about_link(const graph& whole, const link& one, problem kind, std::string_view text);
bool is_allowed(const graph& whole, const manager& one, const std::vector<std::string>& allowed);
/// The first few, and how many more there are.
std::string some_of(std::vector<std::string> names);

/// The cables that are there, as a plan. Medium and length carry over from `before`.
std::vector<planned_cable> plan_from(const graph& whole, const std::vector<planned_cable>& before);

/// By link: the planned cable that it is, or null. It reports what is not as planned.
std::vector<const planned_cable*> check_plan(const graph& whole, const expectations& wanted,
                                             findings& out);

}  // namespace muster::fabric
