// OpenSM's partitions.conf. Our rules lie between two marks, and all else in it stays as it is.
#pragma once

#include <set>

#include "messages/fabric/records.hpp"

namespace muster::fabric {

struct site_rule {
  std::string name;
  /// Without the bit of membership. 0 if OpenSM is to pick one.
  std::uint16_t key = 0;
  std::uint32_t line = 0;
};

struct partition_file {
  std::string before;
  std::string after;
  /// Those outside our marks.
  std::vector<site_rule> rules;
  /// Our default rule, which lasts until the site has one.
  std::string default_rule;
  /// The names of the other rules between our marks.
  std::set<std::string> ours;
};

/// A file that is not there is read as an empty one.
result<partition_file> read_partition_file(std::string_view text, const std::string& file);

/// The members are the ports of this subnet's adapters. It always has a default rule.
std::string write_partition_file(const partition_file& old, const std::vector<partition>& ours,
                                 const subnet& net);

}  // namespace muster::fabric
