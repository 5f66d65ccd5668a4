// dnsmasq's lease file: a line "EXPIRY MAC IP NAME CLIENT-ID" for each lease.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "messages/placement.hpp"
#include "messages/time.hpp"

namespace muster::boot {

inline constexpr std::size_t max_lease_file_bytes = 128 << 20;

struct lease_terms {
  std::string mac;
  timestamp expires = timestamp::max();

  bool operator==(const lease_terms&) const = default;
};

/// By address.
using lease_table = std::unordered_map<std::string, lease_terms>;

/// Skips lines that are unfinished, malformed, expired or of DHCPv6.
lease_table parse_leases(std::string_view text, timestamp now);

/// dnsmasq rewrites the file in place, so one that is being written proves nothing by what it
/// lacks. This adds to `read` the known leases that it does not contradict.
void keep_unmentioned(lease_table& read, const lease_table& known);

/// In order.
std::vector<lease> list_of(const lease_table& leases);

/// The file without the lines of these leases, which are in order.
std::string without_leases(std::string_view text, const std::vector<lease>& dropped);

}  // namespace muster::boot
