// What the commands and the API show of a fabric, whether it comes from the journal or from dumps.
#pragma once

#include <functional>

#include "messages/fabric/records.hpp"
#include "messages/fabric/shape.hpp"
#include "messages/value.hpp"

namespace muster::fabric {

struct picture {
  /// By name.
  std::vector<subnet> subnets;
  findings open;
  std::vector<planned_cable> plan;
};

value summary_of(const picture& whole);
/// With the links that are missing.
value graph_of(const picture& whole);
value row_of(const finding& one);
value row_of(const planned_cable& one);
value rows_of(const findings& all);

struct change {
  /// Such as "link.down", or "device.added".
  std::string type;
  std::string subject;
  std::string text;
  /// Xnames.
  std::vector<std::string> nodes;
};

std::vector<change> changes_between(const subnet& before, const subnet& after);
/// Subnets are paired by name, unless each side has just one.
value difference_of(const picture& before, const picture& after);

/// The ends are hosts, switches, GUIDs or LIDs. Without forwarding tables it takes a shortest path.
result<value> trace(const picture& whole, std::string_view from, std::string_view to);

/// Says of an adapter whether its host may be used.
using host_filter = std::function<bool(const device&)>;

enum class export_format { slurm, slurm_yaml, dot, ibnetdiscover };
constexpr auto names_of(export_format /*tag*/) {
  return name_list("slurm", "slurm-yaml", "dot", "ibnetdiscover");
}

result<std::string> export_as(const picture& whole, std::string_view format,
                              const host_filter& wanted);
/// In the record form of ibnetdiscover, which ibsim also reads.
std::string dump_of(const subnet& net);

/// Leaves out the hosts that have a bad link.
result<value> place(const picture& whole, std::uint64_t count, const host_filter& wanted);

}  // namespace muster::fabric
