// The entries of an SLS file as plan records, in both directions. What SLS has no place for goes
// into the property "Muster", which holds the fields in which a record differs from the plain
// reading of its entry. So reading an entry that was written here gives back its record.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "messages/plan.hpp"

namespace muster {

inline constexpr std::string_view own_property = "Muster";

/// The member with this key in any case, as real files vary.
const value& property(const value& object, std::string_view key);

/// Properties as a record keeps them: in the order of their keys, and null if there are none.
value normalize_properties(const value& properties);

/// A record, as far as it could be read.
template <class T>
struct sls_reading {
  T record;
  std::vector<std::string> faults;
};

sls_reading<location> location_from_sls(const std::string& xname, const value& entry);
value to_sls(const location& place);

/// Whether the entry of a connector names a port and something on it.
bool is_cabled(const value& entry);
/// The cable to one of the connector's NodeNics.
sls_reading<cable> cable_from_sls(const std::string& connector, const value& entry,
                                  std::string_view device);
value to_sls(const cable& link, const std::string& connector, const std::string& hardware_class);

sls_reading<network> network_from_sls(std::string_view key, const value& entry);
value to_sls(const network& net);

/// A management network for each cabinet whose HMN ranges lie in no other one.
std::vector<network> cabinet_networks(const std::vector<const location*>& cabinets,
                                      const std::vector<network>& networks);

}  // namespace muster
