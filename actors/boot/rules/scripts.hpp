// The iPXE scripts. Entries were checked when they were set, and everything else that goes into a
// script is a MAC, an xname, a number or an address in its normal form.
#pragma once

#include <string>
#include <vector>

#include "messages/http.hpp"
#include "storage/boot_table.hpp"

namespace muster::boot {

inline constexpr std::string_view script_path = "/boot/script";
/// Where firmware that was set up for Cray's BSS asks, also behind its gateway's prefix.
inline constexpr std::string_view bss_script_path = "/boot/v1/bootscript";
inline constexpr std::string_view images_path = "/images/";

/// Who asks for a script, and where.
struct asker {
  /// The boot service as the machine reaches it, without a path.
  std::string origin;
  /// One of these is given.
  std::string mac;
  std::string name;
  std::uint64_t retry = 0;
  /// Where it gets its images, if not at `origin`.
  std::string image_origin;
  /// Where it asks again.
  std::string_view path = script_path;
};

/// `port` is the boot service's.
result<asker> asker_in(const http_request& request, std::uint16_t port);

/// Whether a listener on this host takes all addresses.
inline bool is_wildcard(std::string_view host) {
  return host == "0.0.0.0" || host == "::";
}

/// `added` are kernel parameters.
std::string node_script(const storage::boot_table& table, const location& node, const asker& who,
                        std::vector<std::string> added = {});
std::string discovery_script(const storage::boot_table& table, const asker& who,
                             const std::vector<std::string>& added);

std::string stranger_script(const asker& who);

/// The ranges of the named networks, and those that are given as such.
struct discovery_ranges {
  discovery_ranges() = default;
  discovery_ranges(const std::vector<std::string>& wanted, const std::vector<network>& networks);

  bool contains(std::string_view ip) const;

  std::vector<ip_range> ranges;
  std::vector<std::string> unknown_names;
};

}  // namespace muster::boot
