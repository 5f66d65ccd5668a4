// The meaning of the attributes PortInfo and SMInfo.
#pragma once

#include <span>

#include "messages/fabric/model.hpp"

namespace muster::infiniband {

using attribute = std::span<const std::uint8_t, 64>;

/// Widths and speeds as sets, with a bit for each number of lanes and each `fabric::speed`.
struct rate_set {
  unsigned widths = 0;
  unsigned speeds = 0;

  rate_set operator&(rate_set other) const {
    return {widths & other.widths, speeds & other.speeds};
  }
  fabric::rate best() const;
};

struct port_facts {
  fabric::port_state state = fabric::port_state::unknown;
  rate_set active;
  rate_set enabled;
  rate_set supported;
};

/// `capabilities` is the same PortInfo, or on a switch that of port 0. `vendor` is Mellanox's
/// extension, or zeros.
port_facts facts_in(attribute info, attribute capabilities, attribute vendor);
bool runs_manager(attribute info);

/// Mixes in what a light sweep watches: states, rates, LIDs, and whether a manager runs.
std::int64_t digest_port(std::int64_t digest, attribute info);
std::int64_t digest_manager(std::int64_t digest, attribute info);

fabric::manager manager_in(attribute info);

}  // namespace muster::infiniband
