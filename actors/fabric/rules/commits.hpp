// The changes that the fabric makes to the journal.
#pragma once

#include "messages/api.hpp"
#include "messages/fabric/records.hpp"
#include "storage/transaction.hpp"

namespace muster::fabric {

inline constexpr std::string_view layout_name = "fabric";

struct sweep_outcome {
  /// As it is stored.
  const subnet& before;
  /// With no devices, it is no longer watched.
  const subnet& after;
  const findings& found;
  bool places_holds = true;
  timestamp now;
};

/// Stores the subnet, opens and clears its findings, places and releases holds, and renews the
/// layout. Returns whether the subnet has changed.
bool record_sweep(storage::transaction& change, const sweep_outcome& swept);

/// Takes out what is not stored.
subnet without_readings(subnet net);

/// Makes the layout `fabric`, unless the site has loaded its own under that name.
void renew_layout(storage::transaction& change, const std::vector<subnet>& subnets);

/// Takes the place of the plans of these subnets.
result<value> store_plan(storage::transaction& change, const std::vector<std::string>& subnets,
                         const std::vector<planned_cable>& cables, bool is_dry_run);

/// The partition as the call would leave it. One that is removed has no members.
result<partition> edit_partition(storage::transaction& change, const api_call& call, bool adds,
                                 const std::map<std::uint16_t, std::string>& site_keys);

}  // namespace muster::fabric
